// The diagnosis of a start-up that does not end.
#include "daemon/diagnosis/diagnosis.h"
#include "daemon/diagnosis/known_hangs.h"
#include "daemon/diagnosis/stack_groups.h"

namespace mpitune {
namespace {

// They have answered the roll call at MPI_T_init_thread.
std::optional<Finding> explain_ranks_before_init(const JobView& job) {
  Finding finding{.id = "ranks-absent",
                  .remedy = "check that they reach MPI_Init; if they are only slow, raise MPITUNE_INIT_TIMEOUT"};
  blame(finding, job.threads, [](const ThreadView& thread) { return thread.phase == Phase::kBeforeInit; });
  if (finding.ranks.empty()) return std::nullopt;
  finding.message = fmt::format("MPI_Init has not returned after {}, since it has not been called on {}",
                                format_seconds(job.limit), name_ranks(finding.ranks));
  finding.evidence = describe_groups(group_by_stack(job.threads));
  return finding;
}

}  // namespace

Diagnosis diagnose_start_up(const JobView& job) {
  if (!job.lost_hosts.empty()) return diagnose_lost_hosts(job);
  if (const auto dawdlers = explain_ranks_before_init(job)) return {.finding = dawdlers, .may_be_late = true};
  const std::vector<int> absent = job.attendance == Attendance::kAllPresent ? std::vector<int>() : unseen_ranks(job);
  const auto groups = group_by_stack(job.threads);
  const auto stuck = std::find_if(groups.begin(), groups.end(), [](const StackGroup& group) {
    return group.example->phase != Phase::kRunning && cause_of(group.example->call_stack()) != nullptr;
  });
  Diagnosis diagnosis{.may_be_late = !absent.empty() || any(job.threads, [&](const ThreadView& thread) {
                        return thread.phase != Phase::kRunning && thread.waited < job.limit / 2;
                      })};
  Finding finding{.severity = Severity::kError, .evidence = describe_groups(groups)};
  if (!absent.empty() && stuck == groups.end()) {
    if (job.attendance == Attendance::kSomeAbsent) return diagnosis;  // the roll call has named them
    finding.id = "ranks-absent";
    finding.ranks = absent;
    finding.message = fmt::format("MPI_Init has not returned after {}, and mpitune has not heard from {}",
                                  format_seconds(job.limit), name_ranks(absent));
    finding.remedy = "check that they start, load mpitune and reach MPI_Init";
    diagnosis.finding = finding;
    return diagnosis;
  }
  if (diagnosis.may_be_late && stuck == groups.end()) return diagnosis;
  const Cause* cause = stuck != groups.end() ? cause_of(stuck->example->call_stack()) : nullptr;
  std::set<int> at_fault;
  for (const StackGroup& group : groups) {
    if (cause != nullptr ? cause_of(group.example->call_stack()) == cause : &group == groups.data())
      at_fault.insert(group.ranks.begin(), group.ranks.end());
  }
  blame(finding, job.threads, [&](const ThreadView& thread) { return at_fault.contains(thread.rank); });
  finding.id = "init-hang";
  finding.message =
      fmt::format("MPI_Init has not returned after {}; {} ({} on {})", format_seconds(job.limit),
                  cause != nullptr ? fmt::format("likely cause: {}", cause->what) : "the stacks show no known cause",
                  name_ranks(finding.ranks), join_some(finding.hosts));
  if (cause != nullptr) finding.remedy = cause->remedy_on(job.mpi);
  if (cause == nullptr || is_followed(finding.remedy, job.settings))
    finding.remedy = "see which transports start with `mpitune tune -- LAUNCHER ARGS`";
  mention_unseen(finding, job);
  diagnosis.finding = finding;
  diagnosis.blames_transport = !diagnosis.may_be_late;
  return diagnosis;
}

}  // namespace mpitune
