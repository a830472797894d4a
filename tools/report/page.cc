#include "tools/report/page.h"

#include "tools/report/charts.h"
#include "tools/report/figures.h"
#include "tools/report/style.h"
#include "tools/report/wording.h"

namespace mpitune::report {
namespace {

Markup tile(std::string_view label, const std::string& value) {
  return value.empty() ? Markup() : Markup("<div><dt>{}<dd>{}</div>", label, value);
}

Markup page_header(const Summary& summary) {
  Markup tiles = tile("run time", summary.seconds > 0 ? format_seconds(summary.seconds) : "");
  if (const auto balance = balance_of(summary)) {
    tiles += tile("in MPI, after init", percent_text(balance->mpi_share));
    tiles += tile("imbalance", percent_text(balance->imbalance));
  }
  tiles += tile("within a host", summary.intra_node);
  tiles += tile("between hosts", summary.inter_node);
  Markup fates;
  for (const std::string& line : describe_fates(summary)) fates += Markup(R"(<p class="remark">{}</p>)", line);
  return Markup(R"(<header><h1>{} <span class="badge {}">{}</span></h1><p class="remark">{}</p>{}<dl>{}</dl></header>)",
                clip(summary.program, 200), summary.outcome == "completed" ? "good" : "error", summary.outcome,
                describe_job(summary), fates, tiles);
}

Markup finding_card(const Finding& finding) {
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

Markup findings_section(const Summary& summary) {
  constexpr size_t kShownAtFirst = 4;
  Markup cards;
  Markup rest;
  for (size_t i = 0; i < summary.findings.size(); ++i)
    (i < kShownAtFirst ? cards : rest) += finding_card(summary.findings[i]);
  if (!rest.empty())
    cards += Markup("<details><summary>{} more</summary>{}</details>", summary.findings.size() - kShownAtFirst, rest);
  return section("findings", "Findings", "", cards);
}

Markup trial_row(const Summary& summary, const Trial& trial) {
  const bool passed = trial.outcome == "ok";
  const bool is_chosen = &trial == chosen_trial(summary);
  std::string failure = passed || trial.step.empty() ? "" : "in " + trial.step;
  if (!passed && !trial.detail.empty()) failure += (failure.empty() ? "" : ": ") + clip(trial.detail, 60);
  const auto cell = [&](double Trial::*measure, std::string_view unit) {
    if (trial.*measure == 0) return Markup("<td><td>");
    const double share = share_of(trial.*measure, std::ranges::max(summary.trials, {}, measure).*measure);
    return Markup("<td>{}<td>{}", measure_text(trial.*measure, unit),
                  bar(share, is_chosen ? "good"
                             : passed  ? "mpi"
                                       : "unknown"));
  };
  return Markup(
      R"(<td class="name">{}<td class="name"><span class="badge {}">{}</span> <small title="{}">{}</small>{}{}{})",
      trial.name,
      is_chosen ? "good"
      : passed  ? "note"
                : "error",
      is_chosen ? "chosen" : trial.outcome, trial.detail, failure, cell(&Trial::latency_us, "µs"),
      cell(&Trial::bandwidth_gbs, "GB/s"), cell(&Trial::init_ms, "ms"));
}

Markup trials_section(const Summary& summary) {
  std::vector<Markup> rows;
  rows.reserve(summary.trials.size());
  for (const Trial& trial : summary.trials) rows.push_back(trial_row(summary, trial));
  Markup content = data_table(
      Markup(R"(<th class="name">trial<th class="name">outcome<th>latency<th><th>bandwidth<th><th>init<th>)"), rows,
      24);
  Markup settings;
  for (const std::string& setting : summary.settings) settings += Markup(" <code>{}</code>", setting);
  if (!settings.empty()) content += Markup("<p>Changed for this job:{}</p>", settings);
  return section("trials", "Trials", "Tuning: " + describe_tuning(summary), content);
}

Markup cost_cells(const Cost& cost, double whole) {
  const double share = share_of(cost.seconds, whole);
  return Markup("<td>{}<td>{}<td>{}<td>{}<td>{}", format_seconds(cost.seconds), percent_text(share), bar(share, "mpi"),
                count_text(cost.calls), bytes_text(cost.bytes));
}

Markup cost_sections(const Summary& summary) {
  const double whole = mpi_seconds(summary);
  const Markup headings("<th>time<th>share<th><th>calls<th>bytes");
  std::vector<Markup> functions;
  std::vector<Markup> sites;
  functions.reserve(summary.functions.size());
  sites.reserve(summary.call_sites.size());
  for (const Cost& cost : summary.functions)
    functions.emplace_back(R"(<td class="name">{}{})", cost.function, cost_cells(cost, whole));
  for (const Cost& cost : summary.call_sites) {
    sites.emplace_back(
        R"(<td class="name">{}<td class="name"><span title="{}">{}</span> <small title="{}">{}</small>{})",
        cost.function, cost.place, clip_start(cost.place, 60), cost.caller, clip(cost.caller, 60),
        cost_cells(cost, whole));
  }
  return Markup(
      "{}{}",
      section("functions", "Time in MPI", format_seconds(whole) + " over all ranks, with the start-up.",
              data_table(Markup(R"(<th class="name">function{})", headings), functions, 8)),
      section("call-sites", "Call sites", "",
              data_table(Markup(R"(<th class="name">function<th class="name">called from{})", headings), sites, 8)));
}

Markup sizes_section(const Summary& summary) {
  const double whole = message_count(summary.sizes);
  std::vector<Markup> rows;
  for (const SizeClass& size : coarsen(summary.sizes, 12)) {
    const double share = share_of(size.messages, whole);
    rows.emplace_back(R"(<td class="name">{}<td>{}<td>{}<td>{})", size_label(size), count_text(size.messages),
                      percent_text(share), bar(share, "mpi"));
  }
  return section("sizes", "Message sizes", counted(whole, "message") + " in all.",
                 data_table(Markup(R"(<th class="name">size<th>messages<th>share<th>)"), rows));
}

}  // namespace

std::string format_page(const Summary& summary) {
  const Markup body(R"({}{}{}{}{}{}<div class="beside">{}{}</div>)", page_header(summary), findings_section(summary),
                    timeline_section(summary), trials_section(summary), traffic_section(summary),
                    cost_sections(summary), balance_section(summary), sizes_section(summary));
  return Markup(R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}: {}</title>
)",
                clip(summary.program, 200), summary.outcome)
             .html() +
         fmt::format("<style>{}</style>\n<main>{}<footer>mpitune " MPITUNE_VERSION "</footer></main></html>\n", kStyle,
                     body.html());
}

}  // namespace mpitune::report
