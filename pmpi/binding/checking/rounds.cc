#include "pmpi/binding/checking/rounds.h"

#include <sched.h>

#include "common/clock.h"
#include "common/containers.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/checking/private_messages.h"
#include "pmpi/binding/state/mpi_state.h"

namespace mpitune {
namespace {

// Those with open rounds. It stays empty where threads may call MPI at once, and so needs no lock.
std::vector<std::shared_ptr<Comparison>>& comparisons_left() {
  static auto* const only = new std::vector<std::shared_ptr<Comparison>>;
  return *only;
}

int step_peer(int rank) { return rank == kNoPeer ? MPI_PROC_NULL : rank; }

void take_step(Round& sum, const SumStep& step, const Round& other) {
  if (step.receives_total) sum = {};
  sum = {sum.shape + other.shape, sum.types + other.types, sum.members_stopped + other.members_stopped,
         sum.members_untyped + other.members_untyped, sum.members_unsure + other.members_unsure};
}

// As far as it gets without waiting. No member begins a round after one in which some have stopped.
void advance_rounds(Comparison& comparison) {
  OpenRounds& open = comparison.open_rounds;
  while (!open.sums.empty()) {
    if (open.step == comparison.steps.size()) {
      open.latest_result = open.sums.front();
      open.latest_result.members_stopped != 0 ? open.sums.clear() : open.sums.pop_front();
      open.step = 0;
      continue;
    }
    const SumStep& step = comparison.steps[open.step];
    if (!std::exchange(open.is_posted, true)) {
      open.incoming = {};
      PMPI_Irecv(&open.incoming, sizeof(Round), MPI_BYTE, step_peer(step.from), comparison.tag, private_communicator(),
                 open.requests.data());
      PMPI_Isend(&open.sums.front(), sizeof(Round), MPI_BYTE, step_peer(step.to), comparison.tag,
                 private_communicator(), &open.requests[1]);
    }
    int done = 0;
    std::array<MPI_Status, 2> statuses{};
    if (PMPI_Testall(2, open.requests.data(), &done, statuses.data()) == MPI_SUCCESS && done == 0) return;
    take_step(open.sums.front(), step, open.incoming);
    open.is_posted = false;
    ++open.step;
  }
}

// The other members may be waiting for this rank's part in a round on any communicator.
bool await_rounds(const std::shared_ptr<Comparison>& comparison, double seconds) {
  constexpr int kTriesBeforeYielding = 1000;
  std::optional<Stopwatch> waited;
  for (int tries = 0;; tries = std::min(tries + 1, kTriesBeforeYielding)) {
    advance_rounds(*comparison);
    for (const auto& other : comparisons_left()) advance_rounds(*other);
    std::erase_if(comparisons_left(), [](const auto& other) { return other->open_rounds.sums.empty(); });
    if (comparison->open_rounds.sums.empty()) return true;
    if (tries < kTriesBeforeYielding) continue;
    if (!waited) waited.emplace();
    if (waited->seconds() > seconds) break;
    sched_yield();
  }
  add_once(comparisons_left(), comparison);
  return false;
}

}  // namespace

std::optional<Round> sum_over_members(Round own, const std::shared_ptr<Comparison>& comparison, bool may_leave) {
  constexpr size_t kMostOpenRounds = 4096;
  OpenRounds& open = comparison->open_rounds;
  if (open.latest_result.members_stopped != 0) return open.latest_result;
  may_leave &= mpi_state.thread_level != MPI_THREAD_MULTIPLE && open.sums.size() < kMostOpenRounds;
  if (may_leave || !comparisons_left().empty()) {
    // A rank that has left one round is likely to leave the next.
    const double patience = check_options.seconds_for_late_members / (open.has_left_one ? 5 : 1);
    open.sums.push_back(own);
    if (await_rounds(comparison, may_leave ? patience : std::numeric_limits<double>::infinity()))
      return open.latest_result;
    open.has_left_one = true;
    return std::nullopt;
  }
  for (const SumStep& step : comparison->steps) {
    Round other;
    PMPI_Sendrecv(&own, sizeof own, MPI_BYTE, step_peer(step.to), comparison->tag, &other, sizeof other, MPI_BYTE,
                  step_peer(step.from), comparison->tag, private_communicator(), MPI_STATUS_IGNORE);
    take_step(own, step, other);
  }
  return own;
}

bool finish_rounds(const std::shared_ptr<Comparison>& comparison) {
  if (!comparison->open_rounds.sums.empty()) await_rounds(comparison, std::numeric_limits<double>::infinity());
  return comparison->open_rounds.latest_result.members_stopped != 0;
}

}  // namespace mpitune
