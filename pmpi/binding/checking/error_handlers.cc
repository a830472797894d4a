#include "pmpi/binding/checking/error_handlers.h"

#include <fmt/format.h>

#include <atomic>
#include <cstdarg>
#include <vector>

#include "common/text.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/services/rank.h"
#include "pmpi/binding/state/thread.h"
#include "pmpi/binding/state/tracking.h"
#include "pmpi/binding/state/windows.h"
#include "protocol/announcement.h"
#include "tracing/journal/open_call.h"

namespace mpitune {
namespace {

// In the MPICH family, an object that has not been given a handler uses the one that MPI_COMM_SELF has been given
// (from MPI 4.1 on), or else that of MPI_COMM_WORLD. A handler cannot be taken off again.
const bool kFallsBack =
    kAbi == Abi::kStandard ? dlsym(RTLD_DEFAULT, "ompi_mpi_finalize") == nullptr : kAbi == Abi::kMpich;

MPI_Errhandler for_unset = MPI_ERRHANDLER_NULL;  // on MPI_COMM_WORLD, and inherited from it
MPI_Errhandler for_fatal = MPI_ERRHANDLER_NULL;
MPI_Errhandler for_windows = MPI_ERRHANDLER_NULL;
bool falls_back_on_self = false;
std::atomic<ErrorHandling> self_handling = ErrorHandling::kNotSet;
std::atomic<ErrorHandling> world_handling = ErrorHandling::kNotSet;

struct Fallback {
  MPI_Comm comm;
  ErrorHandling handling;
};

Fallback fallback() {
  if (falls_back_on_self && self_handling != ErrorHandling::kNotSet) return {MPI_COMM_SELF, self_handling};
  return {MPI_COMM_WORLD, kFallsBack ? world_handling.load() : ErrorHandling::kFatal};
}

bool is_fatal(ErrorHandling handling) {
  if (handling == ErrorHandling::kNotSet) handling = fallback().handling;
  return handling == ErrorHandling::kNotSet || handling == ErrorHandling::kFatal;
}

bool is_ours(MPI_Errhandler handler) {
  return handler != MPI_ERRHANDLER_NULL && (handler == for_unset || handler == for_fatal || handler == for_windows);
}

// The MPI names MPI_ERRORS_ARE_FATAL, or no handler, only where none was set: a program that sets it gets ours.
ErrorHandling handling_by(MPI_Errhandler handler) {
  if (handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRHANDLER_NULL || handler == for_unset)
    return ErrorHandling::kNotSet;
  if (is_ours(handler)) return ErrorHandling::kFatal;
  return handler == MPI_ERRORS_RETURN ? ErrorHandling::kReturn : ErrorHandling::kOwnHandler;
}

template <class Handle>
ErrorHandling ask_handling(Handle handle, int (*get)(Handle, MPI_Errhandler*)) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  get(handle, &handler);
  const ErrorHandling handling = handling_by(handler);
  if (handler != MPI_ERRHANDLER_NULL) PMPI_Errhandler_free(&handler);
  return handling;
}

// Returns whether the call's wrapper will say more.
bool report_mpi_error(int code) {
  const int error_class = error_class_of(code);
  const auto open =
      this_thread != nullptr ? open_call(this_thread->event_buffer->read_latest(64).records) : std::vector<Record>();
  if (open.empty()) return false;
  if (error_class == MPI_ERR_TRUNCATE || error_class == MPI_ERR_IN_STATUS) {
    this_thread->deferred_error = code;
    return this_thread->has_fatal_truncation = true;
  }
  if (!has(std::array{MPI_ERR_BUFFER,   MPI_ERR_COUNT,   MPI_ERR_TYPE, MPI_ERR_TAG,      MPI_ERR_COMM,
                      MPI_ERR_RANK,     MPI_ERR_REQUEST, MPI_ERR_ROOT, MPI_ERR_GROUP,    MPI_ERR_OP,
                      MPI_ERR_TOPOLOGY, MPI_ERR_DIMS,    MPI_ERR_ARG,  MPI_ERR_KEYVAL,   MPI_ERR_BASE,
                      MPI_ERR_DISP,     MPI_ERR_SIZE,    MPI_ERR_INFO, MPI_ERR_RMA_SYNC, MPI_ERR_RMA_RANGE},
           error_class))
    return false;
  std::array<char, 1024> text{};
  int length = 0;
  PMPI_Error_string(code, text.data(), &length);
  const void* const site = from_word<const void*>(open[0].first);
  Announcement announcement{
      {.id = "invalid-argument", .evidence = split(text.data(), "\n"), .remedy = "correct the call"}};
  announcement.finding.message =
      fmt::format("{} on rank {}: the MPI library rejects the call, at {}", kFunctions[open[0].function].name,
                  own_world_rank(), announcement.mention(site_of(site)));
  raise_finding(announcement, site, true);
  return false;
}

#ifdef OPEN_MPI
// Open MPI gives a handler the name of the call that failed. MPI_Comm_call_errhandler would put its own in its place.
template <class Handle>
void abort_as_the_mpi_would(Handle* handle, int* code, const char* call) {
  const char* const handler = std::is_same_v<Handle, MPI_Comm> ? "ompi_mpi_errors_are_fatal_comm_handler"
                                                               : "ompi_mpi_errors_are_fatal_win_handler";
  if (void* const found = dlsym(RTLD_DEFAULT, handler))
    reinterpret_cast<void (*)(Handle*, int*, ...)>(found)(handle, code, call, nullptr);
  PMPI_Abort(MPI_COMM_WORLD, *code);
}
#else
// The code carries the whole error stack.
template <class Handle>
void abort_as_the_mpi_would(Handle* /*handle*/, const int* code, const char* /*call*/) {
  PMPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  PMPI_Comm_call_errhandler(MPI_COMM_SELF, *code);
}
#endif

template <class Handle, ErrorHandling kStandsFor>
void on_error(Handle* handle, int* code, ...) {
  if (!is_fatal(kStandsFor)) {
    // The MPI holds its locks here, so the program's handler is called when the MPI has returned.
    if (this_thread != nullptr && this_thread->depth.get() != 0) this_thread->deferred_error = *code;
    return;
  }
  if (or_nothing([&] { return report_mpi_error(*code); })) return;
  va_list more;
  va_start(more, code);
  const char* const call = kFallsBack ? nullptr : va_arg(more, const char*);
  va_end(more);
  abort_as_the_mpi_would(handle, code, call);
}

// Only the MPI can make a reference to a handler that the program may free.
template <class Handle>
void return_fatal_handler(Handle handle, MPI_Errhandler* given, int (*get)(Handle, MPI_Errhandler*),
                          int (*set)(Handle, MPI_Errhandler)) {
  MPI_Errhandler ours = *given;
  set(handle, MPI_ERRORS_ARE_FATAL);
  get(handle, given);
  set(handle, ours);
  PMPI_Errhandler_free(&ours);
}

}  // namespace

