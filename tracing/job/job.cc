#include "tracing/job/job.h"

#include <set>

#include "common/compress.h"
#include "common/error.h"
#include "common/files.h"
#include "tracing/job/parallel.h"
#include "tracing/journal/checkpoint.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {
namespace {

Finding lost(const std::string& name, const std::string& what) {
  return {.id = "trace-incomplete",
          .severity = Severity::kNote,
          .message = fmt::format("{}: {}", name, what),
          .remedy = "those events cannot be recovered; the rest of the trace is valid",
          .subject = name};
}

// A launcher that ends a job for a death leaves the other ranks no time to finalize.
bool has_survived_its_deaths(const Job& job) {
  constexpr int64_t kTimeToEndAJobNs = 100'000'000;
  std::map<ExitState, int64_t> latest;
  for (const auto& [number, rank] : job.ranks) {
    int64_t& time = latest[rank.metadata->exit_state];
    time = std::max(time, static_cast<int64_t>(rank.metadata->last_seen) + rank.journal->host().wall_offset_ns);
  }
  return latest[ExitState::kFinalized] > latest[ExitState::kKilled] + kTimeToEndAJobNs;
}

std::string outcome_of(const Job& job) {
  const auto some = [&](ExitState exit_state) {
    return any(job.ranks, [&](const auto& rank) { return rank.second.metadata->exit_state == exit_state; });
  };
  if (some(ExitState::kHung)) return "hung";
  if (some(ExitState::kAborted)) return "aborted";
  if (some(ExitState::kRunning)) return "killed";
  return some(ExitState::kKilled) && !has_survived_its_deaths(job) ? "killed" : "completed";
}

Transport transport_of(const Job& job) {
  Transport transport;
  for (const auto& rank : job.ranks) transport.fill_gaps_from(rank.second.metadata->transport);
  // Open MPI connects lazily, and a job that hung never recorded its transport.
  for (const auto& rank : job.ranks) transport.fill_gaps_from_trial(rank.second.metadata->trial_transport);
  const bool shares_hosts = job.ranks.size() > job.hosts.size();
  const TransportPath unknown = TransportPath::through({"unknown"});
  transport.fill_gaps_from(
      {shares_hosts ? unknown : TransportPath(), job.hosts.size() > 1 ? unknown : TransportPath()});
  return transport;
}

// As merge_finding for each in turn, which would be quadratic where every rank raises the same finding.
Findings merge_all(const std::multimap<int64_t, const Finding*>& by_time) {
  struct Merged {
    size_t place;
    std::set<int> ranks;
    std::set<std::string_view> hosts;
  };
  Findings findings;
  std::map<std::pair<std::string_view, std::string_view>, Merged> merged;
  for (const auto& [time, finding] : by_time) {
    const auto [entry, is_new] = merged.try_emplace({finding->id, finding->subject}, Merged{findings.size()});
    if (is_new) findings.push_back(*finding);
    Merged& sum = entry->second;
    sum.ranks.insert(finding->ranks.begin(), finding->ranks.end());
    for (const std::string& host : finding->hosts) {
      if (sum.hosts.insert(host).second && !is_new) findings[sum.place].hosts.push_back(host);
    }
  }
  for (const auto& [key, sum] : merged) {
    std::vector<int>& ranks = findings[sum.place].ranks;
    if (sum.ranks.size() > ranks.size()) ranks.assign(sum.ranks.begin(), sum.ranks.end());
  }
  return findings;
}

// Sets the transport of those `peers` that lie in `ranges`. The ranges may span the whole job, so they are not
// expanded.
void assign_transport(std::map<int, const std::string*>& peers, const std::string& ranges, const std::string& name) {
  for (const std::string& range : split(ranges)) {
    const size_t dash = range.find('-');
    const auto first = parse_integer(range.substr(0, dash));
    const auto last = dash == std::string::npos ? first : parse_integer(range.substr(dash + 1));
    if (!first || !last || *first > INT32_MAX) continue;
    for (auto peer = peers.lower_bound(static_cast<int>(*first)); peer != peers.end() && peer->first <= *last; ++peer)
      peer->second = &name;
  }
}

// Those of the folder, and those that only its checkpoint has, which are unpacked into `scratch`.
Strings journal_files(const std::string& folder, std::optional<TemporaryFolder>& scratch, Findings& losses) {
  const Strings names = OutputFolder::journals_in(folder);
  Strings paths;
  for (const auto& name : names) paths.push_back(fmt::format("{}/journals/{}", folder, name));
  try {
    const auto checkpoint = read_file(checkpoint_path(folder), size_t{4} << 30U);
    for (const auto& [name, packed] : checkpoint ? unpack_checkpoint(*checkpoint) : PackedJournals()) {
      if (std::binary_search(names.begin(), names.end(), name)) continue;
      if (!scratch) scratch.emplace(folder);
      replace_file(scratch->path() + "/" + name, decompressed(packed));
      paths.push_back(scratch->path() + "/" + name);
    }
  } catch (const Error& error) {
    losses.push_back(lost("checkpoint", error.what()));
  }
  return paths;
}

// Keeps the journals that belong to the same run as the first undamaged one.
std::deque<Journal> read_journals(const Strings& paths, Findings& losses) {
  std::vector<std::optional<Journal>> read(paths.size());
  Strings problems(paths.size());
  in_parallel(paths.size(), [&](size_t i) {
    try {
      problems[i] = read[i].emplace(paths[i]).damage();
    } catch (const std::exception& error) {
      problems[i] = error.what();
    }
  });
  const auto sound = std::find_if(read.begin(), read.end(), [](const auto& one) { return one && !one->lacks_host(); });
  const HostMetadata model = sound != read.end() ? (*sound)->host() : HostMetadata();
  std::deque<Journal> journals;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (read[i] && read[i]->lacks_host()) read[i]->borrow_host(model);
    if (read[i] && read[i]->host().run != model.run) {
      problems[i] = "it belongs to another run";
    } else if (read[i]) {
      journals.push_back(std::move(*read[i]));
    }
    if (!problems[i].empty()) losses.push_back(lost(base_name(paths[i]), problems[i]));
  }
  return journals;
}

}  // namespace

