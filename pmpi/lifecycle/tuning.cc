#include "pmpi/lifecycle/tuning.h"

#include "common/channel.h"
#include "common/clock.h"
#include "common/hash.h"
#include "common/layout.h"
#include "common/log.h"
#include "platform/resource_limits.h"

namespace mpitune {
namespace {

void answer_for_store(KeyValueStore& store, const Message& request, const Channel& agent) {
  Json answer;
  try {
    if (request.type == "post") {
      store.post(request.body.at(0), from_hex(request.body.at(1).get<std::string>()));
    } else if (const auto value = store.peek(request.body)) {
      answer = to_hex(*value);
    }
  } catch (const Error& error) {
    return agent.send("error", error.what());
  }
  agent.send("answer", answer);
}

// Closing the channel, by return or by exception, ends the agent and with it its trial.
Json serve_agent(KeyValueStore& store, const Assignment& assignment, const std::function<void(const Span&)>& on_span) {
  Channel agent = spawn_helper("agent");
  agent.send("assignment", assignment);
  const double limit = assignment.settings.tuning_limit(assignment.launcher.size);
  for (Stopwatch waited; waited.seconds() < limit;) {
    auto message = agent.receive(0.25);
    if (!message) continue;
    if (message->type == "verdict") return std::move(message->body);
    if (message->type == "error") throw Error(message->body.get<std::string>());
    if (message->type == "span") on_span(message->body.get<Span>());
    if (message->type == "post" || message->type == "peek") answer_for_store(store, *message, agent);
    if (message->type == "progress" && assignment.sweep) {
      print_to_stderr(fmt::format("{}progress {}\n", kSweepPrefix, dump(message->body)));
    }
  }
  throw Error("it did not finish in " + format_seconds(limit));
}

Verdict untuned(const std::string& cause) { return {.findings = {feature_off("tuning", cause)}}; }

// Returns the cause that the first rank to fail gave.
std::string declare_broken(KeyValueStore& store, const std::string& cause) {
  try {
    store.raise(kTuningBroken, cause);
    return store.peek(kTuningBroken).value_or(cause);
  } catch (const Error&) {
    return cause;  // the other agents have time limits of their own
  }
}

// The other ranks wait for it, so a verdict that cannot be posted gives way to the shortest one.
Verdict post_verdict(KeyValueStore& store, const Json& verdict) {
  try {
    if (const auto cause = store.peek(kTuningBroken)) throw Error(*cause);
    auto own = verdict.get<Verdict>();
    store.post(kVerdictKey, dump(verdict));
    return own;
  } catch (const std::exception& error) {
    store.raise(kVerdictKey, "{}");
    return untuned(error.what());
  }
}

// A rank that gives up says so first, which keeps rank 0 from using a verdict alone.
Verdict await_verdict(KeyValueStore& store, const Assignment& assignment) {
  const double limit = assignment.settings.tuning_limit(assignment.launcher.size) + 15;
  // All ranks poll, hence less often in a large job.
  const double pause = std::clamp(assignment.launcher.size * 1e-3, 0.02, 1.0);
  Stopwatch waited;
  const auto keep_waiting = [&] { return waited.seconds() < limit; };
  auto posted = store.await(kVerdictKey, keep_waiting, pause);
  if (!posted) {
    declare_broken(store, fmt::format("rank {} got no verdict in {}", assignment.launcher.rank, format_seconds(limit)));
    posted = store.peek(kVerdictKey);
  }
  return decode<Verdict>(posted.value_or("{}"));
}

}  // namespace

Verdict agree_on_verdict(KeyValueStore& store, const Assignment& assignment,
                         const std::function<void(const Span&)>& on_span) {
  const int rank = assignment.launcher.rank;
  Json verdict = Json::object();
  try {
    if (has(assignment.roster.trial_ranks(), rank)) verdict = serve_agent(store, assignment, on_span);
  } catch (const std::exception& error) {
    const bool died = dynamic_cast<const ChannelClosed*>(&error) != nullptr;
    const std::string cause = fmt::format("rank {}: {}", rank, died ? "its helper process died" : error.what());
    verdict = untuned(declare_broken(store, cause));
  }
  const int ranks = assignment.launcher.size;
  Verdict agreed = ranks == 1  ? verdict.get<Verdict>()
                   : rank == 0 ? post_verdict(store, verdict)
                               : await_verdict(store, assignment);
  // If such a rank fails, its limits are the likelier cause, so it leaves no mark against the transport.
  if (!low_limit(own_limits(), 0).empty()) agreed.cache_entry.clear();
  return agreed;
}

}  // namespace mpitune
