#include "pmpi/binding/startup/start_and_end.h"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <exception>
#include <memory>
#include <vector>

#include "common/files.h"
#include "common/text.h"
#include "pmpi/binding/admission.h"
#include "pmpi/binding/checking/balances.h"
#include "pmpi/binding/checking/compare_collectives.h"
#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/checking/fenced_accesses.h"
#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/checking/leaks.h"
#include "pmpi/binding/checking/leftovers.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/checking/private_messages.h"
#include "pmpi/binding/collectives/job.h"
#include "pmpi/binding/collectives/sweep.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/interception/direct_calls.h"
#include "pmpi/binding/startup/dying.h"
#include "pmpi/binding/startup/rank_lifecycle.h"
#include "pmpi/binding/startup/verify_abi.h"
#include "pmpi/binding/state/gate.h"
#include "pmpi/binding/state/mpi_state.h"
#include "pmpi/binding/state/snapshot.h"
#include "pmpi/lifecycle/start_up_metadata.h"

namespace mpitune {
namespace {

std::atomic<bool> has_started = false;
std::atomic<bool> has_started_tools = false;
std::atomic<bool> has_aborted = false;  // an MPI may abort by calling exit
const Arguments* finalize_call = nullptr;

Communicator& communicator_behind(MPI_Comm handle) {
  Communicator* const found = Communicators::table().find(word_of(handle)).value.object.get();
  return found != nullptr ? *found : throw std::bad_alloc();
}

// Open MPI connects lazily, so only a message between two hosts shows which transport it uses. All ranks call this.
void connect_two_hosts(Lifecycle& lifecycle) {
  MPI_Comm own = MPI_COMM_NULL;
  PMPI_Comm_dup(MPI_COMM_WORLD, &own);
  const int partner = lifecycle.agreement().second_hosts_rank();
  char byte = 0;
  if (lifecycle.rank() == 0 || lifecycle.rank() == partner) {
    const int peer = partner - lifecycle.rank();
    PMPI_Sendrecv_replace(&byte, 1, MPI_BYTE, peer, 0, peer, 0, own, MPI_STATUS_IGNORE);
  }
  lifecycle.note_transport(true);
  PMPI_Barrier(own);  // nobody goes on before rank 0 has looked
  PMPI_Comm_free(&own);
}

// MPI_Finalize counts as a last collective call on MPI_COMM_WORLD.
void compare_for_the_last_time(const Arguments* finalize) {
  std::vector<std::shared_ptr<Communicator>> others;
  Communicator& world = communicator_behind(MPI_COMM_WORLD);
  Communicators::table().for_each([&](const CommunicatorEntry& entry) {
    if (entry.object && entry.object.get() != &world) others.push_back(entry.object);
  });
  for (const auto& communicator : others) stop_comparing_collectives(*communicator);
  if (world.comparison && finalize != nullptr) {
    const CommonArguments common{id::MPI_Finalize};
    const uint64_t number = world.collectives.get() + 1;
    world.balance.shape += Checksum::of(common, number, world.rank, world.size).shape;
    compare_collectives(*finalize, world, {finalize->function, finalize->caller, number, common}, nullptr);
  }
  stop_comparing_collectives(world);
  close_private_communicator();
}

void send_final_metadata() {
  Lifecycle& lifecycle = *rank_lifecycle;
  lifecycle.note_transport(false);
  if (check_options.enabled && !has_unseen_calls() && !has_lost_track() && !lifecycle.link().is_blind())
    lifecycle.self().update({.balances = all_balances()});
}

// The attributes of MPI_COMM_SELF are deleted first thing in MPI_Finalize, the oldest last. So this runs after the
// program's own clean-up callbacks, while MPI can still be called.
int after_last_call(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
  const bool is_last = is_watching() && finalize_call != nullptr && mpi_state.sessions == 0;
  if (is_last && check_options.enabled) or_nothing([] { check_leftovers(*finalize_call); });
  if (is_last && check_options.is_strict) {
    or_nothing(report_leaks);
    if (!has_unseen_calls())
      or_nothing([] { rank_lifecycle->self().update({.fenced_accesses = take_fenced_accesses()}); });
  }
  mpi_state.finalizing = is_last;
  // Whatever sessions this rank still has, the others wait for it here.
  if (check_options.compares_calls) or_nothing([] { compare_for_the_last_time(finalize_call); });
  stop_tuning_collectives();
  if (is_last) {
    or_nothing(send_final_metadata);
    rank_lifecycle->before_closing_transport();
  }
  return MPI_SUCCESS;
}

void watch_world() {
  check_options.may_communicate = rank_lifecycle->is_together();
  check_options.compares_calls = check_options.may_communicate && rank_lifecycle->settings().check == Check::kStrict;
  const int* highest_tag = nullptr;
  int found = 0;
  PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&highest_tag), &found);
  if (found != 0) check_options.highest_tag = *highest_tag;
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval([](MPI_Comm, int, void*, void*, void*, int* copied) { return *copied = MPI_SUCCESS; },
                          after_last_call, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  PMPI_Comm_free_keyval(&key);

  if (check_options.compares_calls) open_private_communicator();
  if (check_options.is_strict) catch_fatal_errors();
  for (auto handle : {MPI_COMM_WORLD, MPI_COMM_SELF}) start_comparing(handle, communicator_behind(handle));
}

void abort_world(int status) {
  has_aborted = true;
  PMPI_Abort(MPI_COMM_WORLD, status);
}

// The standard ABI is young, and its libraries are verified even where their vendor's own ABI is known.
bool abi_fits(bool has_world) noexcept {
  Lifecycle& lifecycle = *rank_lifecycle;
  if (kAbi != Abi::kStandard && lifecycle.self().mpi.is_tunable()) return true;
  const std::string difference = or_nothing([&] { return find_abi_difference(has_world); });
  int rank = lifecycle.rank();
  if (has_world) PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const bool fits = lifecycle.after_verifying(difference, rank);
  check_options.enabled &= fits;
  if (fits && has_world && !lifecycle.self().mpi.is_tunable()) lifecycle.self().abort_through_mpi = abort_world;
  return fits;
}

void begin(bool has_world) noexcept {
  Lifecycle& lifecycle = *rank_lifecycle;
  try {
    list_threads_after_init();
    if (has_world) PMPI_Query_thread(&mpi_state.thread_level);
    if (has_world) watch_world();
    lifecycle.link().describe_with(take_snapshot);
    start_watching(lifecycle.first_event_buffer());
    if (lifecycle.first_event_buffer() != nullptr && !lifecycle.link().is_blind())
      prepare_last_words(lifecycle.first_event_buffer()->last_words(), lifecycle.settings().mode == Mode::kOn);
  } catch (const std::exception& error) {
    lifecycle.self().announce({feature_off("recording", error.what())});
  }
}

// A rank that cannot watch its calls must still tell the others so.
void tune_collectives(Lifecycle& lifecycle, int size) noexcept {
  const Settings& settings = lifecycle.settings();
  if (settings.collectives == Collectives::kOff || settings.mode != Mode::kOn || size == 1) return;
  if (!lifecycle.is_together() || !lifecycle.self().mpi.is_tunable()) {
    lifecycle.self().guarded(kCollectiveTuning, [&] {
      const MpiIdentity& mpi = lifecycle.self().mpi;
      lifecycle.self().announce_for_job(feature_off(
          kCollectiveTuning, mpi.is_tunable() ? "not every rank is known to have the library, with the same settings"
                                              : why_not_tunable(mpi)));
    });
    return;
  }
  const auto& place = lifecycle.agreement().place();
  const bool can_tune = is_watching() && place && !place->ranks.empty();
  start_tuning_collectives(settings.collectives == Collectives::kAll, can_tune ? place->ranks[0] : kCannotTune);
  sweep_collectives_if_asked();
}

// For an MPI_Init that follows a session. Other ranks may have started with that call, and count on this one.
void join_world(Lifecycle& lifecycle) {
  if (lifecycle.must_show_transport()) connect_two_hosts(lifecycle);
  lifecycle.self().guarded("recording", watch_world);
  tune_collectives(lifecycle, lifecycle.self().launcher.size);
}

bool mpi_has_been_initialized() {
  int initialized = 0;
  PMPI_Initialized(&initialized);
  return initialized != 0;
}

void finish_at_exit(int exit_status) {
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  if (initialized == finalized && mpi_state.sessions == 0) {
    stop_watching();
    rank_lifecycle->finish(ExitState::kFinalized);
    return;
  }
  if (exit_status == 0 && check_options.enabled) or_nothing(warn_of_exit);
  if (!rank_lifecycle->has_finished()) tell_of_exit(exit_status);
}

// A scheduler may kill the daemon as soon as the ranks have gone, so the last one waits for the report. The launcher
// kills it meanwhile if another rank exits with an error, so first it does all that exit would do with its streams.
void at_very_end(int exit_status, void* /*data*/) {
  if (has_aborted) return;
  if (!has_started) return rank_lifecycle->leave_after_tool_init(mpi_has_been_initialized());
  if (is_watching()) finish_at_exit(exit_status);
  if (!rank_lifecycle->results_are_due()) return;
  fcloseall();
  rank_lifecycle->await_results();
}

// A program may finalize in an exit handler or in any library's destructor. What is registered now runs after them all.
[[gnu::destructor]] void register_very_end() {
  if (has_started || has_started_tools) on_exit(at_very_end, nullptr);
}

// MPICH's MPI_Abort on a communicator of one rank just calls exit.
bool abort_only_exits(const Call& call) {
  const auto& communicator = call.thread().communicator(call.arguments()).object;
  return kAbi != Abi::kOpenMpi && communicator && communicator->size == 1 &&
         call.arguments().get<MPI_Comm>(Kind::kComm) != MPI_COMM_WORLD;
}

bool handles_cancellation() {
  return any(std::array{SIGINT, SIGTERM, SIGHUP}, [](int number) {
    struct sigaction action {};
    return sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  });
}

}  // namespace

