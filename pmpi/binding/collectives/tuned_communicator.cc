#include "pmpi/binding/collectives/tuned_communicator.h"

#include <atomic>
#include <numeric>

#include "common/clock.h"
#include "common/debug_log.h"
#include "pmpi/binding/collectives/compositions.h"
#include "pmpi/binding/collectives/job.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/state/tracking.h"

namespace mpitune {
namespace {

// Each has up to three private communicators, and MPICH allows a process 2,046.
constexpr int kMostTunedCommunicators = 16;
std::atomic<int> tuned_communicators = 0;

// A program that makes a communicator for every few calls would pay for private ones each time.
constexpr int kMostEarlyAndFreed = 8;
std::atomic<int> early_and_freed = 0;

// Another PMPI tool would no longer see the call.
bool goes_straight_to_mpi(const TunedCall& call) {
  return call.original == nullptr || or_nothing([&] { return is_inside_mpi(call.original->next); });
}

void log_timing(const CallClass& calls, const Stretch& stretch, const Timing& timing) {
  or_nothing([&] {
    log_debug("{} of up to {} bytes, {} calls with \"{}\": at least {:.1f} us, on average {:.1f}",
              name_of(calls.function), calls.up_to, stretch.calls, name_of(stretch.algorithm), timing.least * 1e6,
              timing.mean * 1e6);
  });
}

}  // namespace

TunedCommunicator::TunedCommunicator(MPI_Comm comm, const Communicator& communicator, bool is_early)
    : space_(comm, communicator.rank, {communicator.world_ranks, static_cast<size_t>(communicator.size)}),
      is_early_(is_early) {
  ++tuned_communicators;
}

TunedCommunicator::~TunedCommunicator() { --tuned_communicators; }

void TunedCommunicator::open(MPI_Comm comm, Communicator& communicator, bool is_early) noexcept {
  std::shared_ptr<TunedCommunicator> tuned;
  std::unique_ptr<std::weak_ptr<Communicator>> owner;
  try {
    if (tuned_communicators < kMostTunedCommunicators && (!is_early || early_and_freed < kMostEarlyAndFreed)) {
      owner = std::make_unique<std::weak_ptr<Communicator>>(communicator.weak_from_this());
      tuned = std::make_shared<TunedCommunicator>(comm, communicator, is_early);
    }
  } catch (const std::exception&) {
    tuned.reset();
  }
  if (!holds_on_all(tuned != nullptr, comm)) return;
  communicator.tuning.tuned = std::move(tuned);
  PMPI_Comm_set_attr(comm, collective_job->keyval, owner.release());
}

int TunedCommunicator::when_freed(MPI_Comm /*comm*/, int /*keyval*/, void* value, void* /*state*/) {
  const std::unique_ptr<std::weak_ptr<Communicator>> owner(static_cast<std::weak_ptr<Communicator>*>(value));
  if (const auto communicator = owner->lock()) {
    if (communicator->tuning.tuned && communicator->tuning.tuned->is_early_) ++early_and_freed;
    communicator->tuning = {.is_refused = true};  // other attributes' callbacks may still make calls on it
  }
  return MPI_SUCCESS;
}

const Selection* TunedCommunicator::selection(const CallClass& calls) const {
  const auto& state = classes_[calls.index()];
  return state ? &state->selection : nullptr;
}

Alternatives TunedCommunicator::alternatives_of(const CallClass& calls) const {
  return alternatives_for(calls, space_.placement, collective_job->own.offered_for(calls.function));
}

TunedCommunicator::ClassState& TunedCommunicator::state_of(const TunedCall& call) {
  auto& known = classes_[call.calls.index()];
  if (known) return *known;
  const CollectivePlan& plan = collective_job->plan;
  ClassState& state = known.emplace(
      ClassState{Selection(call.calls, alternatives_of(call.calls),
                           plan.choice_for(space_.placement.signature(), call.calls), plan.mode == PlanMode::kTune)});
  const AlgorithmChoice& cached = state.selection.choice();
  if (cached.algorithm != Algorithm::kDefault && prepare(state, cached.algorithm, call) && space_.rank == 0)
    record_choice(space_.placement, call.calls, cached, ChoiceSource::kCache);
  return state;
}

// If it fails, the class has gone back to the default.
bool TunedCommunicator::prepare(ClassState& state, Algorithm algorithm, const TunedCall& call) {
  const AlgorithmSet bit = bit_of(algorithm);
  if (algorithm == Algorithm::kDefault || (state.acquired & bit) != 0) return true;
  const uint64_t began = clock_ns();
  const bool is_willing = goes_straight_to_mpi(call);
  if (is_mpis_own(algorithm) ? holds_on_all(is_willing, call.comm)
                             : space_.acquire(scratch_for(algorithm, call.calls, space_.placement), is_willing)) {
    state.acquired |= bit;
    state.times.back() += clock_ns() - began;
    return true;
  }
  if (space_.rank == 0)
    tell_of_untuned("some collectives",
                    "a rank lacks memory or communicators, or has another PMPI tool behind mpitune");
  state.selection.give_up();
  return false;
}

int TunedCommunicator::run_with(Algorithm algorithm, const TunedCall& call) {
  if (algorithm == Algorithm::kDefault) return call.run_default();
  if (is_mpis_own(algorithm)) return collective_job->own.run(algorithm, call);
  const int status = run_composition(algorithm, call, space_);
  if (status != MPI_SUCCESS) PMPI_Comm_call_errhandler(call.comm, status);
  return status;
}

int TunedCommunicator::rotate(ClassState& state, const TunedCall& call) {
  const Alternatives alternatives = alternatives_of(call.calls);
  if (alternatives.count == 0) return call.run_default();
  const Algorithm algorithm = alternatives.algorithms.at((call.calls.index() + state.done++) % alternatives.count);
  if (!prepare(state, algorithm, call)) return call.run_default();
  if (space_.rank == 0) record_choice(space_.placement, {call.calls.function}, {algorithm}, ChoiceSource::kRotation);
  return run_with(algorithm, call);
}

int TunedCommunicator::run(const TunedCall& call) {
  ClassState& state = state_of(call);
  if (collective_job->plan.mode == PlanMode::kRotate) return rotate(state, call);
  prepare(state, state.selection.stretch().algorithm, call);
  const Stretch stretch = state.selection.stretch();
  const uint64_t began = stretch.is_timed ? clock_ns() : 0;
  const int status = run_with(stretch.algorithm, call);
  if (status != MPI_SUCCESS) return status;  // its error handler may have freed the communicator, and so this object
  if (stretch.is_timed) {
    state.times.at(state.done) = clock_ns() - began;
    state.bytes += call.bytes;
  }
  if (++state.done == stretch.calls) end_stretch(state, call);
  pass_plain_calls(state, call.calls);
  return status;
}

// The wait for the slowest rank counts, or else an algorithm would win by letting most ranks go early. It also keeps
// the stretch's last messages from counting against the next algorithm.
Timing TunedCommunicator::agree_on_timing(ClassState& state, const TunedCall& call) const {
  const uint64_t began = clock_ns();
  PMPI_Barrier(call.comm);
  const uint64_t drained = clock_ns();
  state.times.at(state.done) = drained - began;
  Times sums{};
  PMPI_Allreduce(state.times.data(), sums.data(), static_cast<int>(sums.size()), MPI_UINT64_T, MPI_SUM, call.comm);
  state.times = {};
  state.times.back() = 2 * (clock_ns() - drained);  // the barrier itself costs about as much

  const auto seconds = [&](uint64_t sum) { return static_cast<double>(sum) * 1e-9 / space_.placement.ranks(); };
  const auto calls = static_cast<double>(state.done);
  const Timing timing{seconds(*std::min_element(sums.begin(), sums.begin() + state.done)),
                      seconds(std::accumulate(sums.begin(), sums.end() - 1, uint64_t{0})) / calls,
                      static_cast<double>(state.bytes) / calls, seconds(sums.back())};
  if (space_.rank == 0) log_timing(call.calls, state.selection.stretch(), timing);
  return timing;
}

void TunedCommunicator::end_stretch(ClassState& state, const TunedCall& call) {
  const Timing timing = state.selection.stretch().is_timed ? agree_on_timing(state, call) : Timing();
  state.done = state.bytes = 0;
  const Algorithm before = state.selection.choice().algorithm;
  state.selection.advance(timing);
  if (std::exchange(state.verdicts_recorded, state.selection.verdicts()) == state.selection.verdicts()) return;
  const AlgorithmChoice& choice = state.selection.choice();
  const bool is_news =
      choice.algorithm != before || !collective_job->plan.choice_for(space_.placement.signature(), call.calls);
  if (is_news && space_.rank == 0) record_choice(space_.placement, call.calls, choice, ChoiceSource::kMeasured);
}

// The last call of a rest comes back to `run`, which then begins the next stretch.
void TunedCommunicator::pass_plain_calls(ClassState& state, const CallClass& calls) {
  const Stretch& stretch = state.selection.stretch();
  if (stretch.is_timed || stretch.algorithm != Algorithm::kDefault) return;
  plain_calls_[calls.index()] = stretch.calls - state.done - 1;
  state.done = stretch.calls - 1;
}

}  // namespace mpitune
