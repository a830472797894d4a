#include "tools/doctor/doctor.h"

#include <set>

#include "common/containers.h"
#include "common/debug_log.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/layout.h"
#include "common/process.h"
#include "platform/inspect/programs.h"
#include "tools/doctor/examine.h"
#include "tools/doctor/root.h"
#include "tools/launcher/watch.h"
#include "tools/launcher/workarounds.h"

namespace mpitune {
namespace {

LauncherFacts describe_launcher(const CommandLine& line, const Variables& environment, double seconds, bool is_run) {
  LauncherFacts facts{line.launcher_path, line.kind(), is_run};
  if (!line.launcher && is_run) facts.path = line.words[0];
  if (facts.path.empty()) facts.kind = LauncherKind::kNone;
  if (line.dialect == Dialect::kSrun) facts.srun_flavours = ask_srun_for_flavours(line.launcher_path, seconds);
  // Outside a cluster, an installed srun would search the DNS for a controller.
  const bool has_slurm = environment.contains("SLURM_CONF") || environment.contains("SLURM_JOB_ID") ||
                         exists("/etc/slurm/slurm.conf") || exists("/run/slurm/conf");
  if (!is_run && has_slurm) facts.srun_flavours = ask_srun_for_flavours(look_for_program("srun", environment), seconds);
  return facts;
}

// From the command line, the environment and Open MPI's files, in that order.
Variables launcher_settings(const CommandLine& line, Variables environment) {
  Variables settings = line.variables_given();
  if (line.is_open_mpi()) environment.merge(open_mpi_file_settings(line, environment));
  settings.merge(environment);
  return settings;
}

// The doctor takes two on its own host, and a launcher a few.
std::string spare_launcher_ports(const Variables& settings) {
  constexpr size_t kFewest = 8;
  std::string ports = launcher_ports(settings);
  return parse_ranges(ports).size() >= kFewest ? ports : "";
}

// Runs the doctor's ranks under the user's launcher.
class Round {
 public:
  Round(const DoctorOptions& options, const CommandLine& line, const Variables& environment, double limit,
        Checkup& checkup)
      : checkup_(checkup),
        line_(line),
        limit_(limit),
        root_(options, rank_ports(launcher_settings(line, environment)), checkup) {
    auto [ours, theirs] = socket_pair();
    output_ = std::move(ours);
    // Only a signal that it can catch lets srun leave the queue, and a spinning mpiexec heeds none of those.
    Command command{line.words, environment, {{STDOUT_FILENO, theirs.get()}, {STDERR_FILENO, theirs.get()}}, SIGTERM};
    if (line.launcher == 0 && line.dialect != Dialect::kSrun) command.death_signal = SIGKILL;
    command.arguments[0] = look_for_program(line.words[0], environment);
    command.environment[kDoctorKeyVariable] = root_.key();
    append(command.arguments,
           {install_prefix() + "/bin/mpitune", "doctor", kVisitOption, to_hex(encode(root_.order()))});
    log_info("starting {} with the doctor's ranks", command.arguments[0]);
    launcher_.emplace(command);
  }

  void run() {
    if (await_first_rank()) await_other_ranks();
    auto& ranks = checkup_.ranks;
    sort_stably(ranks, [](const auto& one, const auto& other) { return one.rank < other.rank; });
    sort_stably(checkup_.hosts, [](const auto& one, const auto& other) { return one.facts.name < other.facts.name; });
    name_the_absent();
    root_.probe_networks(output_);
    for (Stopwatch waited; !ranks.empty() && waited.seconds() < 5 && is_running();) root_.serve(output_, 0.02);
    if (!launcher_->wait(0)) end_process_tree(launcher_->pid());
  }

 private:
  // What it has written counts, too. A daemon of its may keep the output open.
  bool is_running() { return !launcher_->wait(0) || (output_ && wait_readable(output_.get(), 0)); }

  [[nodiscard]] bool is_queued() const {
    return any(read_process_tree(launcher_->pid()), [](const TreeProcess& process) {
      return has(Strings{"srun", "salloc", "qrsh", "qsub", "bsub"}, process.name) || process.name.starts_with("flux");
    });
  }

  bool await_first_rank() {
    LauncherWatch watch(launcher_->pid(), line_);
    for (Stopwatch waited; is_running();) {
      if (root_.serve(output_, 0.1)) return true;
      if (const auto standstill = watch.look(limit_)) {
        checkup_.found_on_the_way.push_back(watch.explain(*standstill));
        checkup_.found_on_the_way.back().severity = Severity::kError;
        return false;
      }
      if (waited.seconds() < 2 * limit_ + root_.order().options.seconds) continue;
      if (!is_queued()) return fail("no rank answered within " + format_seconds(waited.seconds()));
      waited.restart();
    }
    return fail(fmt::format("it ended with {}, and no rank answered", describe_status(launcher_->wait(0).value_or(0))));
  }