void catch_fatal_errors() {
  int version = 0;
  int subversion = 0;
  PMPI_Get_version(&version, &subversion);
  falls_back_on_self = kFallsBack && std::pair(version, subversion) >= std::pair(4, 1);
  PMPI_Comm_create_errhandler(on_error<MPI_Comm, ErrorHandling::kNotSet>, &for_unset);
  PMPI_Comm_create_errhandler(on_error<MPI_Comm, ErrorHandling::kFatal>, &for_fatal);
  PMPI_Win_create_errhandler(on_error<MPI_Win, ErrorHandling::kFatal>, &for_windows);
  world_handling = error_handling_of(MPI_COMM_WORLD);
  self_handling = error_handling_of(MPI_COMM_SELF);
  if (world_handling == ErrorHandling::kNotSet) PMPI_Comm_set_errhandler(MPI_COMM_WORLD, for_unset);
  if (!kFallsBack && self_handling == ErrorHandling::kNotSet) PMPI_Comm_set_errhandler(MPI_COMM_SELF, for_unset);
}

void catch_errors_in(MPI_Win window) {
  if (!kFallsBack && for_windows != MPI_ERRHANDLER_NULL) PMPI_Win_set_errhandler(window, for_windows);
}

ErrorHandling error_handling_of(MPI_Comm comm) {
  return check_options.is_strict ? ask_handling(comm, PMPI_Comm_get_errhandler) : ErrorHandling::kNotSet;
}

bool errors_are_fatal(const Communicator& communicator) { return is_fatal(communicator.error_handling); }

bool errors_are_fatal(const Arguments& arguments) {
  Thread* const thread = this_thread;
  if (thread != nullptr && arguments.has(Kind::kComm)) {
    if (const auto& communicator = thread->communicator(arguments).object) return errors_are_fatal(*communicator);
  }
  if (thread != nullptr && (arguments.has(Kind::kWindow) || arguments.is(id::MPI_Win_free))) {
    auto window = window_argument(arguments);
    if (thread->windows[word_of(window)].object) return is_fatal(ask_handling(window, PMPI_Win_get_errhandler));
  }
  // Files and sessions return their errors unless told otherwise. Other errors go to the world, or since MPI 4 to self.
  int initialized = 0;
  PMPI_Initialized(&initialized);
  return initialized != 0 && arguments.function->role != Role::kFile && is_fatal(world_handling) &&
         is_fatal(self_handling);
}

// MPICH 5 returns MPI_SUCCESS from a call whose error has gone to any handler but a predefined one.
int finish_deferred_error(Thread& thread, int status) {
  const int code = std::exchange(thread.deferred_error, MPI_SUCCESS);
  const Fallback target = fallback();
  if (thread.has_fatal_truncation || target.handling != ErrorHandling::kOwnHandler) return code;
  PMPI_Comm_call_errhandler(target.comm, code);
  return status;
}

void hide_our_error_handler(const Arguments& arguments) {
  auto* const given = from_word<MPI_Errhandler*>(arguments.words[1]);
  if (!is_ours(*given)) return;
  if (arguments.has(Kind::kComm)) {
    return_fatal_handler(arguments.get<MPI_Comm>(Kind::kComm), given, PMPI_Comm_get_errhandler,
                         PMPI_Comm_set_errhandler);
  } else {
    return_fatal_handler(arguments.get<MPI_Win>(Kind::kWindow), given, PMPI_Win_get_errhandler,
                         PMPI_Win_set_errhandler);
  }
}

void substitute_our_error_handler(const Arguments& arguments) {
  if (for_fatal != MPI_ERRHANDLER_NULL && from_word<MPI_Errhandler>(arguments.words[1]) == MPI_ERRORS_ARE_FATAL)
    arguments.words[1] = word_of(arguments.has(Kind::kComm) ? for_fatal : for_windows);
}

void track_error_handler(const Arguments& arguments) {
  if (!arguments.has(Kind::kComm)) return;
  const ErrorHandling handling = handling_by(from_word<MPI_Errhandler>(arguments.words[1]));
  auto comm = arguments.get<MPI_Comm>(Kind::kComm);
  if (comm == MPI_COMM_WORLD) world_handling = handling;
  if (comm == MPI_COMM_SELF) self_handling = handling;
  if (const auto communicator = Communicators::look_up(word_of(comm)).value.object)
    communicator->error_handling = handling;
}

}  // namespace mpitune
