#include "pmpi/lifecycle/lifecycle.h"

#include <fmt/format.h>

#include "common/clock.h"
#include "common/debug_log.h"
#include "common/files.h"
#include "common/layout.h"
#include "common/soft_limits.h"
#include "pmpi/lifecycle/start_up_metadata.h"
#include "protocol/launcher_mismatch.h"
#include "tuner/policy/compare.h"
#include "tuner/policy/explain.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

std::string describe_misfit(const MpiIdentity& mpi, const std::string& misfit) {
  return fmt::format("{} ({}) does not have {} ABI: {}", mpi.name(), base_name(mpi.library), name_of(mpi.abi), misfit);
}

}  // namespace

Lifecycle::Lifecycle(Config config, MpiIdentity mpi, FunctionTable functions)
    : self_{std::move(config), std::move(mpi)}, functions_(std::move(functions)) {}

Lifecycle* Lifecycle::create(Abi abi, FunctionTable functions, std::string (*find_misfit)()) noexcept {
  const SpareDescriptors spare;
  bool speaks_for_job = true;
  try {
    const Variables environment = current_environment();
    const int rank = detect_launcher(environment, abi == Abi::kOpenMpi).rank;
    speaks_for_job = rank == 0;
    Config config = load_config(environment, install_prefix());
    start_debug_log({config.settings.debug, "rank", host_name(environment), rank});
    if (config.settings.mode == Mode::kOff) return nullptr;
    MpiIdentity mpi = identify_loaded_mpi();
    log_info("the program loads {} from {}", mpi.name(), mpi.library);
    if (mpi.abi != abi)
      throw Error(fmt::format("it does not know the ABI of {} ({})", mpi.name(), base_name(mpi.library)));
    if (const std::string misfit = mpi.is_tunable() ? "" : find_misfit(); !misfit.empty())
      throw Error(describe_misfit(mpi, misfit));
    // Never destroyed: other threads and exit handlers may use it to the last.
    return new Lifecycle(std::move(config), std::move(mpi), std::move(functions));
  } catch (const std::exception& error) {
    if (speaks_for_job) print_finding(feature_off("mpitune", error.what()));
    return nullptr;
  }
}

void Lifecycle::note_early_start(const char* function, bool used_launcher) noexcept {
  self_.guarded("tuning", [&] { self_.early_start = function; });
  self_.launcher_in_use |= used_launcher;
}

void Lifecycle::start_recording() {
  if (std::exchange(process_, getpid()) != 0) return;
  const SpareDescriptors spare;
  self_.environment = current_environment();
  const Launcher launcher = detect_launcher(self_.environment, self_.mpi.is_open_mpi());
  allow_more_processes(own_process_count(most_ranks_on_host(launcher, self_.environment)));
  contact_.connect();
  self_.state.has_other_job = self_.launcher.spawned;
  log_info("the launcher is {}, with {} ranks; the run is {}", name_of(self_.launcher.kind), self_.launcher.size,
           self_.launcher.run);
  link().speak_for_job(rank() == 0);
  link().connect(make_hello(settings(), self_.launcher, self_.mpi, self_.environment, functions_),
                 [this](int status) { contact_.abort_job(status); });
  first_event_buffer_ = &link().add_event_buffer(true);
}

void Lifecycle::prepare_to_announce() noexcept {
  self_.guarded("recording", [&] { start_recording(); });
}

void Lifecycle::agree(int thread_level) noexcept {
  if (std::exchange(has_agreed_, true)) return;
  self_.guarded("tuning", [&] { agreement_.reach(contact_, thread_level, first_event_buffer_ != nullptr); });
  self_.guarded("tuning", [&] {
    contact_.hand_over();
    agreement_.apply();
  });
}

