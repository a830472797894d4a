#include "tools/jobs/formats.h"

#include "common/json.h"
#include "tools/report/page.h"
#include "tools/report/wording.h"
#include "tracing/job/parallel.h"

namespace mpitune::jobs {
namespace {

constexpr std::string_view kRulesRemark =
    "For the site's settings file. Users write the records, so check each rule before you paste it.";

std::string describe_skipped(const Skipped& skipped) {
  Strings kinds;
  for (const auto& [count, why] : {std::pair{skipped.damaged, "damaged"},
                                   {skipped.unreadable, "that you may not read"},
                                   {skipped.later_format, "of a later format"}}) {
    if (count != 0) kinds.push_back(fmt::format("{} {}", report::count_text(count), why));
  }
  return kinds.empty() ? "" : "Skipped records: " + join(kinds, ", ");
}

}  // namespace

std::string format_screen(const Overview& overview, const Skipped& skipped) {
  std::string text = overview.summary + "\n";
  if (const std::string line = describe_skipped(skipped); !line.empty()) text += line + "\n";
  for (const report::Table& table : overview.tables) {
    if (!table.rows.empty()) text += fmt::format("\n{}\n", join(report::table_lines(table, table.rows.size()), "\n"));
  }
  if (!overview.rules.empty()) text += fmt::format("\n# {}\n{}", kRulesRemark, overview.rules);
  return text;
}

std::string format_page(const Overview& overview, const Skipped& skipped) {
  using report::Markup;
  Markup body(R"(<header><h1>MPI jobs</h1><p class="remark">{}</p><p class="remark">{}</p></header>)", overview.summary,
              describe_skipped(skipped));
  for (const report::Table& table : overview.tables) body += report::table_section(table, table.rows.size());
  if (!overview.rules.empty())
    body += report::section("rules", "Rules", kRulesRemark, Markup(R"(<pre class="scrolls">{}</pre>)", overview.rules));
  return report::whole_page("MPI jobs", body);
}

std::string format_json(const std::vector<JobRecord>& jobs, const Skipped& skipped) {
  Strings lines(jobs.size());
  in_parallel(jobs.size(), [&](size_t i) {
    Json job = jobs[i];
    for (const char* key : {"format", "writer", "revision", "is_part", "is_whole", "next_revision_by"}) job.erase(key);
    job["failed"] = has_failed(jobs[i]);
    lines[i] = job.dump(-1, ' ', true, Json::error_handler_t::replace);
  });
  return fmt::format("{{\"format\": 1, \"skipped\": {}, \"jobs\": [\n{}\n]}}\n", encode(skipped), join(lines, ",\n"));
}

}  // namespace mpitune::jobs
