// mpitune report DIR [OTHER] [--html [FILE] | --format sarif] [--fail-on SEVERITY]
#include <utility>

#include "common/files.h"
#include "common/log.h"
#include "daemon/diagnosis/final_checks.h"
#include "tools/command/commands.h"
#include "tools/report/comparison.h"
#include "tools/report/fail_on.h"
#include "tools/report/load.h"
#include "tools/report/page.h"
#include "tools/report/sarif.h"
#include "tools/report/screen.h"
#include "tracing/convert.h"

namespace mpitune {
namespace {

std::string find_report(const std::string& place) {
  if (!exists(place)) throw UsageError(place + " does not exist");
  if (is_regular_file(place)) return place;
  std::string path = place + "/report.json";
  if (exists(path)) return path;
  if (!exists(place + "/journals")) throw Error(place + " has neither a report.json nor journals");
  convert_folder(place, false, examine_job);
  return path;
}

report::Report read_report(const std::string& path) {
  const std::string text = read_file(path, size_t{1} << 30U).value_or("");
  try {
    return report::load_report(text);
  } catch (const Error& error) {
    const std::string folder = folder_of(path);
    const std::string remedy = fmt::format("; `mpitune trace {}` writes it again", shell_quote(folder));
    throw Error(fmt::format("cannot use {}: {}{}", path, error.what(), exists(folder + "/journals") ? remedy : ""));
  }
}

std::string format_reports(const Strings& places, const Strings& sources, bool as_page) {
  if (sources.size() == 1) return (as_page ? report::format_page : report::format_screen)(read_report(sources[0]));
  return (as_page ? report::format_comparison_page : report::format_comparison_screen)(
      {places[0], read_report(sources[0])}, {places[1], read_report(sources[1])});
}

void write_page(const Strings& places, const Strings& sources, std::string target) {
  if (target.empty()) target = folder_of(sources.back()) + (sources.size() == 1 ? "/report.html" : "/comparison.html");
  if (target != "-" && exists(target) && !is_regular_file(target)) throw UsageError(target + " is not a plain file");
  for (const std::string& source : sources) {
    if (real_path(target) == real_path(source)) throw UsageError("the page would replace " + source);
  }
  const std::string page = format_reports(places, sources, true);
  if (target != "-") replace_file(target, page);
  fmt::print("{}", target == "-" ? page : target + "\n");
}

void fail_on_findings(const std::string& source, Severity least) {
  const report::Report report = read_report(source);
  const std::string faults = report::findings_that_fail(report.findings, least);
  if (faults.empty() && report.job.outcome == "completed") return;
  std::fflush(stdout);
  log_line(faults.empty() ? "the job did not complete: " + report.job.outcome : "the job has " + faults);
  throw CLI::RuntimeError(kExitError);
}

void add_report_command(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("report", "Summarise a finished job or compare two, on one screen or as an HTML page");
  CLI::Option* folder = command->add_option("DIR", "The job's output folder, or a report.json");
  CLI::Option* other = command->add_option("OTHER", "A later run, to show what changed from the first");
  CLI::Option* html =
      command
          ->add_option(
              "--html",
              "Write a page to FILE instead: by default DIR/report.html or OTHER/comparison.html, - for stdout")
          ->expected(0, 1)
          ->type_name("[FILE]");
  CLI::Option* format = command->add_option("--format", "text, the default, or sarif for the findings alone")
                            ->check(CLI::IsMember({"text", "sarif"}))
                            ->excludes(html)
                            ->excludes(other);
  const auto fail_on =
      add_fail_on_option(*command, "Exit with 86 if the job, or OTHER, has a finding this severe or did not complete");
  command->callback([=] {
    Strings places = folder->results();
    append(places, other->results());
    std::string target = html->count() != 0 ? html->results()[0] : "";
    // In `report --html DIR`, the option has taken the folder.
    if (!target.empty() && places.empty()) places.push_back(std::exchange(target, {}));
    if (places.empty()) throw UsageError("report needs the job's output folder");
    Strings sources;
    for (const std::string& place : places) sources.push_back(find_report(place));
    if (html->count() != 0) {
      write_page(places, sources, target);
    } else if (format->count() != 0 && format->as<std::string>() == "sarif") {
      fmt::print("{}", report::format_sarif(read_report(sources[0]), real_path(".")));
    } else {
      fmt::print("{}", format_reports(places, sources, false));
    }
    if (const auto least = fail_on()) fail_on_findings(sources.back(), *least);
  });
}

const Subcommand report_command(50, add_report_command);

}  // namespace
}  // namespace mpitune
