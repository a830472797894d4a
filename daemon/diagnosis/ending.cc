#include "daemon/diagnosis/ending.h"

#include <csignal>
#include <cstring>

#include "daemon/diagnosis/diagnosis.h"
#include "daemon/diagnosis/source_lines.h"
#include "daemon/diagnosis/stack_groups.h"

namespace mpitune {
namespace {

double seconds_between(uint64_t earlier, uint64_t later) {
  return later > earlier ? static_cast<double>(later - earlier) * 1e-9 : 0;
}

JobView last_view(const EndedJob& job, Symbols& symbols) {
  JobView view{.mpi = job.mpi, .ranks = job.size, .transport = job.transport};
  view.latest_collectives = job.latest_collectives;
  std::map<std::string, Frame> looked_up;
  for (const EndedRank& rank : job.ranks) {
    const LastState& state = rank.state;
    view.settings.insert(state.settings.begin(), state.settings.end());
    if (rank.metadata->exit_state == ExitState::kFinalized) {
      const Snapshot finished{.is_whole = !rank.metadata->balances.empty(), .is_finalizing = true};
      view.states.push_back({rank.number(), finished, rank.metadata->traffic});
      continue;
    }
    view.states.push_back({rank.number(), state.snapshot, state.traffic});
    for (ThreadView thread : state.threads.empty() ? ThreadViews(1) : state.threads) {
      thread.rank = rank.number();
      thread.host = rank.host;
      thread.waited += state.threads.empty() ? 0 : seconds_between(state.seen_at, rank.metadata->last_seen);
      if (thread.stack.frames.size() == 1) {  // the call's site, which has not been looked up
        const CodeAddress site = thread.stack.frames[0].address;
        const auto [entry, is_new] = looked_up.try_emplace(site.text());
        thread.stack.frames[0] = is_new ? entry->second = symbols.at(site) : entry->second;
      }
      view.threads.push_back(std::move(thread));
    }
  }
  return view;
}

double seconds_run(const EndedJob& job) {
  const RankMetadata& first = *job.ranks[0].metadata;
  return first.spans.empty() ? 0 : seconds_between(first.spans[0].begin, first.last_seen);
}

// "by SIGTERM"
std::string describe_interruption(const EndedJob& job) {
  const EndedRank* first = nullptr;
  for (const EndedRank& rank : job.ranks) {
    if (rank.signal() != 0 && (first == nullptr || rank.went_at() < first->went_at())) first = &rank;
  }
  const char* const name = first != nullptr ? sigabbrev_np(first->signal()) : nullptr;
  if (name != nullptr)
    return fmt::format("the job was ended by SIG{} after {}", name, format_seconds(seconds_run(job)));
  const bool was_seen = any(job.ranks, [](const EndedRank& rank) { return rank.state.went_at != 0; });
  return fmt::format(fmt::runtime(was_seen ? "the job was ended from outside after {}"
                                           : "the job was killed together with mpitune's daemons, which last saved its "
                                             "state after {}"),
                     format_seconds(seconds_run(job)));
}

std::optional<Finding> explain_waits(const EndedJob& job, JobView& view, double limit, bool needs_proof,
                                     Symbols& symbols) {
  view.limit = limit;
  const Diagnosis diagnosis = diagnose_stall(view);
  if (!diagnosis.finding || (needs_proof && !diagnosis.is_proven)) return std::nullopt;
  Finding finding = with_source_lines({*diagnosis.finding, diagnosis.sites}, symbols);
  finding.evidence.insert(finding.evidence.begin(), describe_interruption(job));
  if (finding.remedy == kRaiseStallTimeout) finding.remedy = "see where the named ranks spend that time";
  return finding;
}

Finding explain_interruption(const EndedJob& job, const JobView& view) {
  const bool was_running = all(job.ranks, [](const EndedRank& rank) { return rank.state.phase == Phase::kRunning; });
  return {.id = "job-interrupted",
          .severity = Severity::kNote,
          .message = describe_interruption(job) +
                     (was_running ? "; no rank had been blocked for long, so it was still making progress"
                                  : ", while some ranks were still in MPI_Init"),
          .evidence = was_running ? describe_groups(group_by_stack(view.threads)) : Strings(),
          .remedy = "if that was a time limit, ask for more time; else see who ended it"};
}

std::optional<Finding> explain_abort(const EndedJob& job, Symbols& symbols) {
  const auto rank = std::find_if(job.ranks.begin(), job.ranks.end(),
                                 [](const EndedRank& one) { return one.state.last_call == "MPI_Abort"; });
  if (rank == job.ranks.end()) return std::nullopt;
  if (auto limit = explain_limit(*rank, symbols)) return limit;
  return Finding{.id = "job-aborted",
                 .severity = Severity::kNote,
                 .message = fmt::format("rank {} on {} called MPI_Abort, at {}", rank->number(), rank->host,
                                        symbols.call_before(rank->state.last_call_site).text()),
                 .remedy = "read what that rank printed last",
                 .ranks = {rank->number()},
                 .hosts = {rank->host}};
}

bool has_finding(const EndedJob& job, const Strings& ids) {
  return any(job.findings, [&](const Finding& finding) { return has(ids, finding.id); });
}

std::optional<Finding> explain_own_death(const EndedJob& job, const EndedRank& rank, Symbols& symbols) {
  if (auto limit = explain_limit(rank, symbols)) return limit;
  const bool is_explained = rank.state.phase != Phase::kRunning
                                ? has_finding(job, {"init-failed", "launcher-mismatch", "ranks-absent"})
                                : rank.state.was_inside_call && has_finding(job, {"invalid-argument", "two-mpis"});
  // Some programs end like this on all ranks, and their launcher does not mind.
  const bool all_left_quietly = all(job.ranks, [](const EndedRank& one) { return one.state.status == 0; });
  if (is_explained || all_left_quietly) return std::nullopt;
  Finding finding = explain_death(job, rank, symbols);
  if (job.has_completed) {
    finding.severity = Severity::kWarning;
    finding.message += "; the other ranks went on to MPI_Finalize";
  }
  return finding;
}

std::optional<Finding> find_ending(const EndedJob& job, Symbols& symbols) {
  constexpr double kBlockedFor = 2;
  constexpr double kLongWait = 60;
  if (has_finding(job, {"job-ended", "launcher-hang"})) return std::nullopt;
  if (has_finding(job, {"left-open"}) && any(job.ranks, [](const EndedRank& rank) { return rank.state.status == 0; }))
    return std::nullopt;
  if (auto aborted = explain_abort(job, symbols)) return aborted;
  if (const EndedRank* const rank = first_to_die(job, true)) return explain_own_death(job, *rank, symbols);
  if (job.was_reported_hung) return std::nullopt;

  JobView view = last_view(job, symbols);
  if (auto proof = explain_waits(job, view, kBlockedFor, true, symbols)) return proof;
  // Hydra kills all ranks at once when the MPI gives up on one.
  const bool was_cancelled = any(job.ranks, [](const EndedRank& rank) { return rank.signal() == SIGINT; });
  for (const EndedRank& rank : job.ranks) {
    const bool may_have_failed = !was_cancelled && rank.state.went_at != 0 && rank.signal() != SIGTERM;
    if (auto limit = may_have_failed ? explain_limit(rank, symbols) : std::nullopt) return limit;
  }
  if (const EndedRank* const rank = first_to_die(job, false)) return explain_own_death(job, *rank, symbols);
  if (job.has_completed || has_finding(job, {"init-failed", "init-hang", "launcher-mismatch"})) return std::nullopt;

  double longest = 0;
  for (const ThreadView& thread : view.threads)
    longest = std::max(longest, thread.phase == Phase::kRunning && !thread.call.empty() ? thread.waited : 0);
  if (longest >= std::clamp(seconds_run(job) / 4, kBlockedFor, kLongWait)) {
    if (auto stall = explain_waits(job, view, longest, false, symbols)) return stall;
  }
  return explain_interruption(job, view);
}

}  // namespace

std::optional<Finding> explain_ending(const EndedJob& job, Symbols& symbols) {
  std::optional<Finding> finding = find_ending(job, symbols);
  if (finding) finding->subject = kEndingSubject;
  return finding;
}

}  // namespace mpitune
