#include "tuner/agent/tuning.h"

#include "common/channel.h"
#include "common/clock.h"
#include "common/layout.h"
#include "common/log.h"

namespace mpitune {
namespace {

void answer_for_board(Board& board, const Message& request, const Channel& agent) {
  Json answer;
  try {
    if (request.type == "post") {
      board.post(request.body.at(0), from_hex(request.body.at(1).get<std::string>()));
    } else if (const auto value = board.peek(request.body)) {
      answer = to_hex(*value);
    }
  } catch (const Error& error) {
    return agent.send("error", error.what());
  }
  agent.send("answer", answer);
}

// Closing the channel, by return or by exception, ends the agent and with it its trial.
Json serve_agent(Board& board, const Assignment& assignment, const std::function<void(const Span&)>& on_span) {
  auto [ours, theirs] = socket_pair();
  spawn_detached(helper_command("agent", theirs.get()));
  theirs.reset();
  Channel agent(std::move(ours));
  agent.send("assignment", assignment);
  const double limit = tuning_limit(assignment.settings, assignment.launcher.size);
  for (Stopwatch waited; waited.seconds() < limit;) {
    auto message = agent.receive(0.25);
    if (!message) continue;
    if (message->type == "verdict") return std::move(message->body);
    if (message->type == "error") throw Error(message->body.get<std::string>());
    if (message->type == "span") on_span(message->body.get<Span>());
    if (message->type == "post" || message->type == "peek") answer_for_board(board, *message, agent);
    if (message->type == "progress" && assignment.survey) {
      print_to_stderr(fmt::format("{}progress {}\n", kSurveyPrefix, dump(message->body)));
    }
  }
  throw Error("it did not finish in " + format_seconds(limit));
}

}  // namespace

double tuning_limit(const Settings& settings, int ranks) { return 120 + 60 * settings.trial_limit(ranks); }

Verdict agree_on_verdict(Board& board, const Assignment& assignment, const std::function<void(const Span&)>& on_span) {
  const int rank = assignment.launcher.rank;
  Json verdict;
  try {
    if (has(assignment.roster.trial_ranks(), rank)) verdict = serve_agent(board, assignment, on_span);
  } catch (const std::exception& error) {
    const bool died = dynamic_cast<const ChannelClosed*>(&error) != nullptr;
    const std::string cause = fmt::format("rank {}: {}", rank, died ? "its helper process died" : error.what());
    board.raise(kTuningBroken, cause);
    verdict = Verdict{.findings = {feature_off("tuning", board.peek(kTuningBroken).value_or(cause))}};
  }
  if (rank == 0) {
    if (assignment.launcher.size > 1) board.post(kVerdictKey, dump(verdict));
    return verdict.get<Verdict>();
  }
  // Rank 0 always posts one, so no rank decides alone. All ranks poll, hence less often in a large job.
  const double pause = std::clamp(assignment.launcher.size * 1e-3, 0.02, 1.0);
  return decode<Verdict>(board
                             .await(
                                 kVerdictKey, [] { return true; }, pause)
                             .value_or("{}"));
}

}  // namespace mpitune
