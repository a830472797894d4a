#include "tracing/analysis/job.h"

#include "common/error.h"
#include "common/files.h"
#include "tracing/analysis/parallel.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {
namespace {

Finding lost(const std::string& name, const std::string& what) {
  return {.id = "trace-incomplete",
          .severity = Severity::kNote,
          .message = fmt::format("{}: {}", name, what),
          .remedy = "nothing can bring those events back; the rest of the trace is sound",
          .subject = name};
}

std::string outcome_of(const Job& job) {
  const auto some = [&](Fate fate) {
    return any(job.ranks, [&](const auto& rank) { return rank.second.note->fate == fate; });
  };
  if (some(Fate::kHung)) return "hung";
  if (some(Fate::kAborted)) return "aborted";
  return some(Fate::kKilled) || some(Fate::kRunning) ? "killed" : "completed";
}

Transport transport_of(const Job& job) {
  Transport transport;
  for (const auto& rank : job.ranks) transport.fill_gaps_from(rank.second.note->transport);
  // Open MPI connects lazily, and a job that hung never told.
  for (const auto& rank : job.ranks)
    transport.fill_gaps_from(rank.second.note->trial_transport, " (inferred from its trial)");
  const bool shares_hosts = job.ranks.size() > job.hosts.size();
  transport.fill_gaps_from({shares_hosts ? "unknown" : "", job.hosts.size() > 1 ? "unknown" : ""});
  return transport;
}

// The journals of the run that the first sound one belongs to.
std::deque<Journal> read_journals(const std::string& folder, Findings& losses) {
  const Strings names = OutputFolder::journals_in(folder);
  std::vector<std::optional<Journal>> read(names.size());
  Strings problems(names.size());
  in_parallel(names.size(), [&](size_t i) {
    try {
      problems[i] = read[i].emplace(fmt::format("{}/journals/{}", folder, names[i])).damage();
    } catch (const std::exception& error) {
      problems[i] = error.what();
    }
  });
  const auto sound = std::find_if(read.begin(), read.end(), [](const auto& one) { return one && !one->lacks_host(); });
  const HostNote model = sound != read.end() ? (*sound)->host() : HostNote();
  std::deque<Journal> journals;
  for (size_t i = 0; i < names.size(); ++i) {
    if (read[i] && read[i]->lacks_host()) read[i]->borrow_host(model);
    if (read[i] && read[i]->host().run != model.run) {
      problems[i] = "it is of another run";
    } else if (read[i]) {
      journals.push_back(std::move(*read[i]));
    }
    if (!problems[i].empty()) losses.push_back(lost(names[i], problems[i]));
  }
  return journals;
}

}  // namespace

Job::Job(const std::string& folder) {
  Findings losses;
  journals = read_journals(folder, losses);
  for (const auto& journal : journals) {
    for (const auto& [number, note] : journal.ranks()) {
      if (note.fate == Fate::kWithdrawn) continue;
      ranks[number] = {&journal, &note};
      size = std::max(size, note.ranks);
    }
  }
  if (ranks.empty())
    throw Error(losses.empty() ? fmt::format("{}/journals has no journal", folder) : losses[0].message);
  std::map<std::string, size_t> host_numbers;
  std::multimap<int64_t, const Finding*> by_time;
  for (auto& [number, rank] : ranks) {
    const HostNote& host = rank.journal->host();
    rank.host = host_numbers.emplace(host.name, hosts.size()).first->second;
    if (rank.host == hosts.size()) hosts.push_back(host.name);
    for (const auto& timed : rank.note->findings) {
      by_time.emplace(static_cast<int64_t>(timed.time) + host.wall_offset_ns, &timed.finding);
      moments.emplace(number, timed);
    }
  }
  for (const auto& entry : by_time) merge_finding(findings, *entry.second);
  for (const auto& loss : losses) add_finding(loss);
  transport = transport_of(*this);
  outcome = outcome_of(*this);
}

void Job::add_finding(const Finding& finding) {
  merge_finding(findings, finding);
  auto rank = finding.ranks.empty() ? ranks.end() : ranks.find(finding.ranks[0]);
  if (rank == ranks.end()) rank = ranks.begin();
  moments.emplace(rank->first, TimedFinding{rank->second.note->last_seen, finding});
}

std::vector<const std::string*> Job::transports_of(const Rank& rank) const {
  static const std::string unknown = "unknown";
  static const std::string self = "self";
  const RankNote& note = *rank.note;
  std::map<int, const std::string*> told;
  for (const auto& peer : note.traffic) told[peer.peer] = nullptr;
  for (const auto& [name, peers] : note.peer_transports) {
    for (const int peer : ranks_in(peers, size)) {
      if (const auto talked = told.find(peer); talked != told.end()) talked->second = &name;
    }
  }
  std::vector<const std::string*> names;
  for (const auto& traffic : note.traffic) {
    const auto peer = ranks.find(traffic.peer);
    const auto kind =
        peer != ranks.end() && peer->second.host == rank.host ? &Transport::intra_node : &Transport::inter_node;
    const std::string* name = told[traffic.peer];
    if (name == nullptr && traffic.peer == note.rank) name = &self;
    if (name == nullptr) name = !(note.transport.*kind).empty() ? &(note.transport.*kind) : &(transport.*kind);
    names.push_back(name->empty() ? &unknown : name);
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
