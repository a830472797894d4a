// How the program has started the MPI, and whether it is finalizing. Any thread may read it without calling the MPI.
#pragma once

#include <atomic>
#include <optional>

#include "pmpi/api/binding_interface.h"
#include "pmpi/binding/abi.h"

namespace mpitune {

struct MpiState {
  int thread_level = MPI_THREAD_MULTIPLE;  // set before the first watched call
  std::atomic<bool> finalizing = false;    // the program will make no more calls
  std::atomic<int> sessions = 0;           // how many are open
};
inline constinit MpiState mpi_state;

void track_session(Word session, bool is_open);
std::optional<Word> any_open_session();

}  // namespace mpitune