// Without a launcher it may well be a tool that only lists the MPI's variables, and should not wait for trials.
void Lifecycle::before_tool_init(const char* function) noexcept {
  if (has_agreed_) return;
  const SpareDescriptors spare;
  self_.guarded("recording", [&] {
    const Launcher launcher = detect_launcher(current_environment(), self_.mpi.is_open_mpi());
    if (!would_tune() || !self_.mpi.is_tunable() || launcher.kind == LauncherKind::kNone)
      return note_early_start(function, false);
    self_.records_spans = false;  // the first span must be the init
    start_recording();
    agree(kThreadMultiple);  // the program has yet to say which level it wants
    self_.enter(Phase::kBeforeInit);
  });
  self_.records_spans = true;
}

void Lifecycle::leave_after_tool_init(bool mpi_has_started) noexcept {
  if (!has_agreed_ || process_ != getpid()) return;
  finish(ExitState::kWithdrawn);
  self_.guarded("leaving the launcher", [&] { mpi_has_started ? contact_.release() : contact_.leave_unused(); });
}

// Each session has a thread level of its own, and the transport must serve them all.
void Lifecycle::before_session_init(const std::string& function) noexcept {
  self_.starts_with_session = true;
  before_init(function, kThreadMultiple);
}

void Lifecycle::before_init(const std::string& function, int thread_level) noexcept {
  const SpareDescriptors spare;
  self_.guarded("recording", [&] {
    whole_init_ = {.name = function, .begin = clock_ns()};
    start_recording();
    link().send(RecordSpan{whole_init_});
  });
  agree(thread_level);
  if (agreement_.verdict().end_job) rank() == 0 ? end_job(kExitError) : await_end();
  self_.guarded("recording", [&] {
    self_.enter(Phase::kInit);
    real_init_ = self_.begin_span("the MPI's own init");
  });
}

void Lifecycle::compare_sizes(int world_size) {
  const Launcher& launcher = self_.launcher;
  if (world_size != launcher.size) self_.update({.ranks = std::max(world_size, rank() + 1)});
  if (world_size == 1 && launcher.size > 1) {
    self_.announce_for_job(explain_launcher_mismatch(launcher, self_.mpi, world_size));
  } else if (self_.state.attendance == Attendance::kNotTaken && agreement_.verdict().source == Source::kSkipped &&
             !launcher.spawned && self_.mpi.is_tunable()) {
    self_.announce_for_job(feature_off("tuning", contact_.why_there_is_no_store()));
  }
}

bool Lifecycle::after_init(int world_size) noexcept {
  const SpareDescriptors spare;
  log_info("the MPI's own init has returned, with {} ranks", world_size);
  if (world_size != 0) self_.guarded("yielding", [&] { agreement_.hook_yields(); });
  self_.guarded("recording", [&] {
    self_.end_span(real_init_);
    if (!self_.starts_with_session) agreement_.restore_environment();  // a later session may read it again
    if (world_size == 0) return;
    self_.update({.cpus = own_cpus()});
    compare_sizes(world_size);
    self_.end_span(whole_init_);
    self_.enter(Phase::kRunning);
  });
  // Of N jobs of one rank, the launcher's rank 0 owns the folder.
  if (world_size == 1 && self_.launcher.size > 1) {
    if (rank() != 0) finish(ExitState::kWithdrawn);
    self_.launcher.size = 1;
  }
  if (world_size == 0) finish(ExitState::kAborted);
  await_results();
  world_size_ = world_size;
  return !finished_;
}

// A session does not tell how many ranks there are.
bool Lifecycle::after_session_init(bool succeeded) noexcept {
  return after_init(succeeded ? std::max(self_.launcher.size, rank() + 1) : 0);
}

bool Lifecycle::after_verifying(const std::string& misfit, int world_rank) noexcept {
  // Every rank would otherwise have a daemon and a folder of its own.
  const bool is_lost = !self_.mpi.is_tunable() && self_.launcher.kind == LauncherKind::kNone && world_size_ > 1;
  self_.guarded("recording", [&] {
    if (world_rank != 0) return;
    if (!misfit.empty() || is_lost) {
      self_.announce(
          {feature_off("mpitune", misfit.empty() ? "it does not know the launcher of this " + self_.mpi.name()
                                                 : describe_misfit(self_.mpi, misfit))});
    } else if (!self_.mpi.is_tunable() && would_tune() && !self_.launcher.spawned) {
      self_.announce({feature_off("tuning", why_not_tunable(self_.mpi))});
    }
  });
  if (misfit.empty() && !is_lost) return true;
  finish(ExitState::kWithdrawn);
  await_results();
  return false;
}

