#include "daemon/recorder/log_keeper.h"

#include <sys/wait.h>

#include <csignal>

#include "platform/batch_job.h"
#include "platform/rdma.h"
#include "tracing/analysis/efficiency.h"
#include "tracing/analysis/summary.h"
#include "tracing/report/file.h"

namespace mpitune {
namespace {

bool is_in_job(const WatchedRank& rank) { return rank.greeted && rank.metadata.exit_state != ExitState::kWithdrawn; }

bool has_crashed(const WatchedRank& rank) {
  const int status = rank.last.status.value_or(0);
  return WIFSIGNALED(status) && has(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}, WTERMSIG(status));
}

std::string active_fabric() {
  for (const RdmaPort& port : list_rdma_ports()) {
    if (port.active) return std::string(name_of(port.fabric));
  }
  return "";
}

}  // namespace

bool LogKeeper::has_rank_0() const {
  return any(ranks_, [](const WatchedRank& rank) { return is_in_job(rank) && rank.metadata.rank == 0; });
}

JobOutcome LogKeeper::outcome() const {
  const auto some = [this](ExitState state) {
    return any(ranks_, [&](const WatchedRank& rank) { return rank.greeted && rank.metadata.exit_state == state; });
  };
  if (some(ExitState::kHung)) return JobOutcome::kHung;
  if (some(ExitState::kAborted)) return JobOutcome::kAborted;
  if (some(ExitState::kKilled)) return JobOutcome::kKilled;
  return some(ExitState::kRunning) ? JobOutcome::kRunning : JobOutcome::kCompleted;
}

// An allocation with more hosts than the job has ranks is shared with other jobs.
Strings LogKeeper::inferred_hosts() const {
  const Variables environment = current_environment();
  const int size = job_.launcher.size;
  if (std::count_if(ranks_.begin(), ranks_.end(), is_in_job) >= size ||
      local_place(job_.launcher, environment).job_has_one_host)
    return {};
  Strings hosts = scheduler_hosts(job_.launcher, environment);
  return std::ssize(hosts) <= size ? hosts : Strings();
}

bool LogKeeper::has_something_to_tell(bool is_over) const {
  if (!any(ranks_, is_in_job)) return false;
  if (has_rank_0() || findings_ > 0 || from_report_ || written_at_) return true;
  if (job_.settings.mode != Mode::kObserve) return false;  // its journal goes into the report
  const auto has_ended_job = [](const WatchedRank& rank) {
    return has_crashed(rank) || rank.last.last_call == "MPI_Abort";
  };
  // Without a scheduler's list, nobody else knows that this host took part.
  return any(ranks_, has_ended_job) || (is_over && inferred_hosts().empty());
}

report::Report LogKeeper::report_so_far(const std::vector<RankMetadata>& ranks) const {
  const RankMetadata& first = *std::min_element(
      ranks.begin(), ranks.end(), [](const auto& one, const auto& other) { return one.rank < other.rank; });
  report::Report report{.job = {.program = first.program,
                                .ranks = first.ranks,
                                .hosts = inferred_hosts(),
                                .mpi = first.mpi,
                                .outcome = std::string(name_of(outcome()))},
                        .tuning = report::parse_tuning(first.tuning).value_or(report::Tuning())};
  if (report.job.hosts.empty()) report.job.hosts = {job_.host};
  describe_origin(report.job, journal_.host());
  report.tuning.settings = first.settings;
  Transport transport;
  for (const RankMetadata& rank : ranks) {
    transport.fill_gaps_from(rank.transport);
    if (!rank.spans.empty() && rank.last_seen > rank.spans[0].begin)
      report.job.seconds =
          std::max(report.job.seconds, static_cast<double>(rank.last_seen - rank.spans[0].begin) / 1e9);
    for (const auto& [time, one] : rank.findings) {
      if (!is_suppressed(one, job_.settings.suppressions))
        report.findings.push_back({.id = one.id, .severity = one.severity, .hosts = one.hosts});
    }
  }
  transport.fill_gaps_from_trial(first.trial_transport);
  report.transport = {{transport.intra_node.text()}, {transport.inter_node.text()}};
  return report;
}

JobRecord LogKeeper::make_record() {
  std::vector<RankMetadata> ranks;
  for (const WatchedRank& rank : ranks_) {
    if (is_in_job(rank)) ranks.push_back(journal_.with_totals(rank));
  }
  JobRecord record = job_record_of(report_so_far(ranks));
  record.is_part = !has_rank_0();
  record.hosts_inferred = !inferred_hosts().empty();
  record.efficiency = parallel_efficiency(ranks);
  record.measured_ranks = record.efficiency ? static_cast<int>(ranks.size()) : 0;
  if (any(ranks_, has_crashed)) {
    add_once(record.suspect_hosts, short_host_name(job_.host));
    if (!from_report_) record.severity = Severity::kError;  // as the finding that the report would have
  }
  if (!rdma_) rdma_ = active_fabric();
  record.rdma = *rdma_;
  if (from_report_) merge_job_record(record, *from_report_);
  return record;
}

void LogKeeper::look() {
  constexpr double kLongestStartUp = 2;
  constexpr double kBetweenFindings = 2;
  const double age = now_seconds() - began_;
  const JobOutcome now = outcome();
  if (now == JobOutcome::kCompleted || !last_record_.empty()) return;
  const auto is_starting = [](const WatchedRank& rank) { return !rank.greeted || rank.state.phase != Phase::kRunning; };
  // A job may have a finding in each of its steps, so those of a long job are collected for longer.
  const bool has_news = findings_ != findings_written_ &&
                        (findings_written_ == 0 || age - written_at_.value_or(0) > kBetweenFindings + age / 100);
  const bool is_due = written_at_ ? age >= due_at_ : age > kLongestStartUp || !any(ranks_, is_starting);
  if ((!is_due && !has_news && now == outcome_written_) || !has_something_to_tell(false)) return;
  const double interval = std::clamp(age / 2, 60.0, 3600.0);
  std::tie(written_at_, due_at_) = std::pair(age, age + interval);
  std::tie(findings_written_, outcome_written_) = std::pair(findings_, now);
  JobRecord record = make_record();
  record.next_revision_by = epoch_seconds() + static_cast<uint64_t>(interval);
  writer_.write(std::move(record));
}

void LogKeeper::finish() {
  if (!has_something_to_tell(true)) return;
  const JobRecord record = make_record();
  if (std::string text = encode(record); text != last_record_) {
    last_record_ = std::move(text);
    writer_.write(record);
  }
  writer_.flush();
}

}  // namespace mpitune
