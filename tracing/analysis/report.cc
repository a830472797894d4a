#include "tracing/analysis/report.h"

#include <cmath>

#include "common/json.h"

namespace mpitune {
namespace {

constexpr size_t kMostCallSites = 50;
constexpr size_t kMostPairs = size_t{1} << 20U;  // all those of 1,024 ranks

double to_seconds(uint64_t ns) { return static_cast<double>(ns) / 1e9; }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// An array with an item on each line.
std::string array_of(const Strings& items) {
  return items.empty() ? "[]" : "[\n    " + join(items, ",\n    ") + "\n  ]";
}

Json stored_tuning(const std::string& text) {
  constexpr int kDeepest = 16;  // printing JSON takes a stack frame for each level
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth < kDeepest; };
  Json tuning = Json::parse(text, is_shallow, false);
  return tuning.is_object() ? tuning : Json{{"source", "skipped"}, {"trials", Json::array()}};
}

Json tuning_of(const Job& job) {
  const RankNote& first = *job.ranks.begin()->second.note;
  Json tuning = stored_tuning(first.tuning);
  tuning["settings"] = first.settings;
  tuning.erase("settings_by_rank");
  for (const auto& [number, rank] : job.ranks) {
    if (rank.note->settings != first.settings) tuning["settings_by_rank"][std::to_string(number)] = rank.note->settings;
  }
  return tuning;
}

// Each host's clock serves only for its own ranks, since the clocks may disagree.
double seconds_of(const Job& job) {
  std::vector<std::pair<uint64_t, uint64_t>> hosts(job.hosts.size(), {UINT64_MAX, 0});
  uint64_t longest = 0;
  for (const auto& [number, rank] : job.ranks) {
    if (rank.note->spans.empty()) continue;
    auto& [begin, end] = hosts[rank.host];
    begin = std::min(begin, rank.note->spans[0].begin);
    end = std::max({end, begin, rank.note->last_seen});
    longest = std::max(longest, end - begin);
  }
  return to_seconds(longest);
}

Json summary_of(const Job& job) {
  const RankNote& first = *job.ranks.begin()->second.note;
  std::vector<int> recorded;
  recorded.reserve(job.ranks.size());
  for (const auto& rank : job.ranks) recorded.push_back(rank.first);
  Json findings = job.findings;
  for (auto& finding : findings) finding.erase("subject");
  return {{"format", kReportFormat},
          {"job",
           {{"program", first.program},
            {"ranks", job.size},
            {"recorded_ranks", format_ranges(recorded)},
            {"hosts", job.hosts},
            {"mpi", first.mpi},
            {"outcome", job.outcome},
            {"seconds", seconds_of(job)}}},
          {"transport",
           {{"intra_node", text_or_null(job.transport.intra_node)},
            {"inter_node", text_or_null(job.transport.inter_node)}}},
          {"tuning", tuning_of(job)},
          {"findings", findings}};
}

Json json_of(const Total& total) {
  return {{"calls", total.calls}, {"seconds", to_seconds(total.ns)}, {"bytes", total.bytes}};
}

std::string functions_of(const Job& job) {
  std::map<std::string, Total> totals;
  for (const auto& rank : job.ranks) {
    for (const auto& [function, total] : rank.second.note->totals) totals[function] += total;
  }
  Strings lines;
  for (const auto& [name, total] : totals)
    lines.push_back(fmt::format("\n    {}: {}", encode(name), dump(json_of(total))));
  return "{" + join(lines) + "\n  }";
}

std::string call_sites_of(const SourcePlaces& places) {
  Strings lines;
  for (const auto& site : std::span(places.sites()).first(std::min(kMostCallSites, places.sites().size()))) {
    Json entry = json_of(site.total);
    entry.update({{"function", site.function}, {"place", site.frame.place()}, {"caller", site.frame.function}});
    lines.push_back(dump(entry));
  }
  return array_of(lines);
}

std::string message_sizes_of(const Job& job) {
  Strings lines;
  for (size_t bits = 0; bits < kSizeClasses; ++bits) {
    uint64_t messages = 0;
    for (const auto& [number, rank] : job.ranks)
      messages += bits < rank.note->sizes.size() ? rank.note->sizes[bits] : 0;
    const uint64_t up_to = bits == 0 ? 0 : UINT64_MAX >> (64 - bits);
    if (messages != 0) lines.push_back(dump({{"up_to", up_to}, {"messages", messages}}));
  }
  return array_of(lines);
}

// Between MPI_Init and MPI_Finalize: all the time, and that in MPI. Threads' calls may overlap, hence the limit.
std::pair<uint64_t, uint64_t> working_time(const RankNote& note) {
  if (note.spans.empty() || note.spans[0].end == 0) return {0, 0};
  uint64_t whole = note.last_seen - std::min(note.spans[0].end, note.last_seen);
  uint64_t in_mpi = 0;
  for (const auto& [function, total] : note.totals) {
    if (function == "MPI_Finalize") {
      whole -= std::min(total.ns, whole);
    } else {
      in_mpi += total.ns;
    }
  }
  if (note.totals.contains(note.spans[0].name)) in_mpi -= std::min(in_mpi, note.spans[0].end - note.spans[0].begin);
  return {whole, std::min(in_mpi, whole)};
}

std::string ranks_of(const Job& job) {
  Strings lines;
  for (const auto& [number, rank] : job.ranks) {
    const auto [whole, in_mpi] = working_time(*rank.note);
    lines.push_back(dump({{"rank", number},
                          {"host", job.hosts[rank.host]},
                          {"cpus", rank.note->cpus},
                          {"fate", rank.note->fate},
                          {"seconds", to_seconds(whole)},
                          {"mpi_seconds", to_seconds(in_mpi)}}));
  }
  return array_of(lines);
}

std::string traffic_of(const Job& job) {
  struct Pair {
    int from;
    const PeerTotal* to;
    size_t transport;
  };
  std::vector<Pair> pairs;
  Strings transports;
  std::map<std::string_view, size_t> numbers;
  for (const auto& [number, rank] : job.ranks) {
    const auto names = job.transports_of(rank);
    for (size_t i = 0; i < names.size(); ++i) {
      const PeerTotal& to = rank.note->traffic[i];
      if (to.sent == 0 || to.peer < 0 || to.peer >= job.size) continue;
      pairs.push_back({number, &to, numbers.emplace(*names[i], transports.size()).first->second});
      if (pairs.back().transport == transports.size()) transports.push_back(*names[i]);
    }
  }
  const size_t left_out = pairs.size() - std::min(pairs.size(), kMostPairs);
  if (left_out != 0) {
    std::stable_sort(pairs.begin(), pairs.end(),
                     [](const Pair& one, const Pair& other) { return one.to->sent_bytes > other.to->sent_bytes; });
    pairs.resize(kMostPairs);
  }
  std::string text;
  for (const auto& [from, to, transport] : pairs)
    text +=
        fmt::format("{}[{},{},{},{},{}]", text.empty() ? "" : ",", from, to->peer, to->sent, to->sent_bytes, transport);
  return fmt::format(R"({{"transports": {}, "pairs_left_out": {}, "pairs": [{}]}})", encode(transports), left_out,
                     text);
}

std::string timeline_of(const Overview& overview) {
  Strings lines;
  for (int row = 0; row < std::ssize(overview.rows()); ++row) {
    const auto [first, last] = overview.ranks_of(row);
    std::string line =
        first == last ? fmt::format(R"({{"ranks":"{}")", first) : fmt::format(R"({{"ranks":"{}-{}")", first, last);
    for (size_t activity = 0; activity < Overview::kActivities; ++activity) {
      line += fmt::format(R"(,"{}":[)", name_of(static_cast<Activity>(activity)));
      for (const double share : overview.rows()[row][activity])
        line += fmt::format("{},", std::round(share * 1000) / 1000);
      line.back() = ']';
    }
    lines.push_back(line + "}");
  }
  return fmt::format(R"({{"seconds": {}, "bins": {}, "rows": {}}})", overview.seconds(), Overview::kBins,
                     array_of(lines));
}

}  // namespace

// The summary is indented for people, and the tables that follow it are not.
std::string format_report(const Job& job, const SourcePlaces& places, const Overview* overview) {
  std::string text = dump(summary_of(job), 2);
  text.erase(text.rfind('\n'));
  const auto add = [&](const char* key, const std::string& value) {
    text += fmt::format(",\n  \"{}\": {}", key, value);
  };
  add("functions", functions_of(job));
  add("call_sites", call_sites_of(places));
  add("message_sizes", message_sizes_of(job));
  add("ranks", ranks_of(job));
  add("traffic", traffic_of(job));
  if (overview != nullptr) add("timeline", timeline_of(*overview));
  return text + "\n}\n";
}

}  // namespace mpitune
