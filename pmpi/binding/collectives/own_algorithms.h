// Makes the MPI run one of its own algorithms for one call, by setting its control variables meanwhile.
#pragma once

#include "pmpi/binding/collectives/tuned_call.h"
#include "tuner/collectives/plan.h"

namespace mpitune {

class OwnAlgorithms {
 public:
  // A collective call on MPI_COMM_WORLD. It keeps those that every rank can set, and none if threads may call the MPI
  // at the same time.
  void find(const std::vector<OwnAlgorithm>& wanted) noexcept;
  void close() const;

  [[nodiscard]] AlgorithmSet offered_for(TunedFunction function) const {
    return offered_.at(static_cast<size_t>(function));
  }
  // On the program's own communicator, so an error has gone to its handler.
  [[nodiscard]] int run(Algorithm algorithm, const TunedCall& call) const;

 private:
  struct Switches {
    MPI_T_cvar_handle algorithm{};
    MPI_T_cvar_handle device{};
    std::array<int, kAlgorithms> values{};
  };

  bool look_up(const OwnAlgorithm& own);

  bool is_open_ = false;
  std::array<AlgorithmSet, kTunedFunctions.size()> offered_{};
  std::array<Switches, kTunedFunctions.size()> switches_{};
};

}  // namespace mpitune
