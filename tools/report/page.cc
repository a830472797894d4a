#include "tools/report/page.h"

#include "tools/report/charts.h"
#include "tools/report/figures.h"
#include "tools/report/slowness.h"
#include "tools/report/style.h"
#include "tools/report/trials.h"
#include "tools/report/wording.h"

namespace mpitune::report {
namespace {

Markup tile(std::string_view label, const std::string& value) {
  return value.empty() ? Markup() : Markup("<div><dt>{}<dd>{}</div>", label, value);
}

Markup page_header(const Report& report) {
  Markup tiles = tile("run time", report.job.seconds > 0 ? format_seconds(report.job.seconds) : "");
  if (const auto balance = balance_of(report)) {
    tiles += tile("in MPI, after MPI_Init", percent_text(balance->mpi_share));
    if (!report.efficiency) tiles += tile("imbalance", percent_text(balance->imbalance));
  }
  tiles += tile("within a host", report.transport.intra_node.text);
  tiles += tile("between hosts", report.transport.inter_node.text);
  Markup exits;
  for (const std::string& line : describe_exits(report)) exits += Markup(R"(<p class="remark">{}</p>)", line);
  return Markup(R"(<header><h1>{} <span class="badge {}">{}</span></h1><p class="remark">{}</p>{}<dl>{}</dl></header>)",
                clip(report.job.program, 200), report.job.outcome == "completed" ? "good" : "error", report.job.outcome,
                describe_job(report), exits, tiles);
}

Markup efficiency_section(const Report& report) {
  std::vector<Markup> rows;
  for (const EfficiencyFigure& figure : efficiency_figures(report)) {
    rows.emplace_back(
        R"(<td class="name" style="padding-left:{}px">{}<td><b>{}</b><td>{}<td class="name"><small>{}</small>)",
        18 * figure.depth, figure.name, percent_text(figure.share),
        bar(figure.share, figure.share >= 0.8 ? "good" : "warning"), figure.lost_to);
  }
  return section("efficiency", "Efficiency",
                 "By the POP method. Each figure is the product of those indented below it, and 80% or more is good.",
                 data_table(Markup(R"(<th><th><th><th class="name">the rest is lost to)"), rows));
}

Markup finding_card(const FindingEntry& finding) {
  Strings where;
  if (!finding.ranks.empty()) where.push_back(name_ranks(finding.ranks));
  if (!finding.hosts.empty()) where.push_back(join_some(finding.hosts));
  Markup details;
  for (const std::string& line : finding.evidence) details += Markup("<li>{}", line);
  if (!details.empty()) details = Markup("<ul>{}</ul>", details);
  if (finding.evidence.size() > 4) details = Markup("<details><summary>Evidence</summary>{}</details>", details);
  if (!finding.remedy.empty()) details += Markup("<p>Remedy: <code>{}</code></p>", finding.remedy);
  return Markup(
      R"(<article class="{0}"><h3><span class="badge">{0}</span> {1} <small>{2}</small></h3><p>{3}</p>{4}</article>)",
      name_of(finding.severity), finding.id, join(where, " on "), finding.message, details);
}

Markup findings_section(const Report& report) {
  constexpr size_t kShownAtFirst = 4;
  Markup cards;
  Markup rest;
  for (size_t i = 0; i < report.findings.size(); ++i)
    (i < kShownAtFirst ? cards : rest) += finding_card(report.findings[i]);
  if (!rest.empty())
    cards += Markup("<details><summary>{} more</summary>{}</details>", report.findings.size() - kShownAtFirst, rest);
  if (!report.suppressed.empty()) cards += Markup(R"(<p class="remark">{}</p>)", describe_suppressed(report));
  return section("findings", "Findings", "", cards);
}

Markup result_cell(const TrialResult& result, const TrialRow& row) {
  using enum TrialResult::Kind;
  if (result.kind == kNotTested) return Markup(R"(<td class="name"><small>not tested</small>)");
  const std::string_view colour = result.kind == kChosen ? "good" : result.kind == kPassed ? "note" : "error";
  Markup cell(R"(<td class="name"><span class="badge {}">{}</span>)", colour, result.word);
  if (result.kind != kFailed) return cell;
  const std::string_view colon = row.step.empty() || row.detail.empty() ? "" : ": ";
  return Markup(R"({} <small title="{}">{}{}{}</small>)", cell, row.detail, row.step, colon, clip(row.detail, 60));
}

// `largest` has the largest of each figure, which fills its bar.
Markup trial_row(const TrialRow& row, const TrialRow& largest, bool has_init_times) {
  const auto figure = [&](double TrialRow::*measure, std::string_view unit) {
    if (row.*measure == 0) return Markup("<td><td>");
    return Markup("<td>{}<td>{}", measure_text(row.*measure, unit),
                  bar(share_of(row.*measure, largest.*measure), row.is_chosen() ? "good" : "mpi"));
  };
  const Markup speed =
      row.same_transport_as.empty()
          ? Markup("{}{}", figure(&TrialRow::latency_us, "µs"), figure(&TrialRow::bandwidth_gbs, "GB/s"))
          : Markup(R"(<td class="name" colspan="4"><small>same transport as "{}"</small>)",
                   clip(row.same_transport_as, 60));
  return Markup(R"(<td class="name">{}{}{}{}{})", row.name, result_cell(row.messages, row),
                result_cell(row.one_sided, row), speed, has_init_times ? figure(&TrialRow::init_ms, "ms") : Markup());
}

Markup trials_section(const Report& report) {
  const TrialTable table = tabulate_trials(report);
  TrialRow largest;
  for (const TrialRow& row : table.rows) {
    for (const auto measure : {&TrialRow::latency_us, &TrialRow::bandwidth_gbs, &TrialRow::init_ms})
      largest.*measure = std::max(largest.*measure, row.*measure);
  }
  std::vector<Markup> rows;
  rows.reserve(table.rows.size());
  for (const TrialRow& row : table.rows) rows.push_back(trial_row(row, largest, table.has_init_times));
  const Markup headings(
      R"(<th class="name">candidate<th class="name">messages<th class="name">one-sided<th>latency<th><th>bandwidth<th>{})",
      table.has_init_times ? Markup("<th>MPI_Init<th>") : Markup());
  Markup content = data_table(headings, rows, 24);
  if (!table.footnote.empty()) content += Markup(R"(<p class="remark">{}</p>)", table.footnote);
  Markup settings;
  for (const std::string& setting : describe_settings(report)) settings += Markup(" <code>{}</code>", setting);
  if (!settings.empty()) content += Markup("<p>Changed for this job:{}</p>", settings);
  const std::string reason = table.reason.empty() ? "" : fmt::format(" It won because {}.", table.reason);
  return section("trials", "Trials", fmt::format("Tuning: {}.{}", describe_tuning(report), reason), content);
}

Markup cost_cells(const CallSite& cost, double whole) {
  const double share = share_of(cost.seconds, whole);
  return Markup("<td>{}<td>{}<td>{}<td>{}<td>{}", format_seconds(cost.seconds), percent_text(share), bar(share, "mpi"),
                count_text(cost.calls), bytes_text(cost.bytes));
}

Markup cost_sections(const Report& report) {
  const double whole = mpi_seconds(report);
  const Markup headings("<th>time<th>share<th><th>calls<th>bytes");
  std::vector<Markup> functions;
  std::vector<Markup> sites;
  functions.reserve(report.functions.size());
  sites.reserve(report.call_sites.size());
  for (const CallSite& cost : functions_by_time(report))
    functions.emplace_back(R"(<td class="name">{}{})", cost.function, cost_cells(cost, whole));
  for (const CallSite& cost : report.call_sites) {
    sites.emplace_back(
        R"(<td class="name">{}<td class="name"><span title="{}">{}</span> <small title="{}">{}</small>{})",
        cost.function, cost.place, clip_start(cost.place, 60), cost.caller, clip(cost.caller, 60),
        cost_cells(cost, whole));
  }
  return Markup(
      "{}{}",
      section("functions", "Time in MPI", format_seconds(whole) + " summed over all ranks, including MPI_Init.",
              data_table(Markup(R"(<th class="name">function{})", headings), functions, 8)),
      section("call-sites", "Call sites", "",
              data_table(Markup(R"(<th class="name">function<th class="name">called from{})", headings), sites, 8)));
}

Markup sizes_section(const Report& report) {
  const uint64_t whole = message_count(report.message_sizes);
  std::vector<Markup> rows;
  for (const SizeClass& size : coarsen(report.message_sizes, 12)) {
    const double share = share_of(size.messages, whole);
    rows.emplace_back(R"(<td class="name">{}<td>{}<td>{}<td>{})", size_label(size), count_text(size.messages),
                      percent_text(share), bar(share, "mpi"));
  }
  return section("sizes", "Message sizes", counted(whole, "message") + " in all.",
                 data_table(Markup(R"(<th class="name">size<th>messages<th>share<th>)"), rows));
}

}  // namespace

std::string format_page(const Report& report) {
  Markup body;
  for (const Markup& part :
       {page_header(report), efficiency_section(report), findings_section(report), timeline_section(report),
        table_section(waits_table(report)), table_section(critical_path_table(report)),
        table_section(phases_table(report)), trials_section(report), table_section(collectives_table(report)),
        traffic_section(report), cost_sections(report), table_section(files_table(report))})
    body += part;
  body += Markup(R"(<div class="beside">{}{}</div>)", balance_section(report), sizes_section(report));
  return whole_page(clip(report.job.program, 200) + ": " + report.job.outcome, body);
}

std::string whole_page(const std::string& title, const Markup& body) {
  return Markup(R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
)",
                title)
             .html() +
         fmt::format("<style>{}</style>\n<main>{}<footer>mpitune " MPITUNE_VERSION "</footer></main></html>\n", kStyle,
                     body.html());
}

}  // namespace mpitune::report
