#include "pmpi/binding/checking/thread_level.h"

#include <fmt/format.h>

#include <atomic>

#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/state/mpi_state.h"

namespace mpitune {
namespace {

constinit std::atomic<Thread*> last_to_enter = nullptr;

}  // namespace

bool check_thread_level(const Arguments& arguments, Thread& thread) {
  if (!check_options.enabled || mpi_state.thread_level == MPI_THREAD_MULTIPLE || !has_several_threads()) return false;
  if (mpi_state.thread_level != MPI_THREAD_SERIALIZED && is_main_thread(thread)) return false;
  if (arguments.function->role == Role::kLocal) return true;
  if (mpi_state.thread_level != MPI_THREAD_SERIALIZED) {
    report_misuse(
        arguments,
        fmt::format("it is called from a thread other than the one that initialized MPI, but the thread level is {}",
                    mpi_state.thread_level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED"));
    return false;
  }
  const Thread* const before = last_to_enter.exchange(&thread);
  if (before != nullptr && before != &thread && before->depth.get() != 0)
    report_misuse(arguments, "another thread is inside MPI, but the thread level is MPI_THREAD_SERIALIZED");
  return true;
}

}  // namespace mpitune
