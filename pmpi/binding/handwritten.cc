#include "pmpi/binding/handwritten.h"

#include "pmpi/binding/call.h"

namespace mpitune {
namespace {

Lifecycle* lifecycle = nullptr;
std::atomic<bool> init_was_called = false;

// Open MPI connects lazily. Every rank is known to have the library, and takes part.
void talk_between_hosts() {
  MPI_Comm own = MPI_COMM_NULL;
  PMPI_Comm_dup(MPI_COMM_WORLD, &own);
  const int partner = lifecycle->roster()->hosts[1].ranks[0];
  char byte = 0;
  if (lifecycle->rank() == 0 || lifecycle->rank() == partner) {
    const int peer = partner - lifecycle->rank();
    PMPI_Sendrecv_replace(&byte, 1, MPI_BYTE, peer, 0, peer, 0, own, MPI_STATUS_IGNORE);
  }
  lifecycle->note_transport(true);
  PMPI_Barrier(own);  // nobody goes on before rank 0 has looked
  PMPI_Comm_free(&own);
}

// Some Fortran bindings finalize past the wrappers.
void at_exit() {
  int finalized = 0;
  PMPI_Finalized(&finalized);
  if (finalized != 0) lifecycle->finish(Fate::kFinalized);
}

template <class Next>
int initialize(const Arguments& call, int thread_level, Next next) {
  int initialized = 0;
  PMPI_Initialized(&initialized);
  if (init_was_called.exchange(true) || initialized != 0) return next();
  lifecycle->before_init(kFunctions[call.function].name, thread_level);
  const int status = next();
  int size = 0;
  if (status == MPI_SUCCESS) PMPI_Comm_size(MPI_COMM_WORLD, &size);
  if (!lifecycle->after_init(size)) return status;
  lifecycle->must_show_transport() ? talk_between_hosts() : lifecycle->note_transport(true);
  std::atexit(at_exit);
  try {
    start_watching(*lifecycle);
  } catch (const std::exception& error) {
    lifecycle->announce({feature_off("recording", error.what())});
  }
  return status;
}

}  // namespace

void set_lifecycle(Lifecycle& created) { lifecycle = &created; }

int handle_init(const Arguments& call, int (*next)(Word, Word), Word argc, Word argv) {
  return initialize(call, -1, [&] { return next(argc, argv); });
}

int handle_init_thread(const Arguments& call, int (*next)(Word, Word, Word, Word), Word argc, Word argv, Word required,
                       Word provided) {
  return initialize(call, static_cast<int>(required), [&] { return next(argc, argv, required, provided); });
}

int handle_finalize(const Arguments& call, int (*next)()) {
  if (!is_watching()) return next();
  lifecycle->note_transport(false);
  const int status = intercept(call, next);
  stop_watching();
  lifecycle->finish(Fate::kFinalized);
  return status;
}

int handle_abort(const Arguments& call, int (*next)(MPI_Comm, Word), MPI_Comm comm, Word errorcode) {
  return intercept(call, [&] {
    if (is_watching()) lifecycle->note_transport(false);
    lifecycle->before_abort();
    return next(comm, errorcode);
  });
}

int handle_session_init(const Arguments& call, int (*next)(Word, Word, Word), Word info, Word errhandler,
                        Word session) {
  if (!init_was_called) lifecycle->note_early_start(kFunctions[call.function].name, true);
  return next(info, errhandler, session);
}

int handle_t_init_thread(const Arguments& call, int (*next)(Word, Word), Word required, Word provided) {
  if (!init_was_called) lifecycle->note_early_start(kFunctions[call.function].name, false);
  return next(required, provided);
}

int handle_win_create(const Arguments& call, int (*next)(void*, MPI_Aint, int, Word, MPI_Comm, MPI_Win*), void* base,
                      MPI_Aint size, int unit, Word info, MPI_Comm comm, MPI_Win* win) {
  // No legal access reaches an empty window, so all of them can share one spare byte.
  alignas(64) static std::array<char, 64> spare;
  const bool pad = size == 0 && is_watching() && lifecycle->decision().window_mend.pad_empty_windows;
  const int status = intercept(call, [&] {
    return pad ? next(spare.data(), 1, unit, info, comm, win) : next(base, size, unit, info, comm, win);
  });
  if (Window* const window = pad && status == MPI_SUCCESS ? window_of(*win) : nullptr) {
    window->padded = true;
    window->base = base;
  }
  return status;
}

int handle_win_get_attr(const Arguments& /*call*/, int (*next)(MPI_Win, Word, Word, Word), MPI_Win win, Word keyval,
                        Word value, Word flag) {
  const int status = next(win, keyval, value, flag);
  Window* const window = status == MPI_SUCCESS && is_watching() ? window_of(win) : nullptr;
  if (window == nullptr || !window->padded) return status;
  if (static_cast<int>(keyval) == MPI_WIN_BASE) *reinterpret_cast<void**>(value) = window->base;
  if (static_cast<int>(keyval) == MPI_WIN_SIZE) *reinterpret_cast<MPI_Aint**>(value) = &window->size;
  return status;
}

}  // namespace mpitune
