#include "tools/jobs/overview.h"

#include <ctime>
#include <set>

#include "common/containers.h"
#include "common/finding.h"
#include "tools/jobs/rules.h"
#include "tools/report/wording.h"

namespace mpitune::jobs {
namespace {

using Jobs = std::vector<JobRecord>;
using report::count_text;
using report::Table;

double core_hours_of(const JobRecord& job) { return job.ranks * job.seconds / 3600; }

std::string hours_text(double hours) {
  return hours < 10 ? fmt::format("{:.2f}", hours) : count_text(static_cast<uint64_t>(std::min(hours + 0.5, 1e18)));
}

struct JobCount {
  uint64_t jobs = 0;
  double core_hours = 0;
  std::set<uint64_t> users;

  void add(const JobRecord& job) {
    ++jobs;
    core_hours += core_hours_of(job);
    users.insert(job.uid);
  }
};

// The entries of a map, the heaviest first.
template <class Map, class Weigh>
auto heaviest_first(const Map& map, Weigh weigh) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(map.size());
  for (const auto& entry : map) entries.push_back(&entry);
  sort_stably(entries, [&](const auto* one, const auto* other) { return weigh(one->second) > weigh(other->second); });
  return entries;
}

Table findings_by_frequency(const Jobs& jobs) {
  std::map<std::string, JobCount> by_id;
  for (const JobRecord& job : jobs) {
    for (const std::string& id : std::set(job.findings.begin(), job.findings.end())) by_id[id].add(job);
  }
  Table table{"findings",
              "Findings",
              "`mpitune explain ID` says what to do about one.",
              "<>><",
              {"finding", "jobs", "users", "meaning"}};
  for (const auto* entry : heaviest_first(by_id, [](const JobCount& count) { return count.jobs; })) {
    const auto known = std::find_if(catalogue().begin(), catalogue().end(),
                                    [&](const CatalogueEntry& one) { return one.id == entry->first; });
    table.rows.push_back({entry->first, count_text(entry->second.jobs), count_text(entry->second.users.size()),
                          known != catalogue().end() ? std::string(known->summary) : ""});
  }
  return table;
}

Table hosts_in_failures(const Jobs& jobs) {
  struct HostCount {
    uint64_t jobs = 0;
    uint64_t failed = 0;
    uint64_t suspected = 0;
    std::set<uint64_t> users;
  };
  std::map<std::string_view, HostCount> by_host;
  for (const JobRecord& job : jobs) {
    const std::set<std::string_view> suspects(job.suspect_hosts.begin(), job.suspect_hosts.end());
    std::set<std::string_view> hosts = suspects;
    hosts.insert(job.hosts.begin(), job.hosts.end());
    const bool failed = has_failed(job);
    for (const std::string_view host : hosts) {
      HostCount& count = by_host[host];
      ++count.jobs;
      count.failed += failed ? 1 : 0;
      count.suspected += suspects.count(host);
      if (failed || suspects.contains(host)) count.users.insert(job.uid);
    }
  }
  std::erase_if(by_host, [](const auto& host) { return std::max(host.second.failed, host.second.suspected) < 2; });
  Table table{"hosts",
              "Hosts that recur in failures",
              "A host is suspect if a rank crashed there, or a finding blames it. Several users point to the host, and "
              "one to a program.",
              "<>>>>",
              {"host", "suspect", "failed", "of jobs", "users hit"}};
  // A busy host has more failures than an idle one, so their share counts too.
  const auto weigh = [](const HostCount& count) {
    const auto troubles = static_cast<double>(count.suspected + count.failed);
    return troubles * troubles / static_cast<double>(count.jobs);
  };
  for (const auto* entry : heaviest_first(by_host, weigh)) {
    const HostCount& count = entry->second;
    table.rows.push_back({std::string(entry->first), count_text(count.suspected), count_text(count.failed),
                          count_text(count.jobs), count_text(count.users.size())});
  }
  return table;
}

Table tcp_beside_rdma(const Jobs& jobs) {
  std::map<Strings, JobCount> by_kind;
  for (const JobRecord& job : jobs) {
    if (has(job.findings, "tcp-beside-rdma") || (!job.rdma.empty() && job.transport.inter_node.runs_over_ip()))
      by_kind[{job.program, job.user, job.mpi, job.rdma, job.transport.inter_node.text()}].add(job);
  }
  Table table{"tcp",
              "On TCP beside RDMA",
              "`mpitune tune -- LAUNCHER ARGS` shows which transport they could use.",
              "<<<<>><",
              {"program", "user", "MPI", "fabric", "jobs", "core-hours", "transport"}};
  for (const auto* entry : heaviest_first(by_kind, [](const JobCount& count) { return count.core_hours; })) {
    const auto& [kind, count] = *entry;
    table.rows.push_back(
        {kind[0], kind[1], kind[2], kind[3], count_text(count.jobs), hours_text(count.core_hours), kind[4]});
  }
  return table;
}

Table workarounds_in_use(const std::vector<CommonWorkaround>& workarounds) {
  Table table{"workarounds",
              "Workarounds",
              "Tuning changed these because the jobs' own settings did not work.",
              "<<>><",
              {"candidate", "MPI", "jobs", "users", "settings"}};
  for (const CommonWorkaround& one : workarounds) {
    table.rows.push_back({one.workaround.name, one.mpi, count_text(one.jobs), count_text(one.users.size()),
                          join(assignments(one.workaround.settings), " ")});
  }
  return table;
}

Table wasteful_programs(const Jobs& jobs) {
  struct Waste {
    JobCount all;
    double waiting = 0;
    double failed = 0;
  };
  std::map<std::pair<std::string_view, std::string_view>, Waste> by_program;
  for (const JobRecord& job : jobs) {
    Waste& waste = by_program[{job.program, job.user}];
    waste.all.add(job);
    if (has_failed(job)) {
      waste.failed += core_hours_of(job);
    } else {
      waste.waiting += core_hours_of(job) * (1 - job.efficiency.value_or(1));
    }
  }
  const auto wasted = [](const Waste& waste) { return waste.waiting + waste.failed; };
  std::erase_if(by_program, [&](const auto& program) { return wasted(program.second) == 0; });
  Table table{"waste",
              "Wasted core-hours",
              "A rank counts as one core. All of a failed job's time counts as wasted. The time in MPI may be "
              "estimated from some ranks.",
              "<<>>>>>",
              {"program", "user", "wasted", "in MPI", "in failures", "of all", "jobs"}};
  for (const auto* entry : heaviest_first(by_program, wasted)) {
    const auto& [names, waste] = *entry;
    table.rows.push_back({std::string(names.first), std::string(names.second), hours_text(wasted(waste)),
                          hours_text(waste.waiting), hours_text(waste.failed), hours_text(waste.all.core_hours),
                          count_text(waste.all.jobs)});
  }
  return table;
}

Table latest_jobs(const Jobs& jobs, size_t most_rows) {
  Table table{"latest",
              "Latest jobs",
              "An efficiency with ~ is that of only some ranks.",
              "<<<<>>><><",
              {"started", "user", "job", "program", "ranks", "hosts", "time", "outcome", "efficiency", "findings"}};
  for (auto job = jobs.rbegin(); job != jobs.rend() && table.rows.size() < most_rows; ++job) {
    const std::string_view roughly = job->measured_ranks < job->ranks ? "~" : "";
    table.rows.push_back({format_local_time(job->started), job->user, job->scheduler_job, job->program,
                          count_text(job->ranks), std::to_string(job->host_count), format_seconds(job->seconds),
                          std::string(name_of(job->outcome)),
                          job->efficiency ? fmt::format("{}{}", roughly, report::percent_text(*job->efficiency)) : "",
                          join_some(job->findings, 3)});
  }
  return table;
}

std::string summarise_jobs(const Jobs& jobs) {
  if (jobs.empty()) return "No jobs";
  JobCount count;
  std::map<JobOutcome, uint64_t> by_outcome;
  for (const JobRecord& job : jobs) {
    count.add(job);
    ++by_outcome[job.outcome];
  }
  Strings outcomes;
  for (const auto& [outcome, number] : by_outcome)
    outcomes.push_back(fmt::format("{} {}", count_text(number), name_of(outcome)));
  return fmt::format("{} of {}, {} to {}, {} core-hours: {}", report::counted(count.jobs, "job"),
                     report::counted(count.users.size(), "user"), format_local_time(jobs.front().started),
                     format_local_time(jobs.back().started), hours_text(count.core_hours), join(outcomes, ", "));
}

}  // namespace

bool has_failed(const JobRecord& job) {
  if (job.outcome != JobOutcome::kKilled)
    return job.outcome == JobOutcome::kHung || job.outcome == JobOutcome::kAborted;
  // That finding is a warning, since mpitune leaves it to the MPI to end the job.
  return job.severity == Severity::kError || has(job.findings, "invalid-argument");
}

Overview make_overview(const Jobs& jobs, size_t most_rows) {
  const std::vector<CommonWorkaround> workarounds = common_workarounds(jobs);
  Overview overview{summarise_jobs(jobs),
                    {findings_by_frequency(jobs), hosts_in_failures(jobs), tcp_beside_rdma(jobs),
                     workarounds_in_use(workarounds), wasteful_programs(jobs), latest_jobs(jobs, most_rows)},
                    format_rules(workarounds, most_rows)};
  for (Table& table : overview.tables) {
    table.title = report::heading(table.title, most_rows, table.rows.size());
    table.rows.resize(std::min(table.rows.size(), most_rows));
    for (Strings& row : table.rows) {
      for (std::string& cell : row) cell = report::clip(report::harmless(cell), 120);
    }
  }
  return overview;
}

}  // namespace mpitune::jobs
