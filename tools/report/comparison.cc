#include "tools/report/comparison.h"

#include <cmath>
#include <map>

#include "common/containers.h"
#include "tools/report/figures.h"
#include "tools/report/page.h"
#include "tools/report/screen.h"
#include "tools/report/slowness.h"
#include "tools/report/wording.h"

namespace mpitune::report {
namespace {

using ReportPair = std::array<const Report*, 2>;

std::string change_in_seconds(double before, double after) {
  if (before == after) return "";
  const std::string change = (after > before ? "+" : "-") + format_seconds(std::abs(after - before));
  return before > 0 && after > 0 ? fmt::format("{} ({:+.0f}%)", change, 100 * (after / before - 1)) : change;
}

std::string finding_ids(const Report& report) {
  Strings ids;
  for (const FindingEntry& finding : report.findings) {
    if (ids.size() < 8) add_once(ids, finding.id);
  }
  return join(ids, ", ");
}

Table compare_jobs(const ReportPair& reports) {
  Table table{"jobs", "Jobs", "", "<<<", {"", "A", "B"}};
  const auto add = [&](const char* label, auto describe) {
    const Strings row = {label, describe(*reports[0]), describe(*reports[1])};
    if (!row[1].empty() || !row[2].empty())
      table.rows.push_back({label, row[1], row[1] == row[2] ? "the same" : row[2]});
  };
  add("program", [](const Report& one) { return one.job.program; });
  add("outcome", [](const Report& one) { return one.job.outcome; });
  add("size", [](const Report& one) {
    return counted(one.job.ranks, "rank") + " on " + counted(one.job.hosts.size(), "host");
  });
  add("MPI", [](const Report& one) { return one.job.mpi; });
  add("within a host", [](const Report& one) { return one.transport.intra_node.text; });
  add("between hosts", [](const Report& one) { return one.transport.inter_node.text; });
  add("findings", finding_ids);
  return table;
}

Table compare_settings(const ReportPair& reports) {
  Table table{"settings",
              "Settings that differ",
              "The MPI's and mpitune's variables on the first rank, as the job ran with them.",
              "<<<",
              {"variable", "A", "B"}};
  std::map<std::string, std::array<std::string, 2>> values;
  for (size_t side = 0; side < reports.size(); ++side) {
    for (const Variables* variables : {&reports.at(side)->job.settings, &reports.at(side)->tuning.settings}) {
      for (const auto& [name, value] : *variables) values[name].at(side) = value;
    }
  }
  const auto shown = [](const std::string& value) { return value.empty() ? "(unset)" : value; };
  for (const auto& [name, both] : values) {
    if (both[0] != both[1]) table.rows.push_back({name, shown(both[0]), shown(both[1])});
  }
  return table;
}

Table compare_efficiencies(const ReportPair& reports) {
  const double before = reports[0]->job.seconds;
  const double after = reports[1]->job.seconds;
  Table table{"efficiency", "Time and efficiency", "", "<>>>", {"", "A", "B", "change"}};
  table.rows.push_back({"run time", format_seconds(before), format_seconds(after), change_in_seconds(before, after)});
  const auto first = efficiency_figures(*reports[0]);
  const auto second = efficiency_figures(*reports[1]);
  for (size_t i = 0; i < std::max(first.size(), second.size()); ++i) {
    const auto cell = [&](const auto& figures) { return i < figures.size() ? percent_text(figures[i].share) : ""; };
    const bool has_both = i < std::min(first.size(), second.size());
    table.rows.push_back(
        {(i < first.size() ? first : second)[i].name, cell(first), cell(second),
         has_both ? fmt::format("{:+d} points", std::lround(100 * (second[i].share - first[i].share))) : ""});
  }
  return table;
}

// For each rank, so that runs of different sizes can be compared.
Table compare_call_sites(const ReportPair& reports) {
  Table table{"call-sites",
              "Call sites",
              "The time for each rank, with the largest change first. A report has only its 50 costliest sites.",
              "<>>><",
              {"function", "A", "B", "change", "place"}};
  using Change = std::pair<std::array<std::string, 3>, std::array<double, 2>>;
  std::map<Change::first_type, Change::second_type> seconds;
  for (size_t side = 0; side < reports.size(); ++side) {
    for (const CallSite& site : reports.at(side)->call_sites)
      seconds[{site.function, site.place, site.caller}].at(side) +=
          site.seconds / std::max(reports.at(side)->job.ranks, 1);
  }
  std::vector<Change> changes(seconds.begin(), seconds.end());
  sort_largest_first(changes, [](const Change& one) { return std::abs(one.second[1] - one.second[0]); });
  const auto cell = [](double time) { return time > 0 ? format_seconds(time) : ""; };
  for (const auto& [site, both] : changes) {
    table.rows.push_back(
        {site[0], cell(both[0]), cell(both[1]), change_in_seconds(both[0], both[1]), describe_place(site[1], site[2])});
  }
  return table;
}

std::array<Table, 4> comparison_tables(const Report& first, const Report& second) {
  const ReportPair reports = {&first, &second};
  return {compare_efficiencies(reports), compare_jobs(reports), compare_settings(reports), compare_call_sites(reports)};
}

}  // namespace

std::string format_comparison_screen(const NamedReport& first, const NamedReport& second) {
  constexpr size_t kMostRows = 10;
  Strings lines = {"A: " + clip_start(harmless(first.name), 90), "B: " + clip_start(harmless(second.name), 90)};
  for (const Table& table : comparison_tables(first.report, second.report)) {
    if (!table.rows.empty()) lines.emplace_back();
    append(lines, table_lines(table, kMostRows));
  }
  std::string text;
  for (const std::string& line : lines) text += clip(line, kScreenColumns) + "\n";
  return text;
}

std::string format_comparison_page(const NamedReport& first, const NamedReport& second) {
  Markup body(R"(<header><h1>Two runs compared</h1><dl><div><dt>A<dd>{}</div><div><dt>B<dd>{}</div></dl></header>)",
              harmless(first.name), harmless(second.name));
  for (const Table& table : comparison_tables(first.report, second.report)) body += table_section(table);
  return whole_page(clip(first.report.job.program, 200) + ": two runs compared", body);
}

}  // namespace mpitune::report
