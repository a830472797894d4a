#include "tracing/analysis/summary.h"

#include <algorithm>
#include <map>
#include <span>

#include "common/containers.h"
#include "tracing/analysis/advice.h"
#include "tracing/analysis/sampled_timeline.h"
#include "tracing/report/file.h"

namespace mpitune {
namespace {

constexpr size_t kMostCallSites = 50;
constexpr size_t kMostFiles = 50;
constexpr size_t kMostPairs = size_t{1} << 20U;  // all those of 1,024 ranks

double to_seconds(uint64_t ns) { return static_cast<double>(ns) / 1e9; }

report::Tuning tuning_of(const Job& job) {
  const RankMetadata& first = *job.ranks.begin()->second.metadata;
  report::Tuning tuning = report::parse_tuning(first.tuning).value_or(report::Tuning{.source = "skipped"});
  tuning.settings = first.settings;
  std::map<std::string, Variables> differing;
  for (const auto& [number, rank] : job.ranks) {
    if (rank.metadata->settings != first.settings) differing[std::to_string(number)] = rank.metadata->settings;
  }
  tuning.settings_by_rank = differing.empty() ? std::nullopt : std::optional(std::move(differing));
  return tuning;
}

// Each host's clock serves only for its own ranks, since the clocks may disagree.
double seconds_of(const Job& job) {
  std::vector<std::pair<uint64_t, uint64_t>> hosts(job.hosts.size(), {UINT64_MAX, 0});
  uint64_t longest = 0;
  for (const auto& [number, rank] : job.ranks) {
    if (rank.metadata->spans.empty()) continue;
    auto& [begin, end] = hosts[rank.host];
    begin = std::min(begin, rank.metadata->spans[0].begin);
    end = std::max({end, begin, rank.metadata->last_seen});
    longest = std::max(longest, end - begin);
  }
  return to_seconds(longest);
}

report::JobSummary job_summary_of(const Job& job) {
  const RankMetadata& first = *job.ranks.begin()->second.metadata;
  std::vector<int> recorded;
  recorded.reserve(job.ranks.size());
  for (const auto& rank : job.ranks) recorded.push_back(rank.first);
  report::JobSummary summary{first.program, job.size,    format_ranges(recorded), job.hosts,
                             first.mpi,     job.outcome, seconds_of(job),         job.first_host().settings};
  describe_origin(summary, job.first_host());
  return summary;
}

std::vector<report::FindingEntry> findings_of(const Job& job) {
  std::vector<report::FindingEntry> entries;
  entries.reserve(job.findings.size());
  for (const Finding& one : job.findings)
    entries.push_back(
        {one.id, one.severity, one.message, one.evidence, one.remedy, one.ranks, one.hosts, {}, one.places});
  return entries;
}

std::map<std::string, report::FunctionTotal> functions_of(const Job& job) {
  std::map<std::string, Total> totals;
  for (const auto& rank : job.ranks) {
    for (const auto& [function, total] : rank.second.metadata->totals) totals[function] += total;
  }
  std::map<std::string, report::FunctionTotal> functions;
  for (const auto& [name, total] : totals) functions[name] = {total.calls, to_seconds(total.ns), total.bytes};
  return functions;
}

std::vector<report::CallSite> call_sites_of(const CallSites& sites) {
  std::vector<report::CallSite> entries;
  for (const auto& [function, place, total] :
       std::span(sites.sites()).first(std::min(kMostCallSites, sites.sites().size()))) {
    entries.push_back({function, place.place, place.caller, total.calls, to_seconds(total.ns), total.bytes,
                       place.address.empty() ? std::nullopt : std::optional(place.address)});
  }
  return entries;
}

std::vector<report::SizeClass> message_sizes_of(const Job& job) {
  std::vector<report::SizeClass> sizes;
  for (size_t bits = 0; bits < kSizeClasses; ++bits) {
    uint64_t messages = 0;
    for (const auto& [number, rank] : job.ranks)
      messages += bits < rank.metadata->sizes.size() ? rank.metadata->sizes[bits] : 0;
    if (messages != 0) sizes.push_back({bits == 0 ? 0 : UINT64_MAX >> (64 - bits), messages});
  }
  return sizes;
}

std::vector<report::RankTime> ranks_of(const Job& job) {
  std::vector<report::RankTime> ranks;
  ranks.reserve(job.ranks.size());
  for (const auto& [number, rank] : job.ranks) {
    const auto [whole, in_mpi] = working_time(*rank.metadata);
    ranks.push_back({number, job.hosts[rank.host], rank.metadata->cpus, std::string(name_of(rank.metadata->exit_state)),
                     to_seconds(whole), to_seconds(in_mpi)});
    const Profile& profile = rank.metadata->profile;
    if (profile.paused_ns != 0) ranks.back().paused_seconds = to_seconds(std::min(profile.paused_ns, whole));
    if (profile.cpu.threads != 0) ranks.back().threads = profile.cpu.threads;
    if (profile.cpu.threads != 0) ranks.back().busy_threads = profile.cpu.busy_threads;
  }
  return ranks;
}

// Returns how many it has left out.
size_t keep_heaviest(std::vector<report::Flow>& pairs) {
  if (pairs.size() <= kMostPairs) return 0;
  const size_t left_out = pairs.size() - kMostPairs;
  sort_largest_first(pairs, &report::Flow::bytes);
  pairs.resize(kMostPairs);
  return left_out;
}

report::Traffic traffic_of(const Job& job) {
  report::Traffic traffic;
  std::vector<report::Flow>& pairs = traffic.pairs;
  std::map<std::string, size_t> numbers;
  for (const auto& [number, rank] : job.ranks) {
    const auto names = job.transports_of(rank);
    for (size_t i = 0; i < names.size(); ++i) {
      const PeerTotal& to = rank.metadata->traffic[i];
      if (to.sent == 0 || to.peer < 0 || to.peer >= job.size) continue;
      const auto [transport, is_new] = numbers.try_emplace(names[i], traffic.transports.size());
      if (is_new) traffic.transports.push_back(names[i]);
      pairs.push_back({number, to.peer, to.sent, to.sent_bytes, transport->second});
    }
  }
  for (const auto& [number, rank] : job.ranks) {
    for (const AccessTotal& to : rank.metadata->profile.accesses) {
      if (to.target >= 0 && to.target < job.size)
        traffic.one_sided.push_back({number, to.target, to.calls, to.bytes, 0});
    }
  }
  traffic.pairs_left_out = keep_heaviest(pairs) + keep_heaviest(traffic.one_sided);
  return traffic;
}

// In the order in which they were first begun.
std::vector<report::Phase> phases_of(const Job& job) {
  constexpr size_t kMostPhases = 256;
  std::vector<report::Phase> phases;
  std::map<std::string_view, size_t> places;
  for (const auto& [number, rank] : job.ranks) {
    for (const PhaseTotal& phase : rank.metadata->profile.phases) {
      const size_t place = places.try_emplace(phase.name, phases.size()).first->second;
      if (place == kMostPhases) continue;
      if (place == phases.size()) phases.push_back({phase.name});
      phases[place].seconds += to_seconds(phase.ns);
      phases[place].mpi_seconds += to_seconds(phase.mpi_ns);
    }
  }
  return phases;
}

// The longest first.
std::vector<report::File> files_of(const Job& job) {
  std::map<std::string_view, report::File> by_name;
  for (const auto& [number, rank] : job.ranks) {
    for (const FileTotal& more : rank.metadata->profile.files) {
      report::File& file = by_name[more.name];
      file = {more.name,
              file.ranks + 1,
              file.accesses + more.accesses,
              file.collective_accesses + more.collective_accesses,
              file.bytes_read + more.bytes_read,
              file.bytes_written + more.bytes_written,
              file.seconds + to_seconds(more.ns),
              std::max(file.longest_seconds, to_seconds(more.ns))};
    }
  }
  std::vector<report::File> files;
  files.reserve(by_name.size());
  for (auto& entry : by_name) files.push_back(std::move(entry.second));
  sort_largest_first(files, &report::File::seconds);
  return files;
}

// Communicators of the same size that have come to the same choice are one entry.
std::vector<report::TunedCollective> collectives_of(const Job& job) {
  constexpr size_t kMostChoices = 200;
  std::map<std::tuple<std::string, int, uint64_t, std::string>, report::TunedCollective> merged;
  for (const auto& [number, rank] : job.ranks) {
    for (const CollectiveChoice& one : rank.metadata->collectives) {
      if (merged.size() == kMostChoices) break;
      merged.insert({{one.function, one.ranks, one.up_to, one.algorithm},
                     {one.function, one.ranks, one.up_to, one.algorithm, one.gain, one.source}});
    }
  }
  std::vector<report::TunedCollective> choices;
  choices.reserve(merged.size());
  for (const auto& entry : merged) choices.push_back(entry.second);
  return choices;
}

}  // namespace

void describe_origin(report::JobSummary& summary, const HostMetadata& host) {
  if (!host.origin) return;
  summary.uid = host.origin->uid;
  summary.user = host.origin->user;
  if (!host.origin->scheduler_job.empty()) summary.scheduler_job = host.origin->scheduler_job;
  summary.started = host.origin->started;
  summary.mode = host.origin->mode;
  summary.run = host.run;
}

report::Report summarise(const Job& job, const CallSites& sites, const std::optional<ExactWaits>& exact) {
  report::Report report{.job = job_summary_of(job),
                        .transport = {{job.transport.intra_node.text()}, {job.transport.inter_node.text()}},
                        .tuning = tuning_of(job),
                        .findings = findings_of(job),
                        .functions = functions_of(job),
                        .call_sites = call_sites_of(sites),
                        .phases = phases_of(job),
                        .files = files_of(job),
                        .message_sizes = message_sizes_of(job),
                        .ranks = ranks_of(job),
                        .traffic = traffic_of(job),
                        .collectives = collectives_of(job),
                        .timeline = sampled_timeline(job)};
  const std::optional<WaitTable> estimate = estimate_waits(job, sites);
  const WaitTable* const waits = exact ? &exact->table : estimate ? &*estimate : nullptr;
  if (waits != nullptr) report.waits = waits->longest(kMostCallSites);
  if (exact) report.critical_path = exact->critical_path;
  if (exact && estimate) report.estimated_wait_seconds = estimate->total();
  if (const std::optional<TimeBudget> budget = time_budget(job, waits)) {
    report.efficiency = efficiency_of(*budget);
    for (report::FindingEntry& advice : advise({job, sites, *budget, waits, report.files})) {
      if (job.suppresses({advice.id, advice.severity, advice.message, advice.evidence})) {
        ++report.suppressed[advice.id];
      } else {
        report.findings.push_back(std::move(advice));
      }
    }
  }
  for (const auto& finding : job.suppressed) ++report.suppressed[finding.first];
  report.files.resize(std::min(report.files.size(), kMostFiles));
  return report;
}

}  // namespace mpitune
