// The diagnosis of a job that has started, and does not move.
#include "daemon/diagnosis/diagnosis.h"
#include "daemon/diagnosis/known_hangs.h"
#include "daemon/diagnosis/stack_evidence.h"
#include "daemon/diagnosis/stack_groups.h"
#include "daemon/diagnosis/wait_graph.h"

namespace mpitune {
namespace {

void blame_ranks(Finding& finding, const JobView& job, const std::vector<int>& sorted) {
  blame(finding, job.threads,
        [&](const ThreadView& thread) { return std::binary_search(sorted.begin(), sorted.end(), thread.rank); });
  finding.ranks = sorted;
}

// Calls are spelt out for each rank only where they are not all alike.
CollectiveCalls calls_that_differ(const JobView& job) {
  std::map<std::pair<uint64_t, uint64_t>, CollectiveCalls> examples;  // by communicator and number
  for (const auto& shared : job.latest_collectives)
    examples[{shared.call.communicator, shared.call.number}].push_back(shared.call);
  std::erase_if(examples, [](const auto& entry) { return !calls_differ(entry.second); });
  CollectiveCalls calls;
  for (const auto& [call, ranks] : job.latest_collectives) {
    if (!examples.contains({call.communicator, call.number})) continue;
    for (const int rank : ranks.list()) calls.emplace_back(call).rank = rank;
  }
  return calls;
}

// Only a difference at or before a call that somebody is held in can explain the stall.
std::vector<Mismatch> mismatches_in(const JobView& job) {
  CollectiveCalls calls = calls_that_differ(job);
  if (calls.empty()) return {};
  std::map<uint64_t, uint64_t> held_at;
  for (const auto& thread : job.threads) {
    for (const auto& wait : job.is_held(thread) ? thread.waits : std::vector<Wait>())
      held_at[wait.communicator] = std::max(held_at[wait.communicator], wait.number);
  }
  std::vector<Mismatch> mismatches = find_mismatches(std::move(calls));
  std::erase_if(mismatches, [&](const Mismatch& mismatch) {
    const uint64_t number = held_at[mismatch.communicator];
    return mismatch.cannot_match ? number < mismatch.number : number != mismatch.number;
  });
  return mismatches;
}

Finding explain_deadlock(const JobView& job, const WaitGraph& graph) {
  Finding finding{.id = "deadlock",
                  .severity = Severity::kError,
                  .remedy = "reorder these calls, correct their ranks and tags, or make one of them non-blocking"};
  blame_ranks(finding, job, graph.culprits);
  finding.message =
      fmt::format("{} {}", name_ranks(graph.culprits),
                  graph.culprits.size() == 1 ? "is deadlocked: no pending operation can complete its call"
                                             : "are deadlocked: no pending operation can complete their calls");
  if (const size_t behind = graph.stuck.size() - graph.culprits.size(); behind > 0)
    finding.message += fmt::format(" ({} more {} blocked as a result)", behind, behind == 1 ? "rank is" : "ranks are");
  for (const auto& thread : job.threads) {
    if (finding.evidence.size() < 6 && job.is_held(thread) &&
        std::binary_search(graph.culprits.begin(), graph.culprits.end(), thread.rank))
      finding.evidence.push_back(fmt::format("rank {}: {} {}", thread.rank, thread.call, describe_waits(thread)));
  }
  append(finding.evidence, graph.strays);
  return finding;
}

Finding explain_left_out(const JobView& job, const WaitGraph& graph) {
  Finding finding{.id = "collective-mismatch",
                  .severity = Severity::kError,
                  .message = fmt::format(
                      "{} reached MPI_Finalize without making the collective call for which rank {} is waiting in {}",
                      name_ranks(graph.left_out), graph.left_waiting->rank, graph.left_waiting->call),
                  .remedy = "make all members of the communicator call the same collectives, in the same order"};
  blame_ranks(finding, job, graph.left_out);
  return finding;
}

Finding explain_transport_stall(const JobView& job, const std::vector<const ThreadView*>& matched) {
  Finding finding{
      .id = "transport-stall",
      .remedy =
          "start the job again with tuning on, or see which transports work with `mpitune tune -- LAUNCHER ARGS`"};
  std::set<int> ranks;
  for (const ThreadView* thread : matched) {
    ranks.insert(thread->rank);
    for (const auto& wait : thread->waits) {
      if (wait.peer >= 0) ranks.insert(wait.peer);
    }
  }
  blame_ranks(finding, job, {ranks.begin(), ranks.end()});
  const TransportPath& transport = finding.hosts.size() > 1 ? job.transport.inter_node : job.transport.intra_node;
  finding.message = fmt::format("{} on {} posted matching calls, but the transfer has made no progress for {}{}",
                                name_ranks(finding.ranks), join_some(finding.hosts), format_seconds(job.limit),
                                transport.empty() ? "" : " over " + transport.text());
  return finding;
}

// If every rank has come to MPI_Finalize, only the MPI can be keeping them there.
std::vector<const ThreadView*> held_in_finalize(const JobView& job) {
  std::vector<const ThreadView*> held;
  if (std::ssize(job.states) < job.ranks ||
      !all(job.states, [](const RankView& state) { return state.snapshot.is_finalizing; }))
    return held;
  for (const auto& thread : job.threads) {
    if (thread.call.empty()) continue;
    if (!job.is_held(thread)) return {};
    held.push_back(&thread);
  }
  return held;
}

Finding explain_plain_stall(const JobView& job, const WaitGraph& graph) {
  Finding finding{.id = "stall", .remedy = kRaiseStallTimeout};
  std::set<int> held;
  std::set<std::string> calls;
  for (const auto& thread : job.threads) {
    if (!job.is_held(thread)) continue;
    held.insert(thread.rank);
    calls.insert(thread.call);
  }
  if (graph.awaited.empty()) {
    blame(finding, job.threads, [&](const ThreadView& thread) { return !held.contains(thread.rank); });
  } else {
    blame_ranks(finding, job, graph.awaited);
  }
  finding.message =
      fmt::format("{} {} waited {} in {}", name_ranks({held.begin(), held.end()}), held.size() == 1 ? "has" : "have",
                  format_seconds(job.limit), join_some({calls.begin(), calls.end()}));
  finding.message += finding.ranks.empty() ? ". This is not a proven deadlock, because mpitune cannot rule out that a "
                                             "pending operation or another thread will end the wait"
                                           : " for " + name_ranks(finding.ranks);
  if (finding.ranks.empty()) finding.ranks.assign(held.begin(), held.end());
  return finding;
}

// An MPI that cannot open a connection may wait for ever, and that is no fault of the transport.
std::optional<Finding> explain_stall_by_limit(const JobView& job) {
  const auto first = std::find_if(job.threads.begin(), job.threads.end(),
                                  [&](const ThreadView& thread) { return thread.limit && job.is_held(thread); });
  if (first == job.threads.end()) return std::nullopt;
  const ReachedLimit limit = first->limit.value_or(ReachedLimit());
  Finding finding{.id = "limit-reached", .remedy = limit.remedy};
  blame(finding, job.threads,
        [&](const ThreadView& thread) { return thread.limit && thread.limit->what == limit.what; });
  finding.message = fmt::format("the job has made no progress for {2}: {0} reached {1}", name_ranks(finding.ranks),
                                limit.what, format_seconds(job.limit));
  return finding;
}

// The same proof, in which a thread is free unless its stack shows it inside the MPI.
bool stacks_confirm(const JobView& job, const std::set<uint64_t>& unmatchable) {
  std::map<const Stack*, bool> is_inside;
  std::vector<size_t> in_doubt;
  for (size_t index = 0; index < job.threads.size(); ++index) {
    const ThreadView& thread = job.threads[index];
    const auto [known, is_new] = is_inside.try_emplace(&thread.call_stack());
    if (is_new) known->second = whereabouts_in(thread.call_stack()) == Whereabouts::kInMpi;
    if (!known->second && !thread.waits.empty()) in_doubt.push_back(index);
  }
  if (in_doubt.empty()) return true;
  JobView without_them = job;
  for (const size_t index : in_doubt) without_them.threads[index].waits.clear();
  return !analyse_waits(without_them, unmatchable).stuck.empty();
}

}  // namespace

Diagnosis diagnose_lost_hosts(const JobView& job) {
  Finding finding{
      .id = "host-lost",
      .severity = Severity::kError,
      .message = fmt::format("{} stopped answering, and the other ranks are waiting", join_some(job.lost_hosts)),
      .evidence = {"mpitune's daemon there is silent, and a TCP connection is neither accepted nor refused"},
      .remedy = "check its power, its network and its console, and start the job again without it",
      .ranks = unseen_ranks(job),
      .hosts = job.lost_hosts};
  append(finding.evidence, describe_groups(group_by_stack(job.threads), 2));
  return {.finding = finding, .is_proven = true, .is_confirmed = true};
}

Diagnosis diagnose_stall(const JobView& job) {
  if (!any(job.threads, [&](const ThreadView& thread) { return job.is_held(thread); })) return {};
  if (!job.lost_hosts.empty()) return diagnose_lost_hosts(job);
  const std::vector<Mismatch> mismatches = mismatches_in(job);
  std::set<uint64_t> unmatchable;
  for (const auto& mismatch : mismatches) {
    if (mismatch.cannot_match) unmatchable.insert(mismatch.communicator);
  }
  const WaitGraph graph = analyse_waits(job, unmatchable);
  Diagnosis diagnosis{.is_proven = !graph.stuck.empty()};
  diagnosis.is_confirmed = diagnosis.is_proven && stacks_confirm(job, unmatchable);
  Finding finding;
  if (!mismatches.empty()) {
    finding = mismatches[0].announcement.finding;
    finding.severity = Severity::kError;
    diagnosis.sites = mismatches[0].announcement.sites;
  } else if (diagnosis.is_proven) {
    finding = graph.left_waiting != nullptr ? explain_left_out(job, graph) : explain_deadlock(job, graph);
  } else if (const auto limited = explain_stall_by_limit(job)) {
    finding = *limited;
  } else if (const auto finalizing = held_in_finalize(job); !graph.matched.empty() || !finalizing.empty()) {
    finding = explain_transport_stall(job, finalizing.empty() ? graph.matched : finalizing);
    diagnosis.blames_transport = finalizing.empty();  // it has carried the whole job
  } else {
    finding = explain_plain_stall(job, graph);
  }
  if (finding.id != "limit-reached") fit_remedy(finding, job, diagnosis.is_proven);
  if (diagnosis.is_proven && !diagnosis.is_confirmed)
    finding.evidence.emplace_back(
        "this is based only on the recorded calls: the ranks' stacks could not be read to confirm it");
  append(finding.evidence, describe_groups(group_by_stack(job.threads)));
  mention_unseen(finding, job);
  diagnosis.finding = finding;
  return diagnosis;
}

}  // namespace mpitune
