// What mpitune knows of the program's communicators and windows. It is learnt without any message.
#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "pmpi/watchdog/helper_link.h"

namespace mpitune {

struct Communicator {
  int rank = 0;
  int size = 1;
  bool is_inter = false;
  uint64_t id = 0;  // the same on all members
  std::string name;
  std::string members;  // empty unless it is one group within MPI_COMM_WORLD
  // The standard lets one thread at a time make collective calls on it, but any number send and receive.
  uint64_t collectives = 0;
  std::atomic<uint32_t> number = 0;  // in this rank's records
};

struct Window {
  std::shared_ptr<Communicator> communicator;
  uint64_t made_by = 0;  // the number of that collective call
  // What the program gave, where an empty window was padded.
  bool padded = false;
  void* base = nullptr;
  MPI_Aint size = 0;
};

// After the MPI's init.
void start_tracking(HelperLink& link);
// Null for MPI_COMM_NULL, or a handle that the MPI rejects.
Communicator* communicator_of(MPI_Comm handle) noexcept;
// Gives a new communicator an id that tells it from others with the same members.
void track_new_communicator(MPI_Comm handle, const Communicator& parent) noexcept;
// Defines it in the journal if need be; 0 for one that the trace cannot show.
uint32_t journal_number(Communicator& communicator) noexcept;

void track_window(MPI_Win handle, Communicator& communicator) noexcept;
// It stays valid until it is forgotten.
Window* window_of(MPI_Win handle) noexcept;
// To be called before the MPI frees it, and may give the handle to another thread.
std::optional<Window> forget_window(MPI_Win handle) noexcept;

}  // namespace mpitune
