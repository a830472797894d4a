#include "tools/report/screen.h"

#include <cmath>

#include "tools/report/figures.h"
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
};
constexpr std::array<Room, 7> kRooms = {{{8, 4, 8, 10, 8},
                                         {6, 3, 6, 7, 6},
                                         {5, 3, 5, 5, 5},
                                         {4, 2, 4, 4, 4},
                                         {3, 2, 3, 3, 3},
                                         {2, 2, 2, 2, 2},
                                         {2, 1, 2, 1, 1}}};

// `alignment` has < or > for each column. The first row is the heading, and the others are indented below it.
Strings align(std::vector<Strings> rows, std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (Strings& row : rows) {
    if (&row != rows.data()) row[0].insert(0, "  ");
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(row[i]));
  }
  Strings lines;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - columns_of(row[i]), ' ');
      line += (alignment[i] == '<' ? row[i] + gap : gap + row[i]) + "  ";
    }
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return lines;
}

std::string heading(std::string_view title, size_t shown, size_t all) {
  return shown >= all ? std::string(title) : fmt::format("{} ({} of {})", title, shown, all);
}

std::string text_bar(double share) { return std::string(static_cast<size_t>(std::lround(20 * share)), '#'); }

void add_wrapped(Strings& lines, const std::string& indent, const std::string& text, size_t most_lines) {
  const Strings pieces = wrap(text, kScreenColumns - indent.size() - 2, most_lines);
  for (const std::string& piece : pieces)
    lines.push_back(fmt::format("{}{}{}", indent, &piece == pieces.data() ? "" : "  ", piece));
}

Strings outcome_lines(const Summary& summary, const Room& /*room*/) {
  Strings lines = {fmt::format("{}: {}{}", clip(summary.program, 50), summary.outcome,
                               summary.seconds > 0 ? " after " + format_seconds(summary.seconds) : "")};
  if (const std::string job = describe_job(summary); !job.empty()) lines.push_back("  " + job);
  if (const Strings fates = describe_fates(summary); !fates.empty()) add_wrapped(lines, "  ", join(fates, "; "), 2);
  return lines;
}

Strings finding_lines(const Summary& summary, const Room& room) {
  if (summary.findings.empty()) return {"No findings"};
  Strings lines = {heading("Findings", room.findings, summary.findings.size())};
  Strings others;
  for (size_t number = 0; const Finding& finding : summary.findings) {
    if (++number > room.findings) {
      add_once(others, finding.id);
      continue;
    }
    add_wrapped(lines, "  ", fmt::format("{}[{}]: {}", name_of(finding.severity), finding.id, finding.message),
                room.lines_a_text);
    if (!finding.remedy.empty()) add_wrapped(lines, "    ", "remedy: " + finding.remedy, room.lines_a_text);
  }
  if (!others.empty()) lines.push_back("  --html has the others: " + join_some(others));
  return lines;
}

Strings transport_lines(const Summary& summary, const Room& room) {
  Strings lines = {"Transport"};
  const auto add = [&](std::string_view label, const std::string& text) {
    if (text.empty()) return;
    for (const auto& piece : wrap(text, kScreenColumns - 17, std::min<size_t>(room.lines_a_text, 2))) {
      lines.push_back(fmt::format("  {:15}{}", std::exchange(label, ""), piece));
    }
  };
  add("within a host", summary.intra_node);
  add("between hosts", summary.inter_node);
  add("tuning", describe_tuning(summary));
  add("settings", join(summary.settings, " "));
  return lines.size() > 1 ? lines : Strings();
}

