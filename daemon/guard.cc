#include "daemon/guard.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "common/clock.h"
#include "common/finding.h"
#include "common/process.h"
#include "platform/processes.h"
#include "protocol/messages.h"

namespace mpitune {

Guard::Guard() {
  clockid_t work = 0;
  if (pthread_getcpuclockid(pthread_self(), &work) != 0) return;
  try {
    start_quiet_thread([work, ranks = ranks_] { keep_watch(work, *ranks); }).detach();
  } catch (const std::system_error&) {
    // At the limit on threads, recording goes on unguarded.
  }
}

void Guard::add_rank(pid_t pid) {
  const std::lock_guard held(ranks_->lock);
  ranks_->pids.push_back(pid);
}

// The daemon polls for all that it waits for, so its processor time stands still only while it is blocked. Sleeps are
// counted, not the time, in which the job may have been suspended.
void Guard::keep_watch(clockid_t work, Ranks& ranks) {
  const auto has_rank = [&ranks] {
    const std::lock_guard held(ranks.lock);
    return any(ranks.pids, process_is_alive);
  };
  uint64_t worked = 0;
  for (double blocked = 0; blocked < kAnswerWithin || has_rank();) {
    sleep_seconds(1);
    const uint64_t before = std::exchange(worked, clock_ns(work));
    blocked = worked == before ? blocked + 1 : 0;
  }
  print_finding(feature_off("the trace", "its daemon is stuck; the output folder's file system may hang"));
  close_descriptors_from(0);  // exit would leave them open if the other thread cannot be killed
  _exit(1);
}

void wake_on_hangup(int socket) {
  if (fcntl(socket, F_SETOWN, -getpgrp()) == 0 && fcntl(socket, F_SETSIG, SIGCONT) == 0)
    fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_ASYNC);
}

}  // namespace mpitune
