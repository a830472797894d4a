#include "tracing/analysis/job.h"

#include "common/files.h"
#include "common/json.h"

namespace mpitune {
namespace {

constexpr int kReportFormat = 1;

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

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

Job::Job(const std::string& folder) {
  Findings losses;
  for (const auto& name : list_folder(folder + "/journals")) {
    if (!name.ends_with(".journal")) continue;
    try {
      Journal journal(fmt::format("{}/journals/{}", folder, name));
      if (!journals.empty() && journal.host().run != journals[0].host().run) throw Error("it is of another run");
      if (!journal.damage().empty()) losses.push_back(lost(name, journal.damage()));
      journals.push_back(std::move(journal));
    } catch (const std::exception& error) {
      losses.push_back(lost(name, error.what()));
    }
  }
  std::multimap<int64_t, const Finding*> by_time;
  for (const auto& journal : journals) {
    for (const auto& [number, note] : journal.ranks()) {
      if (note.fate == Fate::kWithdrawn) continue;
      ranks[number] = {&journal, &note};
      size = std::max(size, note.ranks);
      for (const auto& [time, finding] : note.findings) {
        by_time.emplace(static_cast<int64_t>(time) + journal.host().wall_offset_ns, &finding);
      }
    }
  }
  if (ranks.empty())
    throw Error(losses.empty() ? fmt::format("{}/journals has no journal", folder) : losses[0].message);
  for (const auto& rank : ranks) add_once(hosts, rank.second.journal->host().name);
  for (const auto& entry : by_time) merge_finding(findings, *entry.second);
  append(findings, losses);
  transport = transport_of(*this);
  outcome = outcome_of(*this);
}

std::string format_report(const Job& job) {
  const RankNote& first = *job.ranks.begin()->second.note;
  Json tuning = {{"source", "skipped"}, {"trials", Json::array()}};
  if (!first.tuning.empty()) tuning = parse_json(first.tuning);
  tuning["settings"] = first.settings;
  std::vector<int> recorded;
  std::map<std::string, Total> totals;
  for (const auto& [number, rank] : job.ranks) {
    recorded.push_back(number);
    if (rank.note->settings != first.settings) tuning["settings_by_rank"][std::to_string(number)] = rank.note->settings;
    for (const auto& [function, total] : rank.note->totals) {
      totals[function].calls += total.calls;
      totals[function].ns += total.ns;
    }
  }
  Json functions = Json::object();
  for (const auto& [name, total] : totals)
    functions[name] = {{"calls", total.calls}, {"seconds", static_cast<double>(total.ns) / 1e9}};
  Json findings = job.findings;
  for (auto& finding : findings) finding.erase("subject");
  const Json report = {{"format", kReportFormat},
                       {"job",
                        {{"program", first.program},
                         {"ranks", job.size},
                         {"recorded_ranks", format_ranges(recorded)},
                         {"hosts", job.hosts},
                         {"mpi", first.mpi},
                         {"outcome", job.outcome}}},
                       {"transport",
                        {{"intra_node", text_or_null(job.transport.intra_node)},
                         {"inter_node", text_or_null(job.transport.inter_node)}}},
                       {"tuning", tuning},
                       {"findings", findings},
                       {"functions", functions}};
  return dump(report, 2) + "\n";
}

}  // namespace mpitune
