#include "tools/helper/host.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>

#include "common/log.h"
#include "common/process.h"
#include "platform/processes.h"
#include "platform/symbols.h"
#include "pmpi/watchdog/watchdog.h"
#include "tools/helper/guard.h"

namespace mpitune {
namespace {

class HostHelper {
 public:
  void run() {
    for (Stopwatch alive; any(ranks_, std::mem_fn(&WatchedRank::is_live)) || !recorder_;) {
      if (!recorder_ && alive.seconds() > (has_open_channel() ? 10 : 1)) return;
      wait_and_serve(recorder_ && recorder_->drain() ? 0 : patience_ms());
      try {
        if (watchdog_) watchdog_->look();
      } catch (const Error& error) {
        if (!std::exchange(complained_, true)) log_line(std::string("the watchdog: ") + error.what());
      }
    }
    // Until the launcher has ended them, ranks may still raise what another has said already.
    for (Stopwatch waited; watchdog_->job_is_over() && has_open_channel() && waited.seconds() < 3;) wait_and_serve(50);
    listener_.reset();  // a rank that comes later starts another helper
    // The guard knows a blocked helper, but not one that a failing file system keeps busy.
    alarm(2 * kLongestConversion);
    if (!watchdog_->job_is_over()) finish_host();
  }

 private:
  [[nodiscard]] int patience_ms() const { return recorder_ ? recorder_->patience_ms() : 100; }

  [[nodiscard]] bool has_open_channel() const {
    return any(ranks_, [](const WatchedRank& rank) { return rank.channel.fd() >= 0; });
  }

  void finish_host() {
    recorder_->seal();
    const bool has_results =
        any(ranks_, [](const WatchedRank& rank) { return rank.greeted && rank.note.fate != Fate::kWithdrawn; });
    // The host that finishes last converts, while its last rank waits. No host ever waits for another.
    const OutputFolder* folder = recorder_->folder();
    if (folder != nullptr && folder->open_journals().empty() && (has_results || folder->has_other_journals()))
      recorder_->convert();
  }

  void wait_and_serve(int milliseconds) {
    std::vector<pollfd> inputs = {{listener_.get(), POLLIN, 0}};
    for (const auto& rank : ranks_) inputs.push_back({rank.channel.fd(), POLLIN, 0});
    poll(inputs.data(), inputs.size(), milliseconds);
    const uint64_t now = clock_ns();
    auto input = inputs.begin();
    for (auto& rank : ranks_) {
      if ((++input)->revents != 0) serve(rank);
      if (rank.channel.fd() < 0) rank.hung_up_at = std::min(rank.hung_up_at, now);
    }
    for (auto& rank : ranks_) {
      // A program may close all its descriptors and live on.
      if (rank.is_live() && rank.channel.fd() < 0 && !process_is_alive(rank.pid)) watchdog_->note_death(rank);
    }
    if (inputs[0].revents != 0) admit();
  }

  void admit() {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (const auto pid = peer_of_this_user(socket.get())) {
      WatchedRank& rank = ranks_.emplace_back();
      rank.channel = Channel(std::move(socket));
      rank.pid = *pid;
      guard_.add_rank(*pid);
      invite(rank);
    }
  }

  static void invite(WatchedRank& rank) {
    try {
      const Fd self(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
      rank.channel.send("ready", {}, self.get());
    } catch (const ChannelClosed&) {
      rank.channel = Channel();
    }
  }

  void serve(WatchedRank& rank) {
    try {
      while (auto message = rank.channel.receive(0)) {
        if (message->type == "hello") greet(rank, message->body.get<Hello>(), message->fd);
        if (rank.greeted) handle(rank, *message);
      }
    } catch (const std::exception&) {
      rank.channel = Channel();
    }
  }

  void greet(WatchedRank& rank, const Hello& hello, const Fd& error_stream) {
    // The launcher stops forwarding a rank's output when it goes, and rank 0 is the likeliest to stay.
    if (error_stream && (!recorder_ || hello.launcher.rank == 0)) dup2(error_stream.get(), STDERR_FILENO);
    if (!recorder_) {
      watchdog_.emplace(recorder_.emplace(hello, ranks_), ranks_);
      if (hello.settings.mode == Mode::kOn) recorder_->open_folder();
    }
    rank.greeted = true;
    rank.note = {.rank = hello.launcher.rank,
                 .ranks = std::max(hello.launcher.size, hello.launcher.rank + 1),
                 .program = hello.program,
                 .mpi = hello.mpi.name(),
                 .checks = hello.settings.check != Check::kOff};
    const OutputFolder* folder = recorder_->folder();
    rank.channel.send("welcome", folder != nullptr ? folder->exchange_path("") : "");
  }

  void handle(WatchedRank& rank, Message& message) {
    const std::string& type = message.type;
    rank.note_changed |= type != "communicator";
    if (type == "orders") take_orders_socket(rank, std::move(message.fd));
    if (type == "lane") rank.lanes.emplace_back(std::move(message.fd));
    if (type == "state") rank.state = message.body.get<RankState>();
    if (type == "communicator") recorder_->add_communicator(rank, message.body.get<CommunicatorNote>());
    if (type == "notes") message.body.get_to(rank.note);
    if (type == "span") add_span(rank.note.spans, message.body.get<Span>());
    if (type == "finding") announce(rank, message.body.get<Announcement>());
    if (type == "has-met") rank.channel.send("answer", recorder_->has_met(message.body.get<std::vector<int>>()));
    if (type == "end") end_job(rank, message.body.get<Fate>());
    if (type == "finish") finish(rank, message.body.get<Fate>());
  }

  // It is nearly silent, unlike the rank's channel, and closes with the rank.
  static void take_orders_socket(WatchedRank& rank, Fd socket) {
    wake_on_hangup(socket.get());
    rank.orders = Channel(std::move(socket));
  }

  void end_job(WatchedRank& rank, Fate fate) {
    rank.channel.send("answer", true);
    watchdog_->write_last_results(fate);
    rank.channel.send("written");
  }

  // The last rank waits until this process exits.
  void finish(WatchedRank& rank, Fate fate) {
    if (rank.is_live()) {
      watchdog_->note_finish(rank);
      rank.note.last_seen = clock_ns();
      rank.note.fate = fate;
    }
    rank.channel.send("answer", !any(ranks_, std::mem_fn(&WatchedRank::is_live)));
  }

  static void add_span(std::vector<Span>& spans, const Span& span) {
    const auto begun = std::find_if(spans.begin(), spans.end(), [&](const Span& other) {
      return other.begin == span.begin && other.name == span.name;
    });
    (begun != spans.end() ? *begun : spans.emplace_back()) = span;
  }

  void announce(WatchedRank& rank, const Announcement& announcement) {
    const Finding finding = with_source_lines(announcement, symbols_);
    rank.channel.send("answer", recorder_->add_finding(rank, finding) ? Json(finding) : Json());
  }

  Guard guard_;
  Fd listener_{kParentChannel};
  std::list<WatchedRank> ranks_;
  std::optional<Recorder> recorder_;
  std::optional<Watchdog> watchdog_;
  Symbols symbols_;
  bool complained_ = false;
};

}  // namespace

int run_host_helper() {
  ignore_job_signals();
  run_on_any_cpu();
  HostHelper().run();
  return 0;
}

}  // namespace mpitune
