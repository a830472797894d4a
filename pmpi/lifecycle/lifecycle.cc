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

Lifecycle::Lifecycle(Config config, MpiIdentity mpi, FunctionTable functions)
    : self_{std::move(config), std::move(mpi)}, functions_(std::move(functions)) {}

Lifecycle* Lifecycle::create(std::string_view abi, FunctionTable functions) noexcept {
  const SpareDescriptors spare;
  bool speaks_for_job = true;
  try {
    const Variables environment = current_environment();
    const int rank = detect_launcher(environment, abi == "openmpi").rank;
    speaks_for_job = rank == 0;
    Config config = load_config(environment, install_prefix());
    start_debug_log({config.settings.debug, "rank", host_name(environment), rank});
    if (config.settings.mode == Mode::kOff) return nullptr;
    MpiIdentity mpi = identify_loaded_mpi();
    log_info("the program loads {} from {}", mpi.name(), mpi.library);
    if (!mpi.is_supported() || mpi.abi() != abi)
      throw Error(fmt::format("it does not know {} ({})", mpi.name(), base_name(mpi.library)));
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

void Lifecycle::before_init(const std::string& function, int thread_level) noexcept {
  const SpareDescriptors spare;
  self_.guarded("recording", [&] {
    whole_init_ = {.name = function, .begin = clock_ns()};
    start_recording();
    link().send(RecordSpan{whole_init_});
  });
  self_.guarded("tuning", [&] { agreement_.reach(contact_, thread_level, first_event_buffer_ != nullptr); });
  self_.guarded("tuning", [&] {
    contact_.hand_over();
    agreement_.apply();
    if (agreement_.verdict().end_job) rank() == 0 ? end_job(kExitError) : await_end();
  });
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
             !launcher.spawned) {
    self_.announce_for_job(feature_off("tuning", contact_.why_there_is_no_store()));
  }
}

bool Lifecycle::after_init(int world_size) noexcept {
  const SpareDescriptors spare;
  log_info("the MPI's own init has returned, with {} ranks", world_size);
  if (world_size != 0) self_.guarded("yielding", [&] { agreement_.hook_yields(); });
  self_.guarded("recording", [&] {
    self_.end_span(real_init_);
    agreement_.restore_environment();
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

bool Lifecycle::must_show_transport() const {
  return !settings().forbid.empty() && agreement_.is_unanimous() && agreement_.second_hosts_rank() != 0 &&
         agreement_.verdict().decision.transport.inter_node.empty();
}

void Lifecycle::note_transport(bool enforce) noexcept {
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

void Lifecycle::finish(ExitState exit_state) noexcept {
  if (process_ != getpid() || finished_.exchange(true)) return;
  self_.guarded("recording", [&] {
    const SpareDescriptors spare;
    if (exit_state == ExitState::kFinalized) agreement_.remember_absence();
    link().finish(exit_state);
  });
  // Open MPI's launcher fails a job in which a rank keeps its hold on PMIx.
  if (exit_state == ExitState::kFinalized) self_.guarded("leaving the launcher", [&] { contact_.release(); });
}

void Lifecycle::before_abort() noexcept {
  if (process_ != getpid() || finished_.exchange(true)) return;
  self_.guarded("recording", [&] { link().end_all(ExitState::kAborted); });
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
