// mpitune doctor [-- LAUNCHER ARGS]
#include "tools/doctor/doctor.h"

#include "common/files.h"
#include "common/layout.h"
#include "tools/command/commands.h"
#include "tools/command/find_mpi.h"
#include "tools/command/main.h"
#include "tools/doctor/judge.h"
#include "tools/doctor/summary.h"
#include "tools/doctor/visit.h"

namespace mpitune {
namespace {

struct DoctorArguments {
  std::string program;
  std::string library;
  std::string timeout = "5";
  std::string fail_on = "warning";
  bool json = false;
  std::string visit;
};

DoctorOptions options_from(const DoctorArguments& arguments) {
  DoctorOptions options;
  if (!arguments.library.empty()) options.library = absolute_path(arguments.library);
  if (!arguments.program.empty()) {
    mpi_library_of_program(arguments.program);  // throws if it has none
    options.program = absolute_path(find_program(arguments.program));
  }
  try {
    options.seconds = std::min(parse_duration(arguments.timeout), 3600.0);
  } catch (const Error& error) {
    throw UsageError(fmt::format("--timeout is \"{}\", but {}", arguments.timeout, error.what()));
  }
  return options;
}

void doctor(const DoctorArguments& arguments) {
  if (!arguments.visit.empty()) return pay_visit(arguments.visit);
  DoctorOptions options = options_from(arguments);
  const Strings& launcher = launcher_words();
  if (!launcher.empty()) find_program(launcher[0]);
  const Config config = load_config(current_environment(), install_prefix());
  options.ports = config.settings.ports;
  Checkup checkup = launcher.empty() ? check_this_host(options) : check_all_hosts(options, launcher, config.settings);
  if (!config.problems.empty()) checkup.found_on_the_way.push_back(bad_setting_finding(config.problems));
  const Findings findings = judge(checkup);
  const Severity bar = enum_named<Severity>(arguments.fail_on).value_or(Severity::kWarning);
  const bool healthy = all(findings, [&](const Finding& finding) { return finding.severity < bar; });
  fmt::print("{}", arguments.json ? checkup_as_json(checkup, findings, healthy) : format_checkup(checkup, findings));
  if (!healthy) throw CLI::RuntimeError(kExitError);
}

void add_doctor_command(CLI::App& app) {
  const auto arguments = std::make_shared<DoctorArguments>();
  CLI::App* command =
      app.add_subcommand("doctor", "Check this host, or all hosts of a launcher, for problems that stop MPI jobs");
  auto* program = command->add_option("--program", arguments->program, "Check the MPI that this program is linked to");
  command->add_option("--library", arguments->library, "Check this libmpi")
      ->check(CLI::ExistingFile)
      ->excludes(program);
  command->add_option("--timeout", arguments->timeout, "The time limit of each check")->capture_default_str();
  command->add_option("--fail-on", arguments->fail_on, "Exit with status 86 if a finding has at least this severity")
      ->transform(CLI::IsMember(Strings{"note", "warning", "error"}, CLI::ignore_case))
      ->capture_default_str();
  command->add_flag("--json", arguments->json, "Write the facts and the findings as JSON");
  command->add_option(kVisitOption, arguments->visit)->group("");
  command->add_option("LAUNCHER", "After --, the launcher with its arguments, and no program");
  command->callback([arguments] { doctor(*arguments); });
}

const Subcommand doctor_command(20, add_doctor_command);

}  // namespace
}  // namespace mpitune
