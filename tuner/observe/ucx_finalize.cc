#include "tuner/observe/ucx_finalize.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/redirect.h"
#include "platform/mpi_identity.h"

namespace mpitune {
namespace {

// The workers that MPICH has polled in MPI_Finalize, of which it has one for each of up to 64 VCIs.
struct OpenWorkers {
  std::array<void*, 64> handles{};
  size_t count = 0;
} open_workers;
constinit thread_local bool is_closing = false;

unsigned (*next_progress)(void*) = nullptr;
void (*next_destroy)(void*) = nullptr;
ssize_t (*next_read)(int, void*, size_t) = nullptr;

unsigned progress_and_remember(void* worker) {
  auto& [handles, count] = open_workers;
  if (is_closing && count < handles.size() && std::count(handles.begin(), handles.begin() + count, worker) == 0)
    handles[count++] = worker;
  return next_progress(worker);
}

void destroy_and_forget(void* worker) {
  is_closing = false;
  next_destroy(worker);
}

bool stays_silent_for_a_millisecond(int descriptor) {
  pollfd wanted{descriptor, POLLIN, 0};
  const int ready = poll(&wanted, 1, 1);
  return ready == 0 || (ready < 0 && errno == EINTR);
}

ssize_t read_with_progress(int descriptor, void* buffer, size_t size) {
  while (is_closing && open_workers.count > 0 && stays_silent_for_a_millisecond(descriptor)) {
    for (size_t index = 0; index < open_workers.count; ++index) {
      while (next_progress(open_workers.handles[index]) != 0) {
        // More may have arrived.
      }
    }
  }
  return next_read(descriptor, buffer, size);
}

}  // namespace

void progress_ucx_in_last_barrier() {
  redirect_import(is_mpi_library, "ucp_worker_destroy", &destroy_and_forget, next_destroy);
  if (next_destroy == nullptr) return;
  redirect_import(is_mpi_library, "ucp_worker_progress", &progress_and_remember, next_progress);
  redirect_import(is_mpi_library, "read", &read_with_progress, next_read);
  is_closing = true;
}

}  // namespace mpitune