  bool fail(const std::string& what) {
    Strings evidence;
    if (line_.names_hosts() && line_.dialect != Dialect::kSrun) {
      const LikelyCause cause = why_no_call_back(line_.kind(), host_name({}), current_environment());
      evidence = {"if its message is about a connection: " + cause.what, cause.remedy};
    }
    checkup_.found_on_the_way.push_back(
        {.id = "check-failed",
         .severity = Severity::kError,
         .message = fmt::format("the hosts could not be checked through {}: {}", base_name(line_.words[0]), what),
         .evidence = evidence,
         .remedy = fmt::format("read the launcher's own message; give it no program, and see that every host has {}",
                               install_prefix()),
         .subject = "launcher"});
    return false;
  }

  void await_other_ranks() {
    const double examination = 2 * root_.order().options.seconds + 3;
    for (Stopwatch quiet; !root_.has_heard_all() && is_running();) {
      if (root_.serve(output_, 0.1)) quiet.restart();
      // Where the launcher does not tell the job's size, only silence shows that all have come.
      const bool size_is_known = !checkup_.ranks.empty() && checkup_.ranks[0].ranks > 0;
      const bool all_examined = hosts_without_answer().empty();
      if (quiet.seconds() > (!all_examined ? std::max(examination, limit_) : size_is_known ? limit_ : 2)) return;
    }
  }

  [[nodiscard]] Strings hosts_without_answer() const {
    std::set<std::string> hosts;
    for (const auto& place : checkup_.ranks) hosts.insert(place.host);
    for (const auto& host : checkup_.hosts) hosts.erase(host.facts.name);
    return {hosts.begin(), hosts.end()};
  }

  void name_the_absent() {
    if (checkup_.ranks.empty()) return;
    std::set<int> present;
    for (const auto& place : checkup_.ranks) present.insert(place.rank);
    Finding finding{.id = "ranks-absent",
                    .severity = Severity::kError,
                    .remedy = fmt::format("check that their hosts are up and have {}", install_prefix()),
                    .hosts = hosts_without_answer()};
    for (int rank = 0; rank < checkup_.ranks[0].ranks; ++rank) {
      if (!present.contains(rank)) finding.ranks.push_back(rank);
    }
    if (finding.ranks.empty() && finding.hosts.empty()) return;
    finding.message = finding.ranks.empty() ? "the checks did not come back from " + join_some(finding.hosts)
                                            : name_ranks(finding.ranks) + " did not answer the doctor";
    checkup_.found_on_the_way.push_back(finding);
  }

  Checkup& checkup_;
  const CommandLine& line_;
  double limit_;
  DoctorRoot root_;
  Fd output_;
  std::optional<Child> launcher_;
};

}  // namespace

Checkup check_this_host(DoctorOptions options) {
  const Variables environment = current_environment();
  const CommandLine line = read_command_line({"mpiexec", "mpirun"}, environment);
  if (options.library.empty()) options.library = usual_library("", environment);
  Checkup checkup{.launcher = describe_launcher(line, environment, options.seconds, false),
                  .hosts = {examine_host(options)},
                  .ranks = {own_place()}};
  checkup.ranks[0].ranks = 1;
  checkup.found_on_the_way = work_around_launcher_faults(line, environment).findings;
  return checkup;
}

Checkup check_all_hosts(DoctorOptions options, const Strings& launcher, const Settings& settings) {
  const CommandLine line = read_command_line(launcher, current_environment());
  const LauncherWorkarounds workarounds = work_around_launcher_faults(line, current_environment());
  if (options.library.empty()) options.library = usual_library(line.launcher_path, workarounds.environment);
  Checkup checkup{.launcher = describe_launcher(line, workarounds.environment, options.seconds, true),
                  .found_on_the_way = workarounds.findings};
  options.launcher_ports = spare_launcher_ports(launcher_settings(line, workarounds.environment));
  Round round(options, line, workarounds.environment, settings.init_timeout.value_or(3 * options.seconds), checkup);
  allow_many_descriptors();  // a host without the key connects to the root itself
  round.run();
  if (checkup.hosts.empty()) {
    // This host may show why the launcher failed.
    checkup.hosts = {examine_host(options)};
    checkup.launcher.was_run = false;
  }
  return checkup;
}

}  // namespace mpitune
