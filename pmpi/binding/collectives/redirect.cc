#include "pmpi/binding/collectives/redirect.h"

#include "pmpi/binding/collectives/job.h"
#include "pmpi/binding/collectives/tuned_communicator.h"

namespace mpitune {
namespace {

// Beginning costs an agreement, so it waits for 4 large calls or 128 small ones.
constexpr uint32_t kWeightToBegin = 128;

struct RedirectedCall {
  Arguments arguments;
  Communicator* communicator;
  CallClass calls;
  uint64_t bytes;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local RedirectedCall redirected_call{};

// It is called with the program's arguments, and ignores them.
int run_redirected_call() {
  const RedirectedCall redirected = redirected_call;
  const TunedCall call = read_tuned_call(redirected.arguments, redirected.calls, redirected.bytes);
  CollectiveTuning& tuning = redirected.communicator->tuning;
  if (!tuning.tuned) {
    const bool is_early = tuning.weight < kWeightToBegin && collective_job->plan.mode == PlanMode::kTune;
    TunedCommunicator::open(call.comm, *redirected.communicator, is_early);
    tuning.has_tried_cache = true;
    tuning.is_refused = !tuning.tuned && !is_early;
    if (!tuning.tuned) return call.run_default();
  }
  return tuning.tuned->run(call);
}

bool is_time_to_begin(Communicator& communicator, const CallClass& calls) {
  CollectiveTuning& tuning = communicator.tuning;
  const CollectivePlan& plan = collective_job->plan;
  if (tuning.weight >= kWeightToBegin || plan.mode != PlanMode::kTune) return true;
  if (!tuning.has_tried_cache && plan.may_have_winner(communicator.size, calls)) return true;
  tuning.weight += calls.weight();
  return false;
}

}  // namespace

void* redirect_to_tuning(Arguments arguments, Communicator& communicator) noexcept {
  CollectiveTuning& tuning = communicator.tuning;
  if (tuning.is_refused || communicator.is_inter || communicator.size == 1 || communicator.world_ranks == nullptr)
    return arguments.next;
  const auto [calls, bytes, is_tunable] = classify_call(arguments, communicator.size);
  if (!is_tunable) return arguments.next;
  if (tuning.tuned ? tuning.tuned->passes(calls) : !is_time_to_begin(communicator, calls)) return arguments.next;
  redirected_call = {arguments, &communicator, calls, bytes};
  return reinterpret_cast<void*>(run_redirected_call);
}

}  // namespace mpitune
