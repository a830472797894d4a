#include "daemon/watchdog/launcher_calls.h"

#include "platform/inspect/launcher_state.h"
#include "platform/processes.h"

namespace mpitune {

std::optional<Finding> explain_unreached_hosts(const WatchedRank& rank, const Hello& job) {
  pid_t launcher = rank.pid;
  std::optional<ProcessStat> stat = process_stat(launcher);
  while (stat && !is_mpiexec_name(stat->name)) stat = process_stat(launcher = stat->parent);
  if (!stat) return std::nullopt;
  const ProcessTree tree = read_process_tree(launcher);
  const ProcessTree machinery = launcher_machinery(tree);
  const std::optional<Standstill> still = find_standstill(machinery, read_tcp_sockets(machinery));
  if (!still) return std::nullopt;
  // Hydra goes on waiting when a remote shell has exited. Another child, such as srun, may yet start its daemons.
  const auto is_child = [&](const TreeProcess& process) { return process.parent == launcher; };
  const bool has_no_way_left = still->remote_shells == 0 && job.launcher.kind != LauncherKind::kOpenMpi &&
                               !local_place(job.launcher, current_environment()).job_has_one_host &&
                               std::count_if(tree.begin(), tree.end(), is_child) == 1;
  if (still->remote_shells <= still->calls_back && !has_no_way_left) return std::nullopt;
  const LikelyCause cause = why_no_call_back(job.launcher.kind, job.host, current_environment());
  return Finding{.id = "launcher-hang",
                 .severity = Severity::kError,
                 .message = fmt::format("{} the daemons of {} on other hosts have connected back; likely cause: {}",
                                        still->calls_back == 0 ? "none of" : "not all", stat->name, cause.what),
                 .remedy = cause.remedy,
                 .hosts = {job.host},
                 .subject = "no call back"};
}

}  // namespace mpitune
