#include "tools/run/run.h"

#include <sys/wait.h>

#include "common/config.h"
#include "common/debug_log.h"
#include "common/error.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/layout.h"
#include "common/log.h"
#include "common/placeholders.h"
#include "common/soft_limits.h"
#include "daemon/diagnosis/ending_notice.h"
#include "platform/batch_job.h"
#include "platform/host.h"
#include "platform/inspect/programs.h"
#include "tools/launcher/watch.h"
#include "tools/launcher/workarounds.h"
#include "tools/report/fail_on.h"
#include "tools/run/failure.h"
#include "tools/run/foreground.h"
#include "tools/run/job_results.h"
#include "tools/run/store_server.h"
#include "tracing/log/log_writer.h"
#include "tuner/rendezvous/helper_store.h"

namespace mpitune {
namespace {

constexpr double kTimeoutsBeforeEnding = 5;
// How long a launcher that has started nothing may ignore SIGINT or SIGTERM.
constexpr double kGraceSeconds = 2;

std::string program_name(const CommandLine& line) { return line.program.empty() ? "job" : base_name(line.program); }

// Chosen here and not by the ranks, so that their results can be found afterwards.
std::string output_folder(const CommandLine& line, const Variables& environment, const Settings& settings) {
  const std::string allocation = value_of(environment, "SLURM_JOB_ID");
  const std::string job = allocation + (allocation.empty() ? "" : ".") + random_token().substr(0, 8);
  const std::string program = program_name(line).substr(0, 60);
  return settings.dir.empty() ? absolute_path(fill_placeholders("mpitune-{program}-{job}", {"", job, program}))
                              : fill_placeholders(settings.dir, {user_name(geteuid(), environment), job, program});
}

// A site observes the jobs that have not asked for mpitune, and this one has. Any other choice stands.
Settings settings_for_run(Config config) {
  const std::string& origin = config.values.at("mode").origin;
  Settings& settings = config.settings;
  if (settings.mode == Mode::kObserve && origin.starts_with(site_file(install_prefix()) + ":")) {
    settings.mode = Mode::kOn;
  } else if (settings.mode == Mode::kObserve || (settings.mode == Mode::kOff && origin != "environment")) {
    log_line(fmt::format("this job is not tuned, because the mode is {} ({}); export MPITUNE_MODE=on to change that",
                         name_of(settings.mode), origin));
  }
  return settings;
}

Cargo pack(const CommandLine& line, const LauncherWorkarounds& workarounds, const std::string& folder) {
  Cargo cargo{.library = library_path(), .variables = workarounds.for_ranks};
  for (const auto& [name, value] : workarounds.environment) {
    if (name.starts_with("MPITUNE_") && !value.empty())
      cargo.variables[name] = name == "MPITUNE_CONFIG" ? absolute_path(value) : value;
  }
  cargo.variables["MPITUNE_DIR"] = folder;
  cargo.variables[kRunHostVariable] = host_name({});
  // AddressSanitizer ends a program in which any library is loaded before it.
  if (any(needed_libraries(line.program), [](const std::string& name) { return contains(name, "asan"); })) {
    const std::string options = value_of(workarounds.environment, "ASAN_OPTIONS");
    cargo.variables["ASAN_OPTIONS"] = options + (options.empty() ? "" : ":") + "verify_asan_link_order=0";
  }
  if (line.is_open_mpi()) cargo.open_mpi_files = open_mpi_file_settings(line, workarounds.environment);
  return cargo;
}

void require_loadable(const std::string& library) {
  if (!is_regular_file(library)) throw Error(library + " is missing");
  if (library.find_first_of(" :") != std::string::npos)
    throw Error("LD_PRELOAD cannot hold a path with a space or a colon: " + library);
}

// Slurm's PMIx and Flux have none. Both pass variables on through the environment.
bool may_lack_name_service(const CommandLine& line) {
  if (line.dialect == Dialect::kSrun) return !has(line.words, "--mpi=pmi2") && line.value_after({"--mpi"}) != "pmi2";
  return line.dialect == Dialect::kInherit &&
         any(line.words, [](const std::string& word) { return base_name(word) == "flux"; });
}

class Run {
 public:
  // With `mode_is_own`, the ranks would read another mode from their settings.
  Run(const CommandLine& line, const Variables& environment, const Settings& settings, bool mode_is_own)
      : line_(line),
        settings_(settings),
        folder_(output_folder(line, environment, settings)),
        results_(folder_),
        record_{.program = program_name(line),
                .span = {.name = "the launcher", .begin = clock_ns()},
                .origin = JobOrigin::here(name_of(settings.mode))} {
    require_loadable(library_path());
    const LauncherWorkarounds workarounds =
        may_act() ? work_around_launcher_faults(line, environment) : LauncherWorkarounds{environment};
    Cargo cargo = pack(line, workarounds, folder_);
    if (mode_is_own) cargo.variables["MPITUNE_MODE"] = name_of(settings.mode);
    if (may_act() && may_lack_name_service(line)) serve_store(cargo);
    invocation_ = forward_to_ranks(line, workarounds.environment, cargo);
    if (line.dialect == Dialect::kOpenMpi4) copy_appfile(workarounds.environment, cargo);
    for (const auto& finding : workarounds.findings) announce(finding);
  }

