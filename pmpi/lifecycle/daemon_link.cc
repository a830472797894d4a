#include "pmpi/lifecycle/daemon_link.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "common/clock.h"
#include "common/debug_log.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/layout.h"
#include "common/sockets.h"
#include "common/soft_limits.h"
#include "platform/processes.h"

namespace mpitune {
namespace {

ino_t identity_of(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

// Whichever rank binds the name first starts the daemon.
Fd connect_or_start(const std::string& name) {
  const sockaddr_un address = abstract_address(name);
  Fd link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!link || !listener) throw_errno("socket");
  const timeval limit{static_cast<time_t>(kAnswerWithin), 0};
  setsockopt(link.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (bind_to(listener.get(), address) && listen(listener.get(), SOMAXCONN) == 0) {
    spawn_detached(helper_command("daemon", listener.get()));
  }
  if (!connect_to(link.get(), address)) throw ChannelClosed();
  if (!peer_of_this_user(link.get())) throw Error("another user holds the daemon's socket");
  return link;
}

Message await_greeting(Channel& channel, std::string_view type) {
  auto message = channel.receive(kAnswerWithin);
  if (!message || message->type != type) throw Error("its daemon does not answer");
  return std::move(*message);
}

}  // namespace

void DaemonLink::connect(const Hello& hello, std::function<void(int)> end_job) {
  const std::lock_guard held(lock_);
  buffer_options_ = {.lossless = hello.settings.traces_in_full(),
                     .coarse = hello.settings.mode == Mode::kObserve,
                     .peers = static_cast<uint32_t>(std::max(hello.launcher.size, 1))};
  try {
    join(hello);
    start_listening(std::move(end_job));
  } catch (const std::exception& error) {
    // Or the daemon would later take this rank's exit for a death.
    send(Leave{ExitState::kWithdrawn});
    fail(error.what());
  }
}

void DaemonLink::join(const Hello& hello) {
  const std::string name =
      "mpitune-" + digest(fmt::format("{} {} {} {}", geteuid(), hello.host, hello.launcher.run, hello.settings.dir));
  // The daemon may be between bind and listen, or just leaving.
  Backoff backoff;
  for (int attempts_left = 48;; backoff.pause()) {
    try {
      channel_ = Channel(move_above_soft_limit(connect_or_start(name)));
      socket_identity_ = identity_of(channel_.fd());
      // Even unread, our stderr would stay open, and the launcher waiting, for as long as a daemon hangs in loading.
      Message ready = await_greeting(channel_, Ready::kMessageType);
      channel_.send(hello, fcntl(STDERR_FILENO, F_GETFD) >= 0 && channel_.fd() != STDERR_FILENO ? STDERR_FILENO : -1);
      Message welcome = await_greeting(channel_, Welcome::kMessageType);
      welcome_ = decode<Welcome>(welcome.body);
      host_page_ = std::move(welcome.fd);
      daemon_ = move_above_soft_limit(std::move(ready.fd)).release();
      return;
    } catch (const ChannelClosed&) {
      if (--attempts_left == 0) throw Error("its daemon does not start");
    }
  }
}

void DaemonLink::start_listening(std::function<void(int)> end_job) {
  auto [ours, theirs] = socket_pair();
  ours = move_above_soft_limit(std::move(ours));
  channel_.send(OpenOrders(), theirs.get());
  // The program may close the descriptor and reuse its number, which must then be left alone.
  const ino_t identity = identity_of(ours.get());
  start_quiet_thread([this, identity, orders = ours.release(), end_job = std::move(end_job)] {
    for (unsigned char order = 0;
         identity_of(orders) == identity && TEMP_FAILURE_RETRY(read(orders, &order, 1)) == 1;) {
      if (order == kDescribe) answer_on(orders);
      // Yama keeps one value, which MPIs set to this for CMA. Naming only the daemon could take CMA away.
      if (order == kAllowTracing) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
      if (order != kDescribe && order != kAllowTracing) end_job(order);
    }
    const std::lock_guard held(lock_);
    if (is_usable()) fail("its daemon has gone");
  }).detach();
}

void DaemonLink::answer_on(int socket) {
  Channel borrowed{Fd(socket)};
  try {
    Snapshot snapshot;
    if (const auto describe = describe_.load(); describe != nullptr && !is_blind_) {
      // Not while the answer goes out: the daemon reads the limit next, and may raise it.
      const SpareDescriptors spare;
      snapshot = describe();
    }
    borrowed.send(snapshot);
  } catch (const std::exception&) {
    // The watchdog does without.
  }
  borrowed.abandon();
}

bool DaemonLink::is_usable() {
  if (channel_.fd() >= 0 && identity_of(channel_.fd()) != socket_identity_)
    channel_.abandon();  // the program closed it
  return channel_.fd() >= 0;
}

void DaemonLink::fail(const std::string& cause) {
  log_info("going on without the daemon: {}", cause);
  channel_ = Channel();
  for (const auto& event_buffer : event_buffers_) event_buffer->stop_waiting();
  if (speaks_for_job_) print_finding(feature_off("recording, with the watchdog,", cause));
}

// It holds a copy of a rank's stderr, for which the launcher would wait for ever.
void DaemonLink::end_stuck_daemon() {
  if (is_usable()) syscall(SYS_pidfd_send_signal, daemon_, SIGKILL, nullptr, 0);
  fail("its daemon has gone or is stuck");
}

void DaemonLink::send_body(std::string_view type, std::string_view body, int fd) {
  const std::lock_guard held(lock_);
  try {
    if (is_usable()) channel_.send_encoded(type, body, fd);
  } catch (const ChannelClosed&) {
    errno == EAGAIN ? end_stuck_daemon() : fail("its daemon has gone");
  }
}

template <class Answer, class Question>
std::optional<Answer> DaemonLink::ask(const Question& question, bool may_be_busy) {
  const std::lock_guard held(lock_);
  send(question);
  try {
    if (is_usable()) return channel_.expect<Answer>(kAnswerWithin);
  } catch (const ChannelClosed&) {
    fail("its daemon has gone");
  } catch (const Error&) {
    may_be_busy ? fail("its daemon does not answer") : end_stuck_daemon();
  }
  return std::nullopt;
}

std::string DaemonLink::open_exchange_folder() {
  if (const auto answer = ask<ExchangeFolder>(AskForFolder())) welcome_.exchange_folder = answer->path;
  return welcome_.exchange_folder;
}

bool DaemonLink::has_seen(const std::vector<int>& ranks) {
  return ask<RanksSeen>(AskForRanks{ranks}).value_or(RanksSeen()).any;
}

bool DaemonLink::announce(const Announcement& announcement) {
  const auto answer = ask<FindingToPrint>(RaiseFinding{announcement});
  if (!answer) return announce_alone(announcement);
  if (answer->finding) print_finding(*answer->finding);
  return answer->finding.has_value();
}

void DaemonLink::check_buffer(const BufferUse& use) {
  const auto answer = ask<FindingToPrint>(CheckBuffer{use}, true);
  if (answer && answer->finding) print_finding(*answer->finding);
}

bool DaemonLink::is_suppressed(const Announcement& announcement) {
  return ask<Suppressed>(AskIfSuppressed{announcement}).value_or(Suppressed()).is_suppressed;
}

bool DaemonLink::announce_alone(const Announcement& announcement) {
  Finding finding = announcement.finding;
  // Without a daemon, nothing keeps every rank from saying that the same part is off.
  if (finding.id == "feature-off" && !speaks_for_job_) return false;
  try {
    if (!announcement.sites.empty()) {
      const SpareDescriptors spare;
      if (!welcome_.exchange_folder.empty() &&
          !claim_file(welcome_.exchange_folder + "said-" + digest(finding.id + finding.subject)))
        return false;
      Channel reader = spawn_helper("stacks");
      reader.send(RaiseFinding{announcement});
      finding = reader.expect<FindingToPrint>(kAnswerWithin).finding.value_or(finding);
    }
  } catch (const Error&) {
    // Modules and offsets must do.
  }
  print_finding(finding);
  return true;
}

void DaemonLink::leave(const Leave& message) {
  const std::lock_guard held(lock_);
  // One that is asked to end the job may be writing the results for another rank.
  const Farewell farewell = ask<Farewell>(message, message.ends_job).value_or(Farewell());
  if (farewell.results_are_due) results_ = std::move(channel_);
  if (!farewell.exchange_folder.empty()) welcome_.exchange_folder = farewell.exchange_folder;
  channel_ = Channel();
  for (const auto& event_buffer : event_buffers_) event_buffer->stop_waiting();
}

bool DaemonLink::results_are_due() {
  const std::lock_guard held(lock_);
  if (results_.fd() >= 0 && identity_of(results_.fd()) != socket_identity_) results_.abandon();
  return results_.fd() >= 0;
}

void DaemonLink::await_results() {
  const std::lock_guard held(lock_);
  try {
    if (results_are_due()) results_.receive(kLongestConversion + kAnswerWithin);
  } catch (const ChannelClosed&) {
    // That is how the daemon answers its last rank.
  }
  results_ = Channel();
}

void DaemonLink::define_communicator(const CommunicatorMetadata& communicator) {
  const std::lock_guard held(lock_);
  if (event_buffers_.empty() || is_blind_ || !event_buffers_[0]->new_communicators().push(communicator))
    send(DefineCommunicator{communicator});
}

EventBuffer& DaemonLink::add_event_buffer(bool recorded) {
  const std::lock_guard held(lock_);
  EventBuffer::Options options = buffer_options_;
  options.recorded = recorded;
  options.lossless &= recorded;
  try {
    if (is_usable()) {
      const SpareDescriptors spare;
      EventBuffer& event_buffer = *event_buffers_.emplace_back(std::make_unique<EventBuffer>(options, [this] {
        const std::lock_guard also_held(lock_);
        if (is_usable()) end_stuck_daemon();
      }));
      send(AddEventBuffer(), event_buffer.take_descriptor().get());
      return event_buffer;
    }
  } catch (const Error& error) {
    announce({feature_off("recording, with the watchdog,", error.what())});
  }
  is_blind_ = true;
  send(UpdateMetadata{.has_unrecorded_thread = true});
  return *event_buffers_.emplace_back(
      std::make_unique<EventBuffer>(EventBuffer::Options{.coarse = true, .peers = options.peers, .is_private = true}));
}

}  // namespace mpitune
