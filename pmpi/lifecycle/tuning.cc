#include "pmpi/lifecycle/tuning.h"

#include "common/hash.h"
#include "common/json.h"
#include "common/layout.h"
#include "common/log.h"
#include "common/site_rule.h"

namespace mpitune {
namespace {

// Closing the channel, by return or by exception, ends the agent and with it its trial.
std::optional<Verdict> serve_agent(Rendezvous& rendezvous, const Assignment& assignment,
                                   const std::function<void(const Span&)>& on_span) {
  Channel agent = spawn_helper("agent");
  agent.send(assignment);
  const double limit = assignment.settings.tuning_limit(assignment.launcher.size);
  std::optional<Verdict> verdict;
  const Overloads handle{[&](const TuningSpan& message) { on_span(message.span); },
                         [&](const TrialResult& message) {
                           if (assignment.sweep)
                             print_to_stderr(fmt::format("{}progress {}\n", kSweepPrefix, encode(message.trial)));
                         },
                         [&](const FinalVerdict& message) { verdict = message.verdict; }};
  for (Stopwatch waited; !verdict && rendezvous.attend(agent.fd());) {
    if (waited.seconds() > limit) throw Error("it did not finish in " + format_seconds(limit));
    for (std::optional<Message> message; !verdict && (message = agent.receive(0));) {
      if (message->type == "error") throw Error(decode<std::string>(message->body));
      dispatch(*message, std::type_identity<AgentMessage>(), handle);
    }
  }
  return verdict;
}

// A member that is missing keeps its default.
void drop_empty_members(Json& json) {
  for (Json& member : json) {
    if (member.is_structured()) drop_empty_members(member);
  }
  for (auto member = json.begin(); json.is_object() && member != json.end();)
    member = member->empty() || (member->is_string() && member->get<std::string>().empty()) ? json.erase(member)
                                                                                            : std::next(member);
}

}  // namespace

Verdict run_tuning(Rendezvous& rendezvous, const Assignment& assignment,
                   const std::function<void(const Span&)>& on_span) {
  std::string cause;
  try {
    if (auto verdict = serve_agent(rendezvous, assignment, on_span)) return std::move(*verdict);
    cause = rendezvous.interruption();
  } catch (const std::exception& error) {
    const bool died = dynamic_cast<const ChannelClosed*>(&error) != nullptr;
    cause = fmt::format("rank {}: {}", assignment.launcher.rank, died ? "its agent died" : error.what());
  }
  if (!cause.empty()) rendezvous.interrupt(cause);
  return {.findings = {feature_off("tuning", cause)}};
}

std::string share_verdict(Verdict verdict) {
  SharedVerdict shared{.candidate_to_blame = verdict.decision.candidate_to_blame(),
                       .crowded_hosts_yield = !verdict.yielding_hosts.empty()};
  Decision& decision = verdict.decision;
  shared.verdict = {.source = verdict.source,
                    .decision = {.kind = decision.kind,
                                 .candidate = std::move(decision.candidate),
                                 .window_workaround = std::move(decision.window_workaround),
                                 .transport = decision.transport,
                                 .window_findings = std::move(decision.window_findings)},
                    .base = std::move(verdict.base),
                    .cache_entry = verdict.cache_entry,
                    .end_job = verdict.end_job};
  Json json = shared;
  drop_empty_members(json);
  return dump(json);
}

std::string write_inheritance(const Verdict& verdict) {
  const Decision& decision = verdict.decision;
  Json json = Decision{.kind = decision.kind,
                       .candidate = {decision.candidate.name, verdict.changes()},
                       .window_workaround = {.pad_empty_windows = decision.window_workaround.pad_empty_windows}};
  drop_empty_members(json);
  return to_hex(dump(json));
}

Verdict read_inheritance(const std::string& text) {
  Verdict verdict{.source = Source::kParent, .decision = decode<Decision>(from_hex(text))};
  for (Candidate* candidate : {&verdict.decision.candidate, &verdict.decision.window_workaround})
    std::erase_if(candidate->changes, [](const Change& change) { return !is_settable_variable(change.variable); });
  return verdict;
}

}  // namespace mpitune
