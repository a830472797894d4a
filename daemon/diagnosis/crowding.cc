#include "daemon/diagnosis/crowding.h"

#include <fmt/format.h>

#include <map>
#include <unordered_set>

namespace mpitune {
namespace {

// The busy threads that cannot leave a set of CPUs.
struct Crowd {
  std::map<int, size_t> threads_by_rank;
  size_t threads = 0;
  size_t most_in_rank = 0;
  double queued = 0;

  Crowd(const CpuSet& cpus, const ThreadLoads& loads) {
    for (const ThreadLoad& load : loads) {
      if (!load.is_busy() || (load.cpus & ~cpus).any()) continue;
      most_in_rank = std::max(most_in_rank, ++threads_by_rank[load.rank]);
      queued += load.queued;
      ++threads;
    }
  }
};

std::string binding_option(LauncherKind launcher, size_t threads) {
  switch (launcher) {
    case LauncherKind::kOpenMpi:
      return fmt::format("mpirun --map-by slot:PE={}  # or --bind-to none", threads);
    case LauncherKind::kHydra:
      return fmt::format("mpiexec -bind-to core:{}  # or -bind-to none", threads);
    case LauncherKind::kIntel:
      return fmt::format("export I_MPI_PIN_DOMAIN={}", threads);
    case LauncherKind::kSlurm:
      return fmt::format("srun --cpus-per-task={}", threads);
    case LauncherKind::kFlux:
      return fmt::format("flux run --cores-per-task={}", threads);
    default:
      return fmt::format("bind each rank to {} cores, or export OMP_NUM_THREADS=1", threads);
  }
}

std::string crowding_remedy(const Crowd& crowd, const Crowd& host, size_t host_cpus, LauncherKind launcher) {
  if (host.threads <= host_cpus) return binding_option(launcher, crowd.most_in_rank);
  return fmt::format("export OMP_NUM_THREADS={}  # or start fewer ranks on a host",
                     std::max<size_t>(host_cpus / host.threads_by_rank.size(), 1));
}

}  // namespace

bool job_fills(const CpuSet& cpus, const ThreadLoads& loads) {
  double demand = 0;
  for (const ThreadLoad& load : loads) {
    if (load.cpus.any() && (load.cpus & cpus).any())
      demand +=
          load.demand() * static_cast<double>((load.cpus & cpus).count()) / static_cast<double>(load.cpus.count());
  }
  return demand > static_cast<double>(cpus.count()) + 0.15;
}

std::optional<Finding> explain_crowding(const ThreadLoads& loads, const CpuSet& host_cpus, LauncherKind launcher) {
  std::unordered_set<CpuSet> tried;
  for (const ThreadLoad& load : loads) {
    if (!load.is_busy() || load.cpus.none() || !tried.insert(load.cpus).second) continue;
    const Crowd crowd(load.cpus, loads);
    const size_t cpus = load.cpus.count();
    if (crowd.most_in_rank < 2 || crowd.threads <= cpus || crowd.queued < 0.5) continue;
    std::vector<int> ranks;
    for (const auto& rank : crowd.threads_by_rank) ranks.push_back(rank.first);
    return Finding{
        .id = "threads-share-cores",
        .message = fmt::format("{} busy threads of {} share {} CPU{}, and wait for {} {:.0f}% of the time",
                               crowd.threads, name_ranks(ranks), cpus, cpus == 1 ? "" : "s", cpus == 1 ? "it" : "one",
                               100 * crowd.queued / static_cast<double>(crowd.threads)),
        .evidence = {fmt::format("the job may use {} CPU{} of this host", host_cpus.count(),
                                 host_cpus.count() == 1 ? "" : "s")},
        .remedy = crowding_remedy(crowd, Crowd(host_cpus | load.cpus, loads), host_cpus.count(), launcher),
        .ranks = ranks};
  }
  return std::nullopt;
}

}  // namespace mpitune
