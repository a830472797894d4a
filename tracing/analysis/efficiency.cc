#include "tracing/analysis/efficiency.h"

#include <algorithm>
#include <cmath>

namespace mpitune {
namespace {

// In seconds, without the time that MPI_Pcontrol paused.
struct RankBudget {
  double recorded = 0;
  double in_mpi = 0;
  double stuck = 0;  // in a call that has not returned
};

// Nothing if the rank has not left MPI_Init.
std::optional<RankBudget> budget_of(const RankMetadata& rank) {
  const Profile& profile = rank.profile;
  const auto [whole, all_threads_in_mpi] = working_time(rank);
  if (whole == 0) return std::nullopt;
  const double recorded = static_cast<double>(whole - std::min(whole, profile.paused_ns)) / 1e9;
  return RankBudget{
      recorded, std::min(static_cast<double>(profile.first_thread_mpi_ns.value_or(all_threads_in_mpi)) / 1e9, recorded),
      rank.exit_state != ExitState::kFinalized ? static_cast<double>(profile.under_way_ns) / 1e9 : 0};
}

bool can_be_judged(double run, double stuck) {
  constexpr double kShortestRun = 0.2;
  return run >= kShortestRun && stuck <= run / 10;
}

}  // namespace

std::pair<uint64_t, uint64_t> working_time(const RankMetadata& metadata) {
  if (metadata.spans.empty() || metadata.spans[0].end == 0) return {0, 0};
  uint64_t whole = metadata.last_seen - std::min(metadata.spans[0].end, metadata.last_seen);
  uint64_t in_mpi = 0;
  for (const auto& [function, total] : metadata.totals) {
    if (function == "MPI_Finalize") {
      whole -= std::min(total.ns, whole);
    } else {
      in_mpi += total.ns;
    }
  }
  if (metadata.totals.contains(metadata.spans[0].name))
    in_mpi -= std::min(in_mpi, metadata.spans[0].end - metadata.spans[0].begin);
  return {whole, std::min(in_mpi, whole)};
}

std::optional<TimeBudget> time_budget(const Job& job, const WaitTable* waits) {
  if (std::ssize(job.ranks) != job.size) return std::nullopt;
  TimeBudget budget;
  double stuck = 0;
  for (const auto& [number, rank] : job.ranks) {
    const std::optional<RankBudget> own = budget_of(*rank.metadata);
    if (!own) return std::nullopt;
    const auto [recorded, in_mpi, own_stuck] = *own;
    budget.work[number] = recorded - in_mpi;
    budget.run = std::max(budget.run, recorded);
    budget.mean_work += (recorded - in_mpi) / job.size;
    budget.most_work = std::max(budget.most_work, recorded - in_mpi);
    stuck = std::max(stuck, own_stuck);
    const WaitTable::Seconds waited = waits != nullptr ? waits->of_rank(number) : WaitTable::Seconds();
    const double share = std::min(in_mpi / (waited.for_messages + waited.in_collectives + 1e-12), 1.0) / job.size;
    budget.mean_wait.for_messages += waited.for_messages * share;
    budget.mean_wait.in_collectives += waited.in_collectives * share;
  }
  if (!can_be_judged(budget.run, stuck) || budget.most_work == 0) return std::nullopt;
  if (waits == nullptr) return budget;
  // A rank that has finished early waits in MPI_Finalize.
  double idle_at_end = 0;
  for (const auto& [number, rank] : job.ranks) {
    const uint64_t whole = working_time(*rank.metadata).first;
    idle_at_end += budget.run - static_cast<double>(whole - std::min(whole, rank.metadata->profile.paused_ns)) / 1e9;
  }
  budget.mean_wait.in_collectives += idle_at_end / job.size;
  budget.ideal = std::clamp(budget.mean_work + budget.mean_wait.for_messages + budget.mean_wait.in_collectives,
                            budget.most_work, budget.run);
  return budget;
}

report::Efficiency efficiency_of(const TimeBudget& budget) {
  const auto ratio = [](double part, double whole) { return std::round(1000 * part / whole) / 1000; };
  report::Efficiency efficiency{ratio(budget.mean_work, budget.run), ratio(budget.mean_work, budget.most_work),
                                ratio(budget.most_work, budget.run)};
  if (budget.ideal) {
    efficiency.serialisation = ratio(budget.most_work, *budget.ideal);
    efficiency.transfer = ratio(*budget.ideal, budget.run);
  }
  return efficiency;
}

std::optional<double> parallel_efficiency(const std::vector<RankMetadata>& ranks) {
  double run = 0;
  double stuck = 0;
  double work = 0;
  for (const RankMetadata& rank : ranks) {
    const std::optional<RankBudget> own = budget_of(rank);
    if (!own) return std::nullopt;
    run = std::max(run, own->recorded);
    stuck = std::max(stuck, own->stuck);
    work += own->recorded - own->in_mpi;
  }
  if (!can_be_judged(run, stuck)) return std::nullopt;
  return std::round(1000 * work / static_cast<double>(ranks.size()) / run) / 1000;
}

}  // namespace mpitune
