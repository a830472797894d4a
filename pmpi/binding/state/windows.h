// What mpitune knows of the program's windows. Only a window that a wrapped call has made is followed.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/state/communicators.h"
#include "pmpi/checks/epochs.h"

namespace mpitune {

struct Window {
  struct Extent {
    int64_t size;
    int64_t unit;
  };

  std::shared_ptr<Communicator> communicator;
  uint64_t made_by = 0;  // the number of that collective call
  const Function* function = nullptr;
  const void* site = nullptr;
  // The same members, with a count of its own for fences and the free.
  std::shared_ptr<Communicator> collectives;
  std::vector<Extent> extents;  // by rank, if they are known
  // What the program gave, where an empty window was padded.
  bool padded = false;
  void* base = nullptr;
  MPI_Aint size = 0;

  std::atomic<int> epochs_summary = Epochs::kNothingOpen;
  std::mutex lock;  // for the rest
  Epochs epochs;
  uint32_t access_group = 0;  // as numbered in the journal
  uint32_t exposure_group = 0;
  std::unordered_map<std::string, uint32_t> groups;
};

struct WindowEntry {
  HandleState state = HandleState::kUsable;
  std::shared_ptr<Window> object;  // if a wrapped call made it
};

inline WindowEntry learn_window(Word handle) { return {apparent_state(from_word<MPI_Win>(handle), MPI_WIN_NULL)}; }
using Windows = HandleTable<WindowEntry, learn_window>;

MPITUNE_HOT MPI_Win window_argument(const Arguments& arguments) {
  if (arguments.has(Kind::kWindow)) return arguments.get<MPI_Win>(Kind::kWindow);
  const MPI_Win* const pointer = arguments.get<MPI_Win*>(Kind::kWindowPointer);
  return pointer != nullptr ? *pointer : MPI_WIN_NULL;
}

// The memory that this rank gives to a new window.
inline Window::Extent extent_argument(const Arguments& arguments) {
  if (!arguments.has(Kind::kSize)) return {0, 1};
  return {arguments.get<MPI_Aint>(Kind::kSize), arguments.count(Kind::kUnit)};
}

inline void track_window(MPI_Win handle, const std::shared_ptr<Window>& window) {
  window->collectives = copy_communicator(*window->communicator, window->made_by);
  window->collectives->name = "a window's group";
  Windows::put(word_of(handle), {.object = window});
}

}  // namespace mpitune