Strings trial_lines(const Summary& summary, const Room& room) {
  if (summary.trials.empty()) return {};
  const Trial* chosen = chosen_trial(summary);
  std::vector<const Trial*> shown;
  for (const Trial& trial : summary.trials) {
    if (shown.size() < room.trials) shown.push_back(&trial);
  }
  if (chosen != nullptr && !has(shown, chosen)) shown.back() = chosen;
  std::vector<Strings> rows = {
      {heading("Trials", room.trials, summary.trials.size()), "latency", "bandwidth", "init", "outcome"}};
  for (const Trial* trial : shown) {
    rows.push_back({clip(trial->name, 36), measure_text(trial->latency_us, "us"),
                    measure_text(trial->bandwidth_gbs, "GB/s"), measure_text(trial->init_ms, "ms"),
                    trial == chosen ? "ok, chosen" : describe_outcome(*trial)});
  }
  return align(rows, "<>>><");
}

// If both do not fit, a file and line say more than the caller's name, and an address says less.
std::string short_place(const Cost& site, size_t columns) {
  if (site.caller.empty()) return clip_start(site.place, columns);
  std::string both = site.place + " in " + site.caller;
  if (!site.place.empty() && columns_of(both) <= columns) return both;
  return clip_start(site.place.empty() || contains(site.place, "+0x") ? site.caller : site.place, columns);
}

Strings cost_lines(const Summary& summary, std::string_view title, const std::vector<Cost>& costs, size_t most) {
  if (costs.empty()) return {};
  const double whole = mpi_seconds(summary);
  std::vector<Strings> rows = {{heading(title, most, costs.size()), "time", "share", "calls", "bytes", ""}};
  for (const Cost& cost : std::span(costs).first(std::min(most, costs.size()))) {
    const double share = share_of(cost.seconds, whole);
    rows.push_back({clip(cost.function, 28), format_seconds(cost.seconds), percent_text(share), count_text(cost.calls),
                    bytes_text(cost.bytes), &costs == &summary.functions ? text_bar(share) : ""});
  }
  Strings lines = align(rows, "<>>>><");
  if (&costs == &summary.functions) return lines;
  const size_t used = std::min(columns_of(lines[0]) + 2, kScreenColumns - 10);
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string place = i == 0 ? "place" : short_place(costs[i - 1], kScreenColumns - used);
    lines[i] += std::string(used - std::min(used, columns_of(lines[i])), ' ') + place;
  }
  return lines;
}

Strings function_lines(const Summary& summary, const Room& room) {
  return cost_lines(summary, "Time in MPI", summary.functions, room.costs);
}

Strings call_site_lines(const Summary& summary, const Room& room) {
  return cost_lines(summary, "Call sites", summary.call_sites, room.costs);
}

Strings size_lines(const Summary& summary, const Room& room) {
  if (summary.sizes.empty()) return {};
  const double whole = message_count(summary.sizes);
  std::vector<Strings> rows = {{"Message sizes", "messages", "share", ""}};
  for (const SizeClass& size : coarsen(summary.sizes, room.sizes)) {
    const double share = share_of(size.messages, whole);
    rows.push_back({size_label(size), count_text(size.messages), percent_text(share), text_bar(share)});
  }
  return align(rows, "<>><");
}

Strings balance_lines(const Summary& summary, const Room& /*room*/) {
  const auto balance = balance_of(summary);
  if (!balance) return {};
  const std::string in_mpi = percent_text(balance->mpi_share) + " of the time between init and finalize is in MPI";
  if (summary.ranks.size() == 1) return {in_mpi};
  const auto line = [](std::string_view label, const RankTime& rank) {
    return fmt::format("  {:13}{} outside MPI, {} in it: {}", label, format_seconds(rank.own_seconds()),
                       format_seconds(rank.mpi_seconds), describe_rank(rank));
  };
  return {fmt::format("Imbalance {}; {}", percent_text(balance->imbalance), in_mpi), line("busiest", balance->busiest),
          line("least busy", balance->idlest)};
}

}  // namespace

std::string format_screen(const Summary& summary) {
  Strings lines;
  for (const Room& room : kRooms) {
    lines.clear();
    for (const auto section : {outcome_lines, finding_lines, transport_lines, trial_lines, function_lines,
                               call_site_lines, size_lines, balance_lines}) {
      const Strings more = section(summary, room);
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