Job::Job(const std::string& folder) {
  Findings losses;
  journals = read_journals(journal_files(folder, unpacked, losses), losses);
  for (const auto& journal : journals) {
    for (const auto& [number, metadata] : journal.ranks()) {
      if (metadata.exit_state == ExitState::kWithdrawn) continue;
      ranks[number] = {&journal, &metadata};
      size = std::max(size, metadata.ranks);
    }
  }
  if (ranks.empty() && losses.empty() && any(journals, [](const auto& journal) { return !journal.ranks().empty(); }))
    throw AllRanksWithdrew(fmt::format("mpitune recorded nothing of the job in {}", folder));
  if (ranks.empty())
    throw Error(losses.empty() ? fmt::format("{}/journals has no journal", folder) : losses[0].message);
  std::map<std::string, size_t> host_numbers;
  std::multimap<int64_t, const Finding*> by_time;
  for (auto& [number, rank] : ranks) {
    const HostMetadata& host = rank.journal->host();
    rank.host = host_numbers.emplace(host.name, hosts.size()).first->second;
    if (rank.host == hosts.size()) hosts.push_back(host.name);
    for (const auto& timed : rank.metadata->findings) {
      if (is_suppressed(timed.finding, host.suppressions)) {
        suppressed.emplace(timed.finding.id, timed.finding.subject);
        continue;
      }
      by_time.emplace(static_cast<int64_t>(timed.time) + host.wall_offset_ns, &timed.finding);
      moments.emplace(number, timed);
    }
  }
  findings = merge_all(by_time);
  for (const auto& loss : losses) add_finding(loss);
  transport = transport_of(*this);
  outcome = outcome_of(*this);
}

bool Job::suppresses(const Finding& finding) const { return is_suppressed(finding, first_host().suppressions); }

void Job::add_finding(const Finding& finding) {
  if (suppresses(finding)) return void(suppressed.emplace(finding.id, finding.subject));
  merge_finding(findings, finding);
  auto rank = finding.ranks.empty() ? ranks.end() : ranks.find(finding.ranks[0]);
  if (rank == ranks.end()) rank = ranks.begin();
  moments.emplace(rank->first, TimedFinding{rank->second.metadata->last_seen, finding});
}

Strings Job::transports_of(const Rank& rank) const {
  static const std::string self = "self";
  const RankMetadata& metadata = *rank.metadata;
  std::map<int, const std::string*> told;
  for (const auto& peer : metadata.traffic) told[peer.peer] = nullptr;
  for (const auto& [name, peers] : metadata.peer_transports) assign_transport(told, peers, name);
  Transport general = metadata.transport;
  general.fill_gaps_from(transport);
  const std::string within_host = general.intra_node.text();
  const std::string between_hosts = general.inter_node.text();
  Strings names;
  for (const auto& traffic : metadata.traffic) {
    const auto peer = ranks.find(traffic.peer);
    const std::string* name = told[traffic.peer];
    if (name == nullptr && traffic.peer == metadata.rank) name = &self;
    if (name == nullptr) name = peer != ranks.end() && peer->second.host == rank.host ? &within_host : &between_hosts;
    names.push_back(name->empty() ? "unknown" : *name);
  }
  return names;
}

std::vector<int> ranks_in(const std::string& ranges, int size) {
  try {
    std::vector<int> ranks = parse_ranges(ranges);
    if (all(ranks, [size](int rank) { return rank >= 0 && rank < size; })) return ranks;
  } catch (const Error&) {
    // The same as ranks that the job does not have.
  }
  return {};
}

}  // namespace mpitune
