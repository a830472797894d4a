#include "pmpi/binding/collectives/sweep.h"

#include <fmt/format.h>

#include "common/encoding.h"
#include "common/log.h"
#include "pmpi/binding/collectives/job.h"
#include "pmpi/binding/collectives/redirect.h"
#include "pmpi/binding/collectives/tuned_communicator.h"
#include "pmpi/binding/services/rank.h"
#include "pmpi/binding/state/tracking.h"
#include "tuner/protocol/assignment.h"

namespace mpitune {
namespace {

constexpr uint64_t kLargestSweptMessage = uint64_t{1} << 20U;
constexpr uint64_t kSweepBuffer = uint64_t{16} << 20U;
constexpr double kSlowestSweptCall = 0.1;  // larger sizes are left to the program's own calls

// Returns the default's time.
double sweep_class(TunedCommunicator& tuned, const CallClass& calls, char* buffers) {
  const int count = static_cast<int>(calls.up_to / sizeof(int64_t));
  auto type = calls.is_inexact ? MPI_DOUBLE : MPI_INT64_T;
  const TunedCall call{
      calls, calls.up_to, MPI_COMM_WORLD, {buffers, count, type}, {buffers + kSweepBuffer, count, type}, MPI_SUM};
  const Selection* selection = nullptr;
  while (selection == nullptr || !selection->has_tried_all()) {
    if ((tuned.passes(calls) ? call.run_default() : tuned.run(call)) != MPI_SUCCESS) return kSlowestSweptCall;
    selection = tuned.selection(calls);
  }
  if (selection->verdicts() > 0 && own_world_rank() == 0) {
    or_nothing([&] {
      const SweptClass row{StoredChoice::of(calls, selection->choice()), selection->default_seconds() * 1e6};
      print_to_stderr(fmt::format("{}collective {}\n", kSweepPrefix, encode(row)));
    });
  }
  return selection->default_seconds();
}

void sweep_function(TunedCommunicator& tuned, TunedFunction function, bool is_inexact, char* buffers) {
  if (function == TunedFunction::kBarrier) {
    sweep_class(tuned, CallClass(), buffers);
    return;
  }
  const int ranks = collective_job->world.ranks();
  const uint64_t largest =
      std::min(kLargestSweptMessage, kSweepBuffer / (has_block_for_each_rank(function) ? ranks : 1));
  for (uint64_t bytes = sizeof(int64_t); bytes <= largest; bytes *= 2) {
    if (!has_tunable_size(function, bytes, ranks)) continue;
    if (sweep_class(tuned, CallClass::of(function, is_inexact, bytes), buffers) >= kSlowestSweptCall) return;
  }
}

}  // namespace

void sweep_collectives_if_asked() noexcept {
  if (!tunes_collectives || collective_job->plan.mode != PlanMode::kSweep) return;
  const std::unique_ptr<char[]> buffers(new (std::nothrow) char[2 * kSweepBuffer]());
  Communicator* const world = Communicators::table().find(word_of(MPI_COMM_WORLD)).value.object.get();
  if (!holds_on_all(buffers && world != nullptr, MPI_COMM_WORLD)) return;
  TunedCommunicator::open(MPI_COMM_WORLD, *world, false);
  if (!world->tuning.tuned) return;
  for (const TunedFunction function : kTunedFunctions) {
    if (has(collective_job->plan.left_alone, function)) continue;
    sweep_function(*world->tuning.tuned, function, false, buffers.get());
    if (is_reduction(function) && collective_job->tunes_inexact)
      sweep_function(*world->tuning.tuned, function, true, buffers.get());
  }
}

}  // namespace mpitune
