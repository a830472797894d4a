#include "pmpi/binding/error_handlers.h"

#include "pmpi/binding/callers.h"
#include "pmpi/binding/plain.h"
#include "pmpi/lifecycle/lifecycle.h"
#include "tracing/journal/open_call.h"

namespace mpitune {
namespace {

MPI_Errhandler comm_handler = MPI_ERRHANDLER_NULL;
MPI_Errhandler window_handler = MPI_ERRHANDLER_NULL;

// Returns only if the error is not the program's doing, or if its wrapper will say more.
bool report_refusal(int code) {
  const int error_class = error_class_of(code);
  const auto open =
      this_thread != nullptr ? open_call(this_thread->lane->read_latest(64).records) : std::vector<Record>();
  if (open.empty()) return false;
  if (error_class == MPI_ERR_TRUNCATE || error_class == MPI_ERR_IN_STATUS) return this_thread->error_is_pending = true;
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
      fmt::format("{} on rank {}: the MPI refuses it, at {}", kFunctions[open[0].function].name,
                  watch.lifecycle->rank(), announcement.mention(site_of(site)));
  raise_finding(announcement, site, true);
  return true;
}

template <class Handle, int (*set)(Handle, MPI_Errhandler), int (*invoke)(Handle, int)>
void on_error(Handle* handle, int* code, ...) {
  if (or_nothing([&] { return report_refusal(*code); })) return;
  set(*handle, MPI_ERRORS_ARE_FATAL);
  invoke(*handle, *code);
}

bool is_ours(MPI_Errhandler handler) {
  return handler != MPI_ERRHANDLER_NULL && (handler == comm_handler || handler == window_handler);
}

template <class Handle>
bool is_fatal(Handle handle, int (*get)(Handle, MPI_Errhandler*)) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (get(handle, &handler) != MPI_SUCCESS) return true;
  // MPICH gives no handler where the default one is in force.
  const bool fatal = handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRHANDLER_NULL || is_ours(handler);
  if (handler != MPI_ERRHANDLER_NULL) PMPI_Errhandler_free(&handler);
  return fatal;
}

// Only the MPI can make a reference to a handler that the program may free.
template <class Handle>
void give_fatal(Handle handle, MPI_Errhandler* given, int (*get)(Handle, MPI_Errhandler*),
                int (*set)(Handle, MPI_Errhandler)) {
  MPI_Errhandler ours = *given;
  set(handle, MPI_ERRORS_ARE_FATAL);
  get(handle, given);
  set(handle, ours);
  PMPI_Errhandler_free(&ours);
}

}  // namespace

void catch_errors_on(MPI_Comm comm) {
  if (comm_handler == MPI_ERRHANDLER_NULL) {
    PMPI_Comm_create_errhandler(on_error<MPI_Comm, PMPI_Comm_set_errhandler, PMPI_Comm_call_errhandler>, &comm_handler);
    PMPI_Win_create_errhandler(on_error<MPI_Win, PMPI_Win_set_errhandler, PMPI_Win_call_errhandler>, &window_handler);
  }
  if (is_fatal(comm, PMPI_Comm_get_errhandler)) PMPI_Comm_set_errhandler(comm, comm_handler);
}

void catch_errors_in(MPI_Win window) {
  if (window_handler != MPI_ERRHANDLER_NULL) PMPI_Win_set_errhandler(window, window_handler);
}

bool errors_are_fatal(const Arguments& arguments) {
  Thread* const thread = this_thread;
  if (thread != nullptr && arguments.has(Kind::kComm) && thread->communicator(arguments).object)
    return is_fatal(arguments.get<MPI_Comm>(Kind::kComm), PMPI_Comm_get_errhandler);
  if (arguments.has(Kind::kWindow) || arguments.is(id::MPI_Win_free)) {
    auto window = window_argument(arguments);
    if (thread != nullptr && thread->windows[word_of(window)].object) return is_fatal(window, PMPI_Win_get_errhandler);
  }
  // Files and sessions return their errors unless told otherwise. Other errors go to the world, or since MPI 4 to self.
  int initialized = 0;
  PMPI_Initialized(&initialized);
  return initialized != 0 && arguments.function->role != Role::kFile &&
         is_fatal(MPI_COMM_WORLD, PMPI_Comm_get_errhandler) && is_fatal(MPI_COMM_SELF, PMPI_Comm_get_errhandler);
}

int handle_get_errhandler(Arguments arguments) {
  const int status = shared_plain(arguments);
  auto* const given = from_word<MPI_Errhandler*>(arguments.words[1]);
  if (status != MPI_SUCCESS || !is_ours(*given)) return status;
  if (arguments.has(Kind::kComm)) {
    give_fatal(arguments.get<MPI_Comm>(Kind::kComm), given, PMPI_Comm_get_errhandler, PMPI_Comm_set_errhandler);
  } else {
    give_fatal(arguments.get<MPI_Win>(Kind::kWindow), given, PMPI_Win_get_errhandler, PMPI_Win_set_errhandler);
  }
  return status;
}

int handle_set_errhandler(Arguments arguments) {
  if (comm_handler != MPI_ERRHANDLER_NULL && watch.on &&
      from_word<MPI_Errhandler>(arguments.words[1]) == MPI_ERRORS_ARE_FATAL)
    arguments.words[1] = word_of(arguments.has(Kind::kComm) ? comm_handler : window_handler);
  const int status = shared_plain(arguments);
  if (status != MPI_SUCCESS || !watch.strict || this_thread == nullptr || !arguments.has(Kind::kComm)) return status;
  if (const auto& communicator = this_thread->communicator(arguments).object)
    communicator->errors_are_fatal = is_ours(from_word<MPI_Errhandler>(arguments.words[1]));
  return status;
}

}  // namespace mpitune
