#include "daemon/daemon.h"

#include <poll.h>
#include <sys/socket.h>

#include "common/debug_log.h"
#include "common/log.h"
#include "common/process.h"
#include "platform/processes.h"
#include "common/sockets.h"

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
  if (!watchdog->job_is_over()) finish_host();
}

bool Daemon::has_open_channel() const {
  return any(host_.ranks, [](const WatchedRank& rank) { return rank.channel.fd() >= 0; });
}

void Daemon::finish_host() {
  // The guard knows a blocked daemon, but not one that a failing file system keeps busy.
  alarm(2 * kLongestConversion);
  host_.recorder->seal();
  const bool has_results = any(host_.ranks, [](const WatchedRank& rank) {
    return rank.greeted && rank.metadata.exit_state != ExitState::kWithdrawn;
  });
  // The host that finishes last converts, while its last rank waits. No host ever waits for another.
  const OutputFolder* folder = host_.recorder->folder();
  if (folder != nullptr && folder->open_journals().empty() && (has_results || folder->has_other_journals()))
    host_.recorder->convert();
  alarm(0);
}

void Daemon::wait_and_serve(int milliseconds) {
  std::vector<pollfd> inputs = {{listener_.get(), POLLIN, 0}};
  for (const auto& rank : host_.ranks) inputs.push_back({rank.channel.fd(), POLLIN, 0});
  poll(inputs.data(), inputs.size(), milliseconds);
  const uint64_t now = clock_ns();
  auto input = inputs.begin();
  for (auto& rank : host_.ranks) {
    if ((++input)->revents != 0) service_.serve(rank);
    if (rank.channel.fd() < 0) rank.hung_up_at = std::min(rank.hung_up_at, now);
  }
  for (auto& rank : host_.ranks) {
    // A program may close all its descriptors and live on.
    if (rank.is_live() && rank.channel.fd() < 0 && !process_is_alive(rank.pid)) host_.watchdog->note_death(rank);
  }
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
  Daemon(Fd(kParentChannel)).run();
  return 0;
}

}  // namespace mpitune
