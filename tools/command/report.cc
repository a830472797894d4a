// mpitune report DIR [--html [FILE]]
#include "common/files.h"
#include "daemon/diagnosis/final_checks.h"
#include "tools/command/commands.h"
#include "tools/report/load.h"
#include "tools/report/page.h"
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

void write_page(const std::string& source, std::string target) {
  if (target.empty()) target = folder_of(source) + "/report.html";
  if (target != "-" && exists(target) && !is_regular_file(target)) throw UsageError(target + " is not a plain file");
  if (real_path(target) == real_path(source)) throw UsageError("the page would replace " + source);
  const std::string page = report::format_page(read_report(source));
  if (target != "-") replace_file(target, page);
  fmt::print("{}", target == "-" ? page : target + "\n");
}

void add_report_command(CLI::App& app) {
  CLI::App* command = app.add_subcommand("report", "Summarise a finished job, on one screen or as an HTML page");
  CLI::Option* folder = command->add_option("DIR", "The job's output folder, or a report.json");
  CLI::Option* html =
      command->add_option("--html", "Write a page to FILE instead: DIR/report.html by default, - for stdout")
          ->expected(0, 1)
          ->type_name("[FILE]");
  command->callback([folder, html] {
    std::string place = folder->count() != 0 ? folder->results()[0] : "";
    std::string target = html->count() != 0 ? html->results()[0] : "";
    if (place.empty()) std::swap(place, target);  // in `report --html DIR`, the option has taken the folder
    if (place.empty()) throw UsageError("report needs the job's output folder");
    const std::string source = find_report(place);
    if (html->count() != 0) return write_page(source, target);
    fmt::print("{}", report::format_screen(read_report(source)));
  });
}

const Subcommand report_command(50, add_report_command);

}  // namespace
}  // namespace mpitune