  // Gives the wait status for the whole command.
  int carry_out() {
    // The launcher starts its last ranks beside this process and the threads of its first. srun would hand the limit
    // on.
    if (line_.dialect != Dialect::kSrun) allow_more_processes(own_process_count(line_.ranks().value_or(1)));
    log_info("starting: {}", join(invocation_.words, " "));
    Foreground launcher(invocation_);
    LauncherWatch watch(launcher.pid(), line_);
    std::optional<int> status;
    // Ranks that end at once can be seen only early on.
    for (double pause = 0.01; !(status = launcher.attend(watching_ ? pause : 60));
         pause = std::min(pause * 1.2, 0.25)) {
      if (watching_) status = look_at(launcher, watch);
      if (status) break;
    }
    log_info("the launcher has ended with {}", describe_status(*status));
    launcher.step_back();
    finish(*status, launcher.asked_to_end() != 0);
    return *status;
  }

  // Gives the wait status for a command that has succeeded, and removes results that are not to be kept.
  int judge(std::optional<Severity> fail_on) {
    if (!fail_on && settings_.keep == Keep::kAll) return 0;
    std::vector<report::FindingEntry> findings;
    try {
      findings = results_.reported();
    } catch (const Error& error) {
      print_finding(feature_off("the report", error.what()));
      return fail_on ? W_EXITCODE(kExitError, 0) : 0;
    }
    if (const std::string faults = fail_on ? report::findings_that_fail(findings, *fail_on) : ""; !faults.empty()) {
      log_line(fmt::format("the job has {}; see {}", faults, results_.ranks_folder()));
      return W_EXITCODE(kExitError, 0);
    }
    if (settings_.keep == Keep::kFindings && report::findings_that_fail(findings, Severity::kWarning).empty())
      results_.discard();
    return 0;
  }

 private:
  [[nodiscard]] bool may_act() const { return settings_.mode == Mode::kOn; }

  void serve_store(Cargo& cargo) {
    try {
      cargo.variables[kStoreVariable] =
          store_.emplace(Ports{settings_.ports, rank_ports(current_environment())}).invitation();
    } catch (const std::exception& error) {
      log_info("the ranks must meet in the output folder: {}", error.what());
    }
  }

  void announce(const Finding& finding) {
    print_finding(finding);
    record_.findings.push_back({clock_ns(), finding});
  }

  void copy_appfile(const Variables& environment, const Cargo& cargo) {
    const std::string path = line_.value_after({"--app", "-app"});
    if (!is_regular_file(path)) return;
    const std::string copy = scratch_.emplace(temporary_folder(environment)).path() + "/appfile";
    replace_file(copy, forward_in_appfile(read_file(path).value_or(""), environment, cargo));
    *std::find(invocation_.words.begin(), invocation_.words.end(), path) = copy;
  }

  [[nodiscard]] double limit() const { return settings_.init_limit(line_.ranks().value_or(1)); }

  [[nodiscard]] bool is_time_to_end(const Standstill& standstill, double waited) const {
    if (!may_act() || settings_.on_hang == OnHang::kReport) return false;
    return settings_.on_hang == OnHang::kAbort || (standstill.is_proven() && waited >= kTimeoutsBeforeEnding * limit());
  }

  // Gives a status if it has ended the launcher.
  std::optional<int> look_at(Foreground& launcher, LauncherWatch& watch) {
    if (launcher.asked_to_end() == 0) since_asked_.restart();
    const bool is_deaf = may_act() && since_asked_.seconds() > kGraceSeconds;
    const auto standstill = watch.look(is_deaf ? std::min(kGraceSeconds, limit()) : limit());
    saw_rank_ = watch.saw_rank();
    if (saw_rank_ || !results_.ranks_folder().empty()) {
      stop_watching();
      return std::nullopt;
    }
    if (!standstill) return std::nullopt;
    if (!std::exchange(reported_, true)) announce(watch.explain(*standstill));
    if (!is_deaf && !is_time_to_end(*standstill, watch.idle_seconds())) return std::nullopt;
    end_process_tree(launcher.pid());
    if (is_deaf) return W_EXITCODE(0, launcher.asked_to_end());
    announce(
        {.id = "job-ended",
         .severity = Severity::kError,
         .message = fmt::format("ended the launcher with status {}, because of the hang reported above", kExitHang),
         .remedy = "follow that finding's remedy; MPITUNE_ON_HANG=report keeps the launcher for a debugger"});
    return W_EXITCODE(kExitHang, 0);
  }

  void stop_watching() {
    watching_ = false;
    if (!std::exchange(reported_, false)) return;
    announce({.id = "stall-cleared",
              .severity = Severity::kNote,
              .message = "the launcher has started ranks after all",
              .remedy = "raise MPITUNE_INIT_TIMEOUT if it is always this slow",
              .subject = "launcher"});
  }

