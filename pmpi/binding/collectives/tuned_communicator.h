// Tunes the collectives of one of the program's communicators. The standard lets one thread at a time make collective
// calls on it, in the same order on all members. So each member counts the same calls, and they agree at fixed counts,
// by a reduction on that communicator.
#pragma once

#include "pmpi/binding/collectives/tuned_call.h"
#include "pmpi/binding/collectives/workspace.h"
#include "pmpi/binding/state/communicators.h"
#include "tuner/collectives/selection.h"

namespace mpitune {

class TunedCommunicator {
 public:
  TunedCommunicator(MPI_Comm comm, const Communicator& communicator, bool is_early);
  TunedCommunicator(const TunedCommunicator&) = delete;
  TunedCommunicator& operator=(const TunedCommunicator&) = delete;
  ~TunedCommunicator();

  // A collective call. It sets `communicator.tuning.tuned` on all members or on none. `is_early` means that only the
  // cache speaks for it, and not the calls made so far.
  static void open(MPI_Comm comm, Communicator& communicator, bool is_early) noexcept;
  // The delete callback of the attribute that `open` sets.
  static int when_freed(MPI_Comm comm, int keyval, void* value, void* state);

  // Either counts a call that needs nothing but the MPI's default, or returns false, and `run` must follow.
  bool passes(const CallClass& calls) {
    uint64_t& left = plain_calls_[calls.index()];
    if (left == 0) return false;
    --left;
    return true;
  }
  // Returns what the program is to get. An error has gone to the communicator's error handler.
  int run(const TunedCall& call);

  // Null before the first call of the class.
  [[nodiscard]] const Selection* selection(const CallClass& calls) const;

 private:
  // In nanoseconds: each call of a timed stretch, the wait after them, and at the very end the overhead. Integers give
  // all ranks the same sums.
  using Times = std::array<uint64_t, kMostTimedCalls + 2>;

  struct ClassState {
    Selection selection;
    uint64_t done = 0;  // calls of the stretch
    uint64_t bytes = 0;
    Times times{};
    AlgorithmSet acquired = 0;
    int verdicts_recorded = 0;
  };

  [[nodiscard]] Alternatives alternatives_of(const CallClass& calls) const;
  ClassState& state_of(const TunedCall& call);
  bool prepare(ClassState& state, Algorithm algorithm, const TunedCall& call);
  int run_with(Algorithm algorithm, const TunedCall& call);
  int rotate(ClassState& state, const TunedCall& call);
  Timing agree_on_timing(ClassState& state, const TunedCall& call) const;
  void end_stretch(ClassState& state, const TunedCall& call);
  void pass_plain_calls(ClassState& state, const CallClass& calls);

  Workspace space_;
  bool is_early_;
  std::array<uint64_t, CallClass::kCount> plain_calls_{};
  std::array<std::optional<ClassState>, CallClass::kCount> classes_;
};

}  // namespace mpitune
