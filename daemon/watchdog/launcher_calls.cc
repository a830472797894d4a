#include "daemon/watchdog/launcher_calls.h"

#include "platform/inspect/launcher_state.h"
#include "platform/processes.h"

namespace mpitune {

std::optional<Finding> explain_unreached_hosts(const WatchedRank& rank, const Hello& job) {
  pid_t launcher = rank.pid;
  std::optional<ProcessStat> stat = process_stat(launcher);
  while (stat && !is_mpiexec_name(stat->name)) stat = process_stat(launcher = stat->parent);
  if (!stat) return std::nullopt;
  const ProcessTree machinery = launcher_machinery(read_process_tree(launcher));
  const std::optional<Standstill> still = find_standstill(machinery, read_tcp_sockets(machinery));
  if (!still || still->remote_shells <= still->calls_back) return std::nullopt;
  const LikelyCause cause = why_no_call_back(job.launcher.kind, job.host, current_environment());
  return Finding{
      .id = "launcher-hang",
      .severity = Severity::kError,
      .message = fmt::format("{} of the {} daemons that {} has started on other hosts never connected back; "
                             "likely cause: {}",
                             still->remote_shells - still->calls_back, still->remote_shells, stat->name, cause.what),
      .remedy = cause.remedy,
      .hosts = {job.host},
      .subject = "no call back"};
}

}  // namespace mpitune
