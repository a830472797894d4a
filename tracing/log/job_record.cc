#include "tracing/log/job_record.h"

#include <cmath>
#include <set>

#include "common/containers.h"
#include "common/json.h"

namespace mpitune {
namespace {

constexpr size_t kMostHostsInRecord = 1024;

void add_hosts(Strings& hosts, const Strings& more) {
  std::set<std::string> known(hosts.begin(), hosts.end());
  for (const std::string& host : more) {
    if (std::string name = short_host_name(host); hosts.size() < kMostHostsInRecord && known.insert(name).second)
      hosts.push_back(std::move(name));
  }
}

// The job's settings also hold the site's defaults and those for ranks that share cores, which no trial has.
std::optional<JobWorkaround> workaround_of(const report::Report& report) {
  const report::Tuning& tuning = report.tuning;
  const auto is_fallback = [](const report::FindingEntry& finding) {
    return finding.id == "transport-fallback" && finding.severity != Severity::kNote;
  };
  if (!any(report.findings, is_fallback) || tuning.settings_by_rank) return std::nullopt;
  JobWorkaround workaround;
  for (const report::Trial& trial : tuning.trials) {
    const bool is_in_use = all(trial.settings, [&](const auto& setting) { return has(tuning.settings, setting); });
    if (!is_in_use || trial.settings.empty() || (trial.outcome != "ok" && trial.name != tuning.candidate)) continue;
    workaround.name = trial.name;
    workaround.settings.insert(trial.settings.begin(), trial.settings.end());
  }
  return workaround.settings.empty() ? std::nullopt : std::optional(workaround);
}

void merge_efficiency(JobRecord& record, const JobRecord& other) {
  if (!other.efficiency) return;
  if (!record.efficiency || other.measured_ranks >= other.ranks) {
    record.efficiency = other.efficiency;
    record.measured_ranks = other.measured_ranks;
  } else if (record.measured_ranks < record.ranks) {
    const double sum = *record.efficiency * record.measured_ranks + *other.efficiency * other.measured_ranks;
    record.measured_ranks += other.measured_ranks;
    record.efficiency = std::round(1000 * sum / record.measured_ranks) / 1000;
  }
}

void merge_hosts(JobRecord& record, const JobRecord& other) {
  if (other.is_whole) {
    std::tie(record.hosts, record.host_count) = std::tie(other.hosts, other.host_count);
    record.hosts_inferred = false;
  } else if (!record.is_whole) {
    add_hosts(record.hosts, other.hosts);
    record.host_count = std::max({record.host_count, other.host_count, static_cast<int>(record.hosts.size())});
    record.hosts_inferred |= other.hosts_inferred;
  }
}

void merge_transport(TransportPath& path, const TransportPath& other) {
  if (!other.empty() && (path.empty() || path.uses("unknown"))) path = other;
}

}  // namespace

std::string short_host_name(const std::string& host) {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
  return is_address ? host : host.substr(0, host.find('.'));
}

JobRecord job_record_of(const report::Report& report) {
  const report::JobSummary& job = report.job;
  JobRecord record{.format = kJobRecordFormat,
                   .run = job.run.value_or(""),
                   .is_whole = std::ssize(report.ranks) == job.ranks,
                   .uid = job.uid.value_or(0),
                   .user = job.user.value_or(""),
                   .scheduler_job = job.scheduler_job.value_or(""),
                   .started = job.started.value_or(0),
                   .seconds = std::round(job.seconds * 1000) / 1000,
                   .outcome = enum_named<JobOutcome>(job.outcome).value_or(JobOutcome::kKilled),
                   .program = job.program,
                   .mpi = job.mpi,
                   .mode = job.mode.value_or(""),
                   .ranks = job.ranks,
                   .host_count = static_cast<int>(job.hosts.size()),
                   .transport = {TransportPath::parse(report.transport.intra_node.text),
                                 TransportPath::parse(report.transport.inter_node.text)},
                   .workaround = workaround_of(report)};
  add_hosts(record.hosts, job.hosts);
  if (report.efficiency) {
    record.efficiency = report.efficiency->parallel;
    record.measured_ranks = job.ranks;
  }
  for (const report::FindingEntry& finding : report.findings) {
    add_once(record.findings, finding.id);
    record.severity = std::max(record.severity, std::optional(finding.severity));
    // Other findings also name hosts, but only to say where a mistake of the program or its user showed.
    if (has(Strings{"rank-died", "host-lost", "slow-host", "cores-busy", "init-hang", "init-failed", "transport-stall",
                    "transport-fallback", "no-working-transport"},
            finding.id))
      add_hosts(record.suspect_hosts, finding.hosts);
  }
  return record;
}

void merge_job_record(JobRecord& record, const JobRecord& other) {
  // Only all ranks together show whether the job has survived a death.
  if (other.is_whole) {
    record.outcome = other.outcome;
  } else if (!record.is_whole && other.outcome != JobOutcome::kRunning) {
    record.outcome = std::max(record.outcome, other.outcome);
  }
  merge_hosts(record, other);
  record.is_whole |= other.is_whole;
  record.seconds = std::max(record.seconds, other.seconds);
  merge_transport(record.transport.intra_node, other.transport.intra_node);
  merge_transport(record.transport.inter_node, other.transport.inter_node);
  merge_efficiency(record, other);
  for (const std::string& id : other.findings) add_once(record.findings, id);
  record.severity = std::max(record.severity, other.severity);
  add_hosts(record.suspect_hosts, other.suspect_hosts);
  if (record.rdma.empty()) record.rdma = other.rdma;
  if (!record.workaround) record.workaround = other.workaround;
}

std::string format_job_record(JobRecord record, size_t limit) {
  constexpr size_t kLongestName = 100;
  for (std::string* name : {&record.user, &record.scheduler_job, &record.program, &record.mpi})
    name->resize(std::min(name->size(), kLongestName));
  for (;;) {
    std::string line = Json(record).dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
    if (line.size() <= limit) return line;
    Strings& longest = record.hosts.size() >= record.suspect_hosts.size() ? record.hosts : record.suspect_hosts;
    if (longest.size() > 1) {
      longest.resize(longest.size() * 3 / 4);
    } else if (!std::exchange(record.workaround, std::nullopt)) {
      throw Error("the job's record is too long");
    }
  }
}

JobRecord parse_job_record(std::string_view text) {
  constexpr int kMostRanks = 1 << 28;
  constexpr uint64_t kLatestStart = uint64_t{1} << 34U;
  constexpr double kLongestRun = 1e9;
  constexpr size_t kMostFindings = 128;
  const Json json = parse_json(text);
  if (json.at("format").get<double>() > kJobRecordFormat) throw LaterJobRecord();
  auto record = json.get<JobRecord>();
  const double efficiency = record.efficiency.value_or(0);
  const bool is_sound = record.format == kJobRecordFormat && !record.writer.empty() && !record.run.empty() &&
                        record.ranks >= 1 && record.ranks <= kMostRanks && record.started <= kLatestStart &&
                        record.seconds >= 0 && record.seconds <= kLongestRun && efficiency >= 0 && efficiency <= 1 &&
                        record.measured_ranks >= (record.efficiency ? 1 : 0) && record.measured_ranks <= kMostRanks &&
                        record.findings.size() <= kMostFindings && record.uid <= UINT32_MAX &&
                        std::max(record.hosts.size(), record.suspect_hosts.size()) <= kMostHostsInRecord;
  if (!is_sound) throw Error("the record has a value that no job can have");
  return record;
}

}  // namespace mpitune
