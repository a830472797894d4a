#include "tools/report/screen.h"

#include <cmath>
#include <set>

#include "tools/report/figures.h"
#include "tools/report/slowness.h"
#include "tools/report/trials.h"
#include "tools/report/wording.h"

namespace mpitune::report {
namespace {

// How many entries each list may have.
struct Room {
  size_t findings;
  size_t lines_a_text;
  size_t trials;
  size_t costs;
  size_t sizes;
  size_t details;  // of the critical path, the phases, the files and the collectives
};
constexpr std::array<Room, 9> kRooms = {{{8, 4, 8, 10, 8, 8},
                                         {6, 3, 6, 7, 6, 6},
                                         {5, 3, 5, 5, 5, 4},
                                         {4, 2, 4, 4, 4, 4},
                                         {3, 2, 3, 3, 3, 3},
                                         {3, 2, 2, 2, 2, 2},
                                         {2, 2, 2, 2, 1, 1},
                                         {2, 1, 2, 1, 1, 1},
                                         {2, 1, 2, 1, 1, 0}}};

std::string text_bar(double share) { return std::string(static_cast<size_t>(std::lround(20 * share)), '#'); }

void add_wrapped(Strings& lines, const std::string& indent, const std::string& text, size_t most_lines) {
  const Strings pieces = wrap(text, kScreenColumns - indent.size() - 2, most_lines);
  for (const std::string& piece : pieces)
    lines.push_back(fmt::format("{}{}{}", indent, &piece == pieces.data() ? "" : "  ", piece));
}

Strings outcome_lines(const Report& report, const Room& /*room*/) {
  Strings lines = {fmt::format("{}: {}{}", clip(report.job.program, 50), report.job.outcome,
                               report.job.seconds > 0 ? " after " + format_seconds(report.job.seconds) : "")};
  if (const std::string job = describe_job(report); !job.empty()) lines.push_back("  " + job);
  if (const Strings exits = describe_exits(report); !exits.empty()) add_wrapped(lines, "  ", join(exits, "; "), 2);
  return lines;
}

Strings efficiency_lines(const Report& report, const Room& /*room*/) {
  Strings parts;
  for (const EfficiencyFigure& figure : efficiency_figures(report))
    parts.push_back(figure.name + " " + percent_text(figure.share));
  if (parts.empty()) return {};
  Strings lines = {fmt::format("P{} = {} x {}", parts[0].substr(1), parts[1], parts[2])};
  if (parts.size() > 3) lines.push_back(fmt::format("  communication = {} x {}", parts[3], parts[4]));
  return lines;
}

Strings wait_lines(const Report& report, const Room& room) { return table_lines(waits_table(report), room.costs); }

template <Table (*make)(const Report&)>
Strings detail_lines(const Report& report, const Room& room) {
  return table_lines(make(report), room.details);
}

Strings finding_lines(const Report& report, const Room& room) {
  const std::string suppressed = report.suppressed.empty() ? "" : "; " + describe_suppressed(report);
  if (report.findings.empty()) return {"No findings" + suppressed};
  Strings lines = {heading("Findings", room.findings, report.findings.size()) + suppressed};
  Strings others;
  std::set<std::string_view> seen;
  for (size_t number = 0; const FindingEntry& finding : report.findings) {
    if (++number > room.findings) {
      if (seen.insert(finding.id).second) others.push_back(finding.id);
      continue;
    }
    add_wrapped(lines, "  ", fmt::format("{}[{}]: {}", name_of(finding.severity), finding.id, finding.message),
                room.lines_a_text);
    if (!finding.remedy.empty()) add_wrapped(lines, "    ", "remedy: " + finding.remedy, room.lines_a_text);
  }
  if (!others.empty()) lines.push_back("  --html shows the others: " + join_some(others));
  return lines;
}

Strings transport_lines(const Report& report, const Room& room) {
  Strings lines = {"Transport"};
  const auto add = [&](std::string_view label, const std::string& text) {
    if (text.empty()) return;
    for (const auto& piece : wrap(text, kScreenColumns - 17, std::min<size_t>(room.lines_a_text, 2))) {
      lines.push_back(fmt::format("  {:15}{}", std::exchange(label, ""), piece));
    }
  };
  add("within a host", report.transport.intra_node.text);
  add("between hosts", report.transport.inter_node.text);
  add("tuning", describe_tuning(report));
  add("settings", join(describe_settings(report), " "));
  return lines.size() > 1 ? lines : Strings();
}

// The chosen rows always stay.
std::vector<const TrialRow*> trials_to_show(const TrialTable& table, size_t most) {
  size_t others = most - std::min<size_t>(most, std::ranges::count_if(table.rows, &TrialRow::is_chosen));
  std::vector<const TrialRow*> shown;
  for (const TrialRow& row : table.rows) {
    if (!row.is_chosen() && others == 0) continue;
    if (!row.is_chosen()) --others;
    shown.push_back(&row);
  }
  return shown;
}

std::string remark_on(const TrialRow& row, const TrialTable& table) {
  if (!row.step.empty() || row.same_transport_as.empty()) return row.step;
  const bool is_winners = any(table.rows, [&](const TrialRow& other) {
    return other.name == row.same_transport_as && other.messages.kind == TrialResult::Kind::kChosen;
  });
  return is_winners ? "same transport as chosen" : fmt::format("same transport as \"{}\"", row.same_transport_as);
}

Strings trial_lines(const Report& report, const Room& room) {
  const TrialTable table = tabulate_trials(report);
  if (table.rows.empty()) return {};
  std::vector<Strings> rows = {{heading("Trials", room.trials, table.rows.size()), "messages", "one-sided", "latency",
                                "bandwidth", table.has_init_times ? "MPI_Init" : "", ""}};
  for (const TrialRow* row : trials_to_show(table, room.trials)) {
    rows.push_back({clip(row->name, 36), clip(row->messages.word, 10), clip(row->one_sided.word, 10),
                    measure_text(row->latency_us, "us"), measure_text(row->bandwidth_gbs, "GB/s"),
                    measure_text(row->init_ms, "ms"), remark_on(*row, table)});
  }
  Strings lines = align(rows, "<<<>>><");
  if (!table.reason.empty()) add_wrapped(lines, "  ", "Chosen because " + table.reason + ".", room.lines_a_text);
  if (!table.footnote.empty() && room.lines_a_text > 1) lines.push_back("  " + table.footnote);
  return lines;
}

// If both do not fit, a file and line say more than the caller's name, and a module says less.
std::string short_place(const CallSite& site, size_t columns) {
  if (site.caller.empty()) return clip_start(site.place, columns);
  std::string both = describe_place(site.place, site.caller);
  if (!site.place.empty() && columns_of(both) <= columns) return both;
  return clip_start(contains(site.place, ":") ? site.place : site.caller, columns);
}

Strings cost_lines(const Report& report, std::string_view title, const std::vector<CallSite>& costs, size_t most) {
  if (costs.empty()) return {};
  const bool has_places = &costs == &report.call_sites;
  const double whole = mpi_seconds(report);
  std::vector<Strings> rows = {{heading(title, most, costs.size()), "time", "share", "calls", "bytes", ""}};
  for (const CallSite& cost : std::span(costs).first(std::min(most, costs.size()))) {
    const double share = share_of(cost.seconds, whole);
    rows.push_back({clip(cost.function, 28), format_seconds(cost.seconds), percent_text(share), count_text(cost.calls),
                    bytes_text(cost.bytes), has_places ? "" : text_bar(share)});
  }
  Strings lines = align(rows, "<>>>><");
  if (!has_places) return lines;
  const size_t used = std::min(columns_of(lines[0]) + 2, kScreenColumns - 10);
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string place = i == 0 ? "place" : short_place(costs[i - 1], kScreenColumns - used);
    lines[i] += std::string(used - std::min(used, columns_of(lines[i])), ' ') + place;
  }
  return lines;
}

Strings function_lines(const Report& report, const Room& room) {
  return cost_lines(report, "Time in MPI", functions_by_time(report), room.costs);
}

Strings call_site_lines(const Report& report, const Room& room) {
  return cost_lines(report, "Call sites", report.call_sites, room.costs);
}

Strings size_lines(const Report& report, const Room& room) {
  if (report.message_sizes.empty()) return {};
  const uint64_t whole = message_count(report.message_sizes);
  std::vector<Strings> rows = {{"Message sizes", "messages", "share", ""}};
  for (const SizeClass& size : coarsen(report.message_sizes, room.sizes)) {
    const double share = share_of(size.messages, whole);
    rows.push_back({size_label(size), count_text(size.messages), percent_text(share), text_bar(share)});
  }
  return align(rows, "<>><");
}

Strings balance_lines(const Report& report, const Room& /*room*/) {
  const auto balance = balance_of(report);
  if (!balance) return {};
  const std::string in_mpi =
      percent_text(balance->mpi_share) + " of the time between MPI_Init and MPI_Finalize is spent in MPI";
  if (report.ranks.size() == 1) return {in_mpi};
  const auto line = [](std::string_view label, const RankTime& rank) {
    return fmt::format("  {:13}{} outside MPI, {} in MPI: {}{}{}", label, format_seconds(rank.seconds_outside_mpi()),
                       format_seconds(rank.mpi_seconds), describe_rank(rank),
                       rank.threads && !rank.cpus.empty() ? ", CPUs " + clip(rank.cpus, 12) : "",
                       rank.threads ? ", threads: " + describe_threads(rank) : "");
  };
  const std::string imbalance =
      report.efficiency ? "" : fmt::format("Imbalance {}; ", percent_text(balance->imbalance));
  return {imbalance + in_mpi, line("busiest", balance->busiest), line("least busy", balance->least_busy)};
}

}  // namespace

std::string format_screen(const Report& report) {
  Strings lines;
  for (const Room& room : kRooms) {
    lines.clear();
    for (const auto section :
         {outcome_lines, efficiency_lines, finding_lines, wait_lines, detail_lines<critical_path_table>,
          detail_lines<phases_table>, transport_lines, trial_lines, detail_lines<collectives_table>, function_lines,
          call_site_lines, detail_lines<files_table>, size_lines, balance_lines}) {
      const Strings more = section(report, room);
      if (!lines.empty() && !more.empty()) lines.emplace_back();
      append(lines, more);
    }
    if (lines.size() <= kScreenLines) break;
  }
  std::string text;
  for (const std::string& line : lines) text += clip(line, kScreenColumns) + "\n";
  return text;
}

}  // namespace mpitune::report