int handle_init(Arguments arguments) {
  Lifecycle& lifecycle = *rank_lifecycle;
  const bool is_initialized = mpi_has_been_initialized();
  if (has_started.exchange(true) || is_initialized) {
    if (is_initialized && is_watching()) or_nothing([&] { report_misuse(arguments, "MPI is already initialized"); });
    const int status = shared_plain(arguments);
    if (status == MPI_SUCCESS && !is_initialized && lifecycle.is_together() && !lifecycle.has_finished())
      join_world(lifecycle);
    return status;
  }
  or_nothing([&] {
    // A tool behind mpitune could start a thread of its own there.
    if (is_part_of_mpi(base_name(locate(map_code(), word_of(arguments.next)).module))) list_threads_before_init();
  });
  lifecycle.self().state.handles_cancellation = handles_cancellation();
  lifecycle.before_init(arguments.function->name, arguments.is(id::MPI_Init)
                                                      ? -1
                                                      : neutral_thread_level(kAbi, from_word<int>(arguments.words[2])));
  const int status = arguments.forward();
  int size = 0;
  if (status == MPI_SUCCESS) PMPI_Comm_size(MPI_COMM_WORLD, &size);
  if (!lifecycle.after_init(size) || !abi_fits(true)) return status;
  lifecycle.must_show_transport() ? connect_two_hosts(lifecycle) : lifecycle.note_transport(true);
  begin(true);
  tune_collectives(lifecycle, size);
  return status;
}

