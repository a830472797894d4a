#include "daemon/daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "common/debug_log.h"
#include "common/log.h"
#include "common/process.h"
#include "common/sockets.h"
#include "daemon/watchdog/last_states.h"
#include "platform/processes.h"

namespace mpitune {

void Daemon::run() {
  std::optional<Recorder>& recorder = host_.recorder;
  std::optional<Watchdog>& watchdog = host_.watchdog;
  for (Stopwatch alive; host_.has_live_rank() || !recorder;) {
    if (!recorder && alive.seconds() > (has_open_channel() ? 10 : 1)) return log_info("no rank has come");
    wait_and_serve(!recorder ? 100 : recorder->drain() ? 0 : recorder->patience_ms());
    try {
      if (watchdog) watchdog->look();
    } catch (const Error& error) {
      if (!std::exchange(complained_, true)) log_line(std::string("the watchdog: ") + error.what());
    }
  }
  // Until the launcher has ended them, ranks may still raise what another has said already.
  for (Stopwatch waited; watchdog->job_is_over() && has_open_channel() && waited.seconds() < 3;) wait_and_serve(50);
  listener_.reset();  // a rank that comes later starts another daemon
  finish_host();
}

bool Daemon::has_open_channel() const {
  return any(host_.ranks, [](const WatchedRank& rank) { return rank.channel.fd() >= 0; });
}

// The last rank waits for the results, since a scheduler may kill this process with it, but not for hosts that go on.
void Daemon::finish_host() {
  try {
    for (Stopwatch waited; !host_.watchdog->other_hosts().finish(); host_.exchange->wait(0.05)) {
      if (waited.seconds() > kHostsAnswerWithin && !std::exchange(has_released_ranks_, true)) release_ranks();
    }
  } catch (const Error& error) {
    print_finding(feature_off("the report", error.what()));
  }
  host_.recorder->finish_log();
}

void Daemon::release_ranks() {
  log_info("other hosts are still running; this one's ranks need not wait for them");
  host_.recorder->finish_log();
  for (auto& rank : host_.ranks) rank.channel = Channel();
  release_stderr();
}

void Daemon::wait_and_serve(int milliseconds) {
  std::vector<pollfd> inputs = {{listener_.get(), POLLIN, 0},
                                {host_.exchange && !overlay_has_failed_ ? host_.exchange->fd() : -1, POLLIN, 0}};
  for (const auto& rank : host_.ranks) inputs.push_back({rank.channel.fd(), POLLIN, 0});
  poll(inputs.data(), inputs.size(), milliseconds);
  const uint64_t now = clock_ns();
  auto input = inputs.begin() + 1;
  for (auto& rank : host_.ranks) {
    if ((++input)->revents != 0) service_.serve(rank);
    if (rank.channel.fd() < 0) note_hang_up(rank, now);
  }
  for (auto& rank : host_.ranks) {
    // A program may close all its descriptors and live on.
    if (rank.is_live() && rank.channel.fd() < 0 && !process_is_alive(rank.pid)) host_.watchdog->note_death(rank);
  }
  if (inputs[1].revents != 0) host_.watchdog->other_hosts();  // which takes in what has come
  if ((inputs[1].revents & POLLHUP) != 0) overlay_has_failed_ = true;
  if (inputs[0].revents != 0) admit();
}

void Daemon::admit() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  const auto pid = peer_of_this_user(socket.get());
  if (!pid) return log_info("a process of another user is turned away");
  guard_.add_rank(*pid);
  service_.add_rank(std::move(socket), *pid);
}

int run_daemon() {
  ignore_job_signals();
  run_on_any_cpu();
  Daemon daemon{Fd(kParentChannel)};
  daemon.run();
  close_descriptors_from(0);  // exit would leave them open if a thread is stuck in the file system
  _exit(0);
}

}  // namespace mpitune
