// mpitune tune -- LAUNCHER ARGS
#include <csignal>

#include "common/files.h"
#include "common/json.h"
#include "common/layout.h"
#include "common/lines.h"
#include "common/log.h"
#include "common/table.h"
#include "tools/command/commands.h"
#include "tools/command/find_mpi.h"
#include "tools/command/main.h"
#include "tools/export/export.h"
#include "tools/report/trials.h"
#include "tools/report/wording.h"
#include "tuner/collectives/plan.h"
#include "tuner/model/candidate.h"
#include "tuner/policy/compare.h"
#include "tuner/protocol/assignment.h"

namespace mpitune {
namespace {

struct Options {
  Strings launcher;
  std::string format;
  std::string program;
  std::string library;
  std::string thread_level;
  bool collectives = false;
};

struct Sweep {
  Trials trials;
  std::optional<SweepVerdict> verdict;
  std::vector<SweptClass> collectives;
};

const Strings& thread_levels() {
  static const Strings names = {"single", "funneled", "serialized", "multiple"};
  return names;
}

// Collectives are measured on the transport that a job would get.
Variables sweep_settings(const Options& options, const Settings& settings) {
  if (!options.collectives) return {{"MPITUNE_TUNE", "force"}, {"MPITUNE_COLLECTIVES", "off"}, {kSweepVariable, "1"}};
  return {{"MPITUNE_COLLECTIVES", std::string(name_of(std::max(settings.collectives, Collectives::kExact)))},
          {kPlanModeVariable, std::string(name_of(PlanMode::kSweep))}};
}

// The ranks are a minimal MPI program, with the library preloaded. `env` carries the settings under any launcher.
Command sweep_command(const Options& options, const Settings& settings, const std::string& output_folder) {
  Command command{options.launcher, current_environment(), {}, SIGTERM};
  command.arguments[0] = find_program(options.launcher[0]);
  std::string library = options.library;
  if (library.empty())
    library =
        options.program.empty() ? mpi_library_beside(command.arguments[0]) : mpi_library_of_program(options.program);
  Variables forwarded = command.environment;
  remove_own_preload(forwarded);
  const std::string preload = std::string(trim(library_path() + " " + value_of(forwarded, "LD_PRELOAD")));
  std::erase_if(forwarded, [](const auto& variable) { return !variable.first.starts_with("MPITUNE_"); });
  Variables own = sweep_settings(options, settings);
  own.insert({{"LD_PRELOAD", preload}, {"MPITUNE_MODE", "on"}, {"MPITUNE_TRACE", "off"}, {"MPITUNE_LOG", "none"}});
  for (const auto& [name, value] : own) forwarded[name] = value;
  forwarded.emplace("MPITUNE_DIR", output_folder);
  const auto level = std::find(thread_levels().begin(), thread_levels().end(), options.thread_level);
  command.arguments.emplace_back("env");
  append(command.arguments, assignments(forwarded));
  append(command.arguments, {program_path("mpitune-trial"), library,
                             std::to_string(level == thread_levels().end() ? -1 : level - thread_levels().begin())});
  return command;
}

report::Trial as_reported(const Trial& trial) {
  return {.name = trial.name,
          .outcome = std::string(name_of(trial.outcome)),
          .settings = trial.settings,
          .latency_us = trial.latency_us,
          .bandwidth_gbs = trial.bandwidth_gbs,
          .init_ms = trial.init_ms,
          .transport = trial.transport,
          .step = std::string(name_of(trial.step)),
          .detail = trial.detail};
}

// It gives no figures, since those of one run may be noise that the table then leaves out.
std::string describe_progress(const Trial& trial) {
  if (trial.outcome == Outcome::kOk) return fmt::format("trial \"{}\" passed", trial.name);
  const report::TrialRow row = report::tabulate_trials({.trials = {as_reported(trial)}}, false).rows[0];
  return fmt::format("trial \"{}\" {}{} {}{}{}", trial.name,
                     trial.carries_messages() ? "carried messages, but one-sided communication " : "",
                     name_of(trial.outcome), row.step, row.detail.empty() ? "" : ": ", row.detail);
}

void read_line(const std::string& line, Sweep& sweep) {
  const size_t start = line.find(kSweepPrefix);  // a launcher may put the rank before it
  if (start == std::string::npos) return print_to_stderr(line + "\n");
  const std::string rest = line.substr(start + kSweepPrefix.size());
  const std::string body = rest.substr(rest.find(' ') + 1);
  if (rest.starts_with("progress ")) log_line(describe_progress(decode<Trial>(body)));
  if (rest.starts_with("trial ")) sweep.trials.push_back(decode<Trial>(body));
  if (rest.starts_with("verdict ")) sweep.verdict = decode<SweepVerdict>(body);
  if (!rest.starts_with("collective ")) return;
  const auto row = decode<SweptClass>(body);
  if (sweep.collectives.empty() || sweep.collectives.back().choice.function != row.choice.function)
    log_line("measuring " + row.choice.function);
  sweep.collectives.push_back(row);
}

std::string describe_row(const Trial& trial, const report::TrialRow& row) {
  Strings parts;
  const std::string transport =
      (trial.transport.inter_node.empty() ? trial.transport.intra_node : trial.transport.inter_node).text();
  if (!transport.empty()) parts.push_back(transport);
  if (!row.step.empty()) parts.push_back(fmt::format("{} {}", name_of(trial.outcome), row.step));
  if (!trial.price.empty()) parts.push_back("drawback: " + trial.price);
  return join(parts, "; ");
}

// The same table as a job's report has, with each candidate's transport and drawback.
std::string format_trials(const Trials& trials, const SweepVerdict& verdict, const Settings& settings) {
  report::Tuning tuning{.settings = verdict.settings};
  if (verdict.settled) tuning.candidate = verdict.candidate;
  for (const Trial& trial : trials) tuning.trials.push_back(as_reported(trial));
  const report::TrialTable table =
      report::tabulate_trials(tuning, !forbidden_word(trials[0].transport, settings.forbid).empty());
  const auto figure = [](double value, const char* unit) {
    return value > 0 ? report::measure_text(value, unit) : "-";
  };
  std::vector<Strings> rows = {{"candidate", "messages", "one-sided", "latency", "bandwidth"}};
  if (table.has_init_times) rows[0].emplace_back("MPI_Init");
  rows[0].emplace_back("transport and remarks");
  for (size_t index = 0; index < trials.size(); ++index) {
    const report::TrialRow& row = table.rows[index];
    Strings cells = {row.name, row.messages.word, row.one_sided.word, figure(row.latency_us, "us"),
                     figure(row.bandwidth_gbs, "GB/s")};
    if (table.has_init_times) cells.push_back(figure(row.init_ms, "ms"));
    cells.push_back(describe_row(trials[index], row));
    rows.push_back(std::move(cells));
  }
  std::string text = format_table(rows);
  if (!table.reason.empty()) text += printable(fmt::format("Chosen because {}.", table.reason)) + "\n";
  return table.footnote.empty() ? text : text + table.footnote + "\n";
}

Strings remarks_on(const SweepVerdict& verdict) {
  Strings remarks = {fmt::format("mpitune's verdict for {}: {}{}{}", verdict.mpi, verdict.candidate,
                                 verdict.window_workaround.empty() ? "" : ", ", verdict.window_workaround)};
  if (verdict.settings.empty()) remarks.emplace_back("No variable needs to change");
  if (verdict.pads_empty_windows)
    remarks.emplace_back("Windows of size 0 fail here, and only libmpitune.so can work around that");
  if (!verdict.same_on_all_hosts) remarks.emplace_back("These are the first host's values; other hosts need others");
  return remarks;
}

void print_collectives(const std::vector<SweptClass>& classes, int status) {
  if (status != 0) throw Error("the job that measures the collectives ended with " + describe_status(status));
  if (classes.empty())
    throw Error("no collective was measured: that needs at least two ranks, and algorithms that no variable fixes");
  std::vector<Strings> rows = {{"function", "up to bytes", "default", "chosen", "gain"}};
  for (const auto& [choice, default_us] : classes) {
    const bool is_default = choice.algorithm == name_of(Algorithm::kDefault);
    rows.push_back({choice.function + (choice.inexact ? ", floating-point" : ""), std::to_string(choice.up_to),
                    report::measure_text(default_us, "us"), choice.algorithm,
                    is_default ? "-" : fmt::format("{:.1f}x", choice.gain)});
  }
  fmt::print("\n{}\nJobs with this MPI and placement use these choices if MPITUNE_COLLECTIVES is exact or all.\n",
             format_table(rows));
}

void tune(const Options& options) {
  const Settings settings = load_sound_config().settings;
  // Beside the user's work, where the hosts are likeliest to share it.
  const TemporaryFolder output(access(".", W_OK) == 0 ? absolute_path(".") : temporary_folder(current_environment()));
  Sweep sweep;
  const int status = run_reading_lines(sweep_command(options, settings, output.path()),
                                       [&](const std::string& line) { read_line(line, sweep); });
  if (options.collectives) return print_collectives(sweep.collectives, status);
  if (!sweep.verdict || sweep.trials.empty())
    throw Error("the job ran no trials; its launcher ended with " + describe_status(status));
  const SweepVerdict& verdict = *sweep.verdict;
  const auto format = enum_named<ExportFormat>(lower(options.format));
  fmt::print(format ? stderr : stdout, "\n{}\n", format_trials(sweep.trials, verdict, settings));
  if (!verdict.settled) throw Error("no candidate works");
  if (status != 0)
    throw Error("the chosen candidate passed its trial, but a real MPI job with it ended with " +
                describe_status(status));
  if (format == ExportFormat::kMca && !verdict.mpi.starts_with("Open MPI"))
    throw UsageError("only Open MPI reads the mca format");
  if (format == ExportFormat::kJson) {
    fmt::print("{}\n", dump({{"format", 1}, {"verdict", verdict}, {"trials", sweep.trials}}, 2));
  } else {
    fmt::print("{}", export_settings(format.value_or(ExportFormat::kSh), verdict.settings, remarks_on(verdict)));
  }
}

void add_tune_command(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  const auto formats = enum_names(ExportFormat{});
  CLI::App* command =
      app.add_subcommand("tune", "Measure every candidate set of transport settings, and cache the best");
  command
      ->add_option("--format", options->format,
                   "Write the chosen settings to stdout in this form, and the table to stderr")
      ->transform(CLI::IsMember(Strings(formats.begin(), formats.end()), CLI::ignore_case));
  auto* program = command->add_option("--program", options->program, "Measure the MPI that this program is linked to");
  command->add_option("--library", options->library, "Measure this libmpi")
      ->check(CLI::ExistingFile)
      ->excludes(program);
  command->add_option("--thread-level", options->thread_level, "For programs that call MPI_Init_thread")
      ->transform(CLI::IsMember(thread_levels(), CLI::ignore_case));
  command
      ->add_flag("--collectives", options->collectives,
                 "Measure the algorithms of collective calls instead, for this placement of the ranks")
      ->excludes("--format");
  command->add_option("LAUNCHER", "After --, the launcher with its arguments, and no program")->required();
  command->callback([options] {
    options->launcher = launcher_words();
    tune(*options);
  });
}

const Subcommand tune_command(30, add_tune_command);

}  // namespace
}  // namespace mpitune
