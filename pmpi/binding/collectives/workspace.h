// What the algorithms need for one of the program's communicators: private communicators and scratch memory. Both are
// bounded for the whole process, and are acquired by all members together or by none.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pmpi/binding/abi.h"
#include "tuner/collectives/placement.h"

namespace mpitune {

// A collective call on `comm`: whether it holds on every rank.
bool holds_on_all(bool holds, MPI_Comm comm);

class Workspace {
 public:
  // `world_ranks` are the members of `comm`. It makes no collective call.
  Workspace(MPI_Comm comm, int own_rank, std::span<const int> world_ranks);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // A collective call on the program's communicator. `is_willing` is this rank's vote.
  [[nodiscard]] bool acquire(uint64_t scratch_bytes, bool is_willing) noexcept;
  [[nodiscard]] char* scratch() const { return scratch_.get(); }

  const RankPlacement placement;
  const int rank;
  const int host;
  const int local_rank;

  // Their errors are returned. The last two exist only where the placement has two levels.
  MPI_Comm whole = MPI_COMM_NULL;
  MPI_Comm local = MPI_COMM_NULL;   // the ranks of this host
  MPI_Comm across = MPI_COMM_NULL;  // those with this local rank, by host; null unless every host has one

  // One for each rank, so that no algorithm has to allocate.
  std::vector<int> counts;
  std::vector<int> displacements;
  std::vector<MPI_Aint> offsets;
  std::vector<MPI_Request> requests;

 private:
  bool reserve_scratch(uint64_t bytes);
  bool make_communicators();
  template <class RankAt>
  bool make_communicator(MPI_Comm& made, int size, RankAt rank_at);
  void free_communicators();

  MPI_Comm comm_;
  std::vector<int> world_ranks_;
  std::unique_ptr<char[]> scratch_;
  uint64_t scratch_bytes_ = 0;
  bool lacks_communicators_ = false;
};

}  // namespace mpitune