int handle_session_init(Arguments arguments) {
  Lifecycle& lifecycle = *rank_lifecycle;
  const bool is_first = !has_started.exchange(true);
  if (is_first) {
    // A tool in front of mpitune may have called PMPI_Init.
    if (mpi_has_been_initialized()) lifecycle.note_early_start("PMPI_Init", true);
    lifecycle.before_session_init(arguments.function->name);
  }
  const int status = is_first ? arguments.forward() : shared_plain(arguments);
  if (status == MPI_SUCCESS)
    or_nothing([&] { track_session(word_of(*from_word<Session*>(arguments.words[2])), true); });
  if (is_first && lifecycle.after_session_init(status == MPI_SUCCESS) && abi_fits(false)) begin(false);
  return status;
}

int handle_session_finalize(Arguments arguments) {
  const Word session = arguments.words[0] == 0 ? 0 : word_of(*from_word<const MPI_Comm*>(arguments.words[0]));
  if (mpi_state.sessions == 1) stop_catching_crashes();
  if (is_watching() && mpi_state.sessions == 1) rank_lifecycle->note_transport(false);
  const int status = shared_plain(arguments);
  if (status == MPI_SUCCESS) or_nothing([&] { track_session(session, false); });
  return status;
}

int handle_tool_init(Arguments arguments) {
  if (!has_started && !mpi_has_been_initialized() && !has_started_tools.exchange(true))
    rank_lifecycle->before_tool_init(arguments.function->name);
  return arguments.forward();
}

int handle_finalize(Arguments arguments) {
  stop_catching_crashes();  // the MPI may take its own handlers away, and unload them
  int status = MPI_SUCCESS;
  if (Call call(arguments); call) {
    finalize_call = &arguments;
    status = call.pass();
    finalize_call = nullptr;
  } else if (is_watching()) {
    return arguments.forward();  // it is inside the call that counts
  } else {
    status = arguments.forward();  // the launcher must still be told that this rank has finished
  }
  store_collective_choices();
  if (mpi_state.sessions != 0) return status;
  stop_watching();
  rank_lifecycle->finish(ExitState::kFinalized);
  return status;
}

int handle_abort(Arguments arguments) {
  Call call(arguments);
  if (call) {
    call.enter();
    rank_lifecycle->note_transport(false);
  }
  stop_catching_crashes();
  rank_lifecycle->before_abort(call && abort_only_exits(call));
  has_aborted = true;
  return call ? call.leave(call.forward()) : arguments.forward();
}

}  // namespace mpitune
