// mpitune jobs [LOG...] [--since TIME] [--until TIME] [--user USER] [--host GLOB] [--rows N] [--json | --html [FILE]]
#include "common/clock.h"
#include "common/files.h"
#include "tools/command/commands.h"
#include "tools/jobs/filter.h"
#include "tools/jobs/formats.h"

namespace mpitune {
namespace {

struct JobsOptions {
  Strings logs;
  std::string since;
  std::string until;
  jobs::Filter filter;
  size_t rows = 10;
  bool as_json = false;
  std::optional<std::string> page;
};

uint64_t moment_in(const char* option, const std::string& text) {
  try {
    return jobs::parse_moment(text, epoch_seconds());
  } catch (const Error& error) {
    throw UsageError(fmt::format("{} is \"{}\", but {}", option, text, error.what()));
  }
}

std::string configured_log() {
  std::string log = load_sound_config().settings.log;
  if (log.empty()) throw UsageError("jobs needs the log's folder or file, since MPITUNE_LOG is not set");
  if (log == kSyslog)
    throw UsageError("the log is in syslog: name its file, or try `journalctl -t mpitune | mpitune jobs -`");
  return log;
}

void show_jobs(JobsOptions options) {
  if (!options.since.empty()) options.filter.since = moment_in("--since", options.since);
  if (!options.until.empty()) options.filter.until = moment_in("--until", options.until);
  if (options.logs.empty()) options.logs = {configured_log()};
  const std::string page = options.page.value_or("-");
  if (page != "-" && exists(page) && !is_regular_file(page))
    throw UsageError(page + " is not a plain file; name the log before --html");
  jobs::Log log;
  for (const std::string& place : options.logs) {
    if (place != "-" && !exists(place)) throw UsageError(place + " does not exist");
    if (page != "-" && real_path(page) == real_path(place)) throw UsageError("the page would replace " + place);
    jobs::read_log(place, log);
  }
  std::vector<JobRecord> shown = jobs::merge_into_jobs(std::move(log.records), epoch_seconds());
  std::erase_if(shown, [&](const JobRecord& job) { return !options.filter.admits(job); });
  if (options.as_json) return fmt::print("{}", jobs::format_json(shown, log.skipped));
  const std::string text =
      (options.page ? jobs::format_page : jobs::format_screen)(jobs::make_overview(shown, options.rows), log.skipped);
  if (page != "-") replace_file(page, text);
  fmt::print("{}", page == "-" ? text : page + "\n");
}

void add_jobs_command(CLI::App& app) {
  const auto options = std::make_shared<JobsOptions>();
  CLI::App* command = app.add_subcommand("jobs", "Show what to act on, from the log of all jobs");
  command->add_option("LOG", options->logs,
                      "The log's folder, a file from syslog, or - for stdin; by default MPITUNE_LOG");
  command
      ->add_option("--since", options->since, "Jobs that started from this date or age on: 2026-03-01T14:30, 12h, 7d")
      ->type_name("TIME");
  command->add_option("--until", options->until, "Jobs that started before it")->type_name("TIME");
  command->add_option("--user", options->filter.users, "Jobs of these users, by name or number")
      ->type_name("USER,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command->add_option("--host", options->filter.hosts, "Jobs on a host that matches; it may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command->add_option("--rows", options->rows, "The most rows of each table; 10 by default")
      ->check(CLI::Range(1, 1000000));
  CLI::Option* json = command->add_flag("--json", options->as_json, "Print every job as JSON instead");
  CLI::Option* html = command->add_option("--html", "Write a page to FILE instead: by default jobs.html, - for stdout")
                          ->expected(0, 1)
                          ->type_name("[FILE]")
                          ->excludes(json);
  command->callback([=] {
    if (html->count() != 0) options->page = html->results()[0].empty() ? "jobs.html" : html->results()[0];
    // In `jobs --html LOG`, the option may have taken a log, which the page must not replace.
    if (options->page && options->logs.empty() && *options->page != "-" && !options->page->ends_with(".html"))
      options->logs = {std::exchange(*options->page, "jobs.html")};
    show_jobs(*options);
  });
}

const Subcommand jobs_command(55, add_jobs_command);

}  // namespace
}  // namespace mpitune