  [[nodiscard]] Failure describe_failure(int status, bool was_cancelled) const {
    return {.launcher = line_.launcher ? base_name(line_.words[*line_.launcher]) : "",
            .status = status,
            .may_have_had_ranks = !results_.ranks_folder().empty() || settings_.mode == Mode::kObserve,
            .was_cancelled = was_cancelled,
            .error_output = error_output_.added(),
            .may_lack_call_back = line_.names_hosts() && line_.dialect != Dialect::kSrun && !saw_rank_,
            .no_call_back = why_no_call_back(line_.kind(), host_name({}), invocation_.environment),
            .environment = invocation_.environment};
  }

  // A failed job gets one finding, unless it has had one that says why.
  void explain(const Failure& failure, Findings ending) {
    const auto reported = results_.reported();
    const auto has_had = [&](const Strings& ids) {
      const auto is_one = [&](const auto& finding) { return has(ids, finding.id); };
      return any(reported, is_one) ||
             any(record_.findings, [&](const TimedFinding& timed) { return is_one(timed.finding); });
    };
    const bool is_explained =
        has_had({"limit-reached", "job-ended", "launcher-hang", "two-mpis"}) || failure.was_cancelled;
    if (const auto known = is_explained ? std::nullopt : explain_by_message(failure)) {
      std::erase_if(ending, [](const Finding& finding) { return finding.severity == Severity::kNote; });
      std::for_each(ending.begin(), ending.end(), print_finding);
      return announce(*known);
    }
    std::for_each(ending.begin(), ending.end(), print_finding);
    const bool has_error = any(reported, [](const auto& finding) { return finding.severity == Severity::kError; });
    const bool has_cause = has_had({"job-aborted", "job-interrupted", "job-ended", "launcher-hang", "launcher-mismatch",
                                    "rank-died", "stall", "transport-stall", "limit-reached", "two-mpis"});
    // A call after MPI_Finalize is named when the report has been written.
    if (!has_error && !has_cause && !contains(failure.error_output, "[invalid-argument]"))
      announce(explain_failure(failure));
  }

  // What only this process knows: the launcher's findings, and the end of a job whose daemons were killed.
  void add_to_log(bool is_part) const {
    const std::optional<report::Report> report = settings_.log.empty() ? std::nullopt : results_.report();
    if (!report) return;
    JobRecord record = job_record_of(*report);
    record.is_part = is_part;
    LogWriter writer(settings_.log);
    writer.write(record);
    writer.flush();
  }

  void finish(int status, bool was_cancelled) {
    if (status == 0) stop_watching();
    record_.span.end = clock_ns();
    record_.span.outcome = "no rank left a journal";
    record_.exit_state = reported_ ? ExitState::kHung : status == 0 ? ExitState::kFinalized : ExitState::kAborted;
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      const Findings untold = results_.complete();
      if (status == 0) std::for_each(untold.begin(), untold.end(), print_finding);
      if (status != 0) explain(describe_failure(status, was_cancelled), untold);
      const bool has_ranks = saw_rank_ || !results_.ranks_folder().empty();
      const bool has_journals = results_.has_journals();
      results_.record(record_);
      // Ranks that have left no journal here have logged the job under a name that only they know.
      if ((status != 0 || !record_.findings.empty()) && (has_journals || !has_ranks)) add_to_log(has_journals);
    } catch (const std::exception& error) {
      print_finding(feature_off("the report", error.what()));
    }
  }

  const CommandLine& line_;
  const Settings& settings_;
  std::string folder_;
  JobResults results_;
  LauncherRecord record_;
  Invocation invocation_;
  std::optional<TemporaryFolder> scratch_;
  std::optional<StoreServer> store_;
  Stopwatch since_asked_;
  ErrorOutput error_output_;
  bool saw_rank_ = false;
  bool watching_ = true;
  bool reported_ = false;
};

}  // namespace

void run_job(const Strings& words, std::optional<Severity> fail_on) {
  const Variables environment = current_environment();
  const CommandLine line = read_command_line(words, environment);
  Variables for_ranks = settings_on_command_line(line);
  for_ranks.insert(environment.begin(), environment.end());
  // A bad setting must not cost the job its turn in the queue. The ranks name it.
  const Config config = load_config(for_ranks, install_prefix());
  const Settings settings = settings_for_run(config);
  std::optional<Run> run;
  try {
    if (settings.mode != Mode::kOff) run.emplace(line, environment, settings, settings.mode != config.settings.mode);
  } catch (const std::exception& error) {
    print_finding(feature_off("mpitune", error.what()));
  }
  if (!run && fail_on) throw Error("--fail-on cannot judge a job that runs without mpitune");
  if (!run) become({words, environment});
  int status = run->carry_out();
  if (status == 0) status = run->judge(fail_on);
  run.reset();
  exit_like(status);
}

}  // namespace mpitune