void Lifecycle::before_joining_another_job(bool spawns) noexcept {
  if (process_ != getpid()) return;
  self_.guarded("tuning", [&] {
    if (spawns) std::call_once(has_spawned_, [&] { agreement_.hand_down_by_environment(); });
    std::call_once(has_met_another_job_, [&] {
      self_.state.has_other_job = true;
      link().send(self_.state);
    });
  });
}

bool Lifecycle::must_show_transport() const {
  return self_.mpi.is_tunable() && !settings().forbid.empty() && agreement_.is_unanimous() &&
         agreement_.second_hosts_rank() != 0 && agreement_.verdict().decision.transport.inter_node.empty();
}

void Lifecycle::note_transport(bool enforce) noexcept {
  if (!self_.mpi.is_tunable()) return;  // only its internals could tell
  const SpareDescriptors spare;
  self_.guarded("recording the transport", [&] {
    const MpiIdentity& mpi = self_.mpi;
    const Neighbours neighbours = find_neighbours(agreement_.place(), self_.launcher, self_.environment);
    const Transport transport = vendor_of(mpi.family).transport_in_use(mpi, neighbours);
    log_info("the transport in use is {}", encode(transport));
    if (transport != Transport()) self_.update({.transport = transport});
    if (const auto peers = enforce ? std::nullopt : vendor_of(mpi.family).peer_transports())
      self_.update({.peer_transports = peers});
    if (forbidden_word(transport, settings().forbid).empty() || (agreement_.all_are_present() && rank() != 0)) return;
    self_.announce({explain_forbidden(transport, settings().forbid)});
    if (enforce && settings().mode == Mode::kOn) end_job(kExitError);
  });
}

void Lifecycle::before_closing_transport() noexcept {
  if (settings().mode != Mode::kOn || !self_.mpi.is_tunable()) return;
  self_.guarded("the workaround for MPI_Finalize", [&] { vendor_of(self_.mpi.family).prepare_to_close(self_.mpi); });
}

void Lifecycle::finish(ExitState exit_state) noexcept {
  if (process_ != getpid()) return;
  self_.guarded("recording", [&] {
    if (finished_.exchange(true)) return;
    const SpareDescriptors spare;
    if (exit_state == ExitState::kFinalized) agreement_.remember_absence();
    link().finish(exit_state);
  });
  // Open MPI's launcher fails a job in which a rank keeps its hold on PMIx.
  if (exit_state == ExitState::kFinalized) self_.guarded("leaving the launcher", [&] { contact_.release(); });
}

void Lifecycle::before_abort(bool only_exits) noexcept {
  if (process_ != getpid() || finished_.exchange(true)) return;
  self_.guarded("recording", [&] { link().end_all(ExitState::kAborted, only_exits); });
}

bool Lifecycle::results_are_due() noexcept { return process_ == getpid() && link().results_are_due(); }

void Lifecycle::await_results() noexcept {
  if (process_ == getpid()) self_.guarded("recording", [&] { link().await_results(); });
}

void Lifecycle::end_job(int status) noexcept {
  self_.guarded("recording", [&] {
    self_.announce({{.id = "job-ended",
                     .severity = Severity::kError,
                     .message = fmt::format("ending the job with status {}, for the error above", status),
                     .remedy = "follow that finding's remedy"}});
  });
  before_abort();
  await_results();
  contact_.abort_job(status);
}

void Lifecycle::await_end() noexcept {
  for (Stopwatch waited; waited.seconds() < kLongestConversion;) sleep_seconds(0.2);
  contact_.abort_job(kExitError);
}

}  // namespace mpitune
