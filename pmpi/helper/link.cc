#include "pmpi/helper/link.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "common/clock.h"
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

// Whichever rank binds the name first starts the helper.
Fd connect_or_start(const std::string& name) {
  const sockaddr_un address = abstract_address(name);
  Fd link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!link || !listener) throw_errno("socket");
  const timeval limit{static_cast<time_t>(kAnswerWithin), 0};
  setsockopt(link.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (bind_to(listener.get(), address) && listen(listener.get(), SOMAXCONN) == 0) {
    spawn_detached(helper_command("host", listener.get()));
  }
  if (!connect_to(link.get(), address)) throw ChannelClosed();
  if (!peer_of_this_user(link.get())) throw Error("another user holds the helper's socket");
  return link;
}

Message await_greeting(Channel& channel, std::string_view type) {
  auto message = channel.receive(kAnswerWithin);
  if (!message || message->type != type) throw Error("its helper process does not answer");
  return std::move(*message);
}

}  // namespace

void HelperLink::connect(const Hello& hello, std::function<void(int)> end_job) {
  const std::lock_guard held(lock_);
  lane_options_ = {.lossless = hello.settings.traces_in_full(),
                   .coarse = hello.settings.mode == Mode::kObserve,
                   .peers = static_cast<uint32_t>(std::max(hello.launcher.size, 1))};
  try {
    join(hello);
    start_listening(std::move(end_job));
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

void HelperLink::join(const Hello& hello) {
  const std::string name =
      "mpitune-" + digest(fmt::format("{} {} {} {}", geteuid(), hello.host, hello.launcher.run, hello.settings.dir));
  // The helper may be between bind and listen, or just leaving.
  Backoff backoff;
  for (int attempts_left = 20;; backoff.pause()) {
    try {
      channel_ = Channel(move_above_soft_limit(connect_or_start(name)));
      socket_identity_ = identity_of(channel_.fd());
      // Even unread, our stderr would stay open, and the launcher waiting, for as long as a helper hangs in loading.
      Message ready = await_greeting(channel_, "ready");
      channel_.send("hello", hello,
                    fcntl(STDERR_FILENO, F_GETFD) >= 0 && channel_.fd() != STDERR_FILENO ? STDERR_FILENO : -1);
      exchange_folder_ = await_greeting(channel_, "welcome").body;
      helper_ = move_above_soft_limit(std::move(ready.fd)).release();
      return;
    } catch (const ChannelClosed&) {
      if (--attempts_left == 0) throw Error("its helper process does not start");
    }
  }
}

void HelperLink::start_listening(std::function<void(int)> end_job) {
  auto [ours, theirs] = socket_pair();
  ours = move_above_soft_limit(std::move(ours));
  channel_.send("orders", {}, theirs.get());
  // The program may close the descriptor and reuse its number, which must then be left alone.
  const ino_t identity = identity_of(ours.get());
  start_quiet_thread([this, identity, orders = ours.release(), end_job = std::move(end_job)] {
    for (unsigned char order = 0;
         identity_of(orders) == identity && TEMP_FAILURE_RETRY(read(orders, &order, 1)) == 1;) {
      if (order == kDescribe) answer_on(orders);
      // Yama keeps one value, which MPIs set to this for CMA. Naming only the helper could take CMA away.
      if (order == kAllowTracing) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
      if (order != kDescribe && order != kAllowTracing) end_job(order);
    }
    const std::lock_guard held(lock_);
    if (is_usable()) fail("its helper process has gone");
  }).detach();
}

void HelperLink::answer_on(int socket) {
  Channel borrowed{Fd(socket)};
  try {
    const SpareDescriptors spare;
    const auto describe = describe_.load();
    borrowed.send("snapshot", describe != nullptr && !is_blind_ ? describe() : Snapshot());
  } catch (const std::exception&) {
    // The watchdog does without.
  }
  borrowed.abandon();
}

bool HelperLink::is_usable() {
  if (channel_.fd() >= 0 && identity_of(channel_.fd()) != socket_identity_)
    channel_.abandon();  // the program closed it
  return channel_.fd() >= 0;
}

void HelperLink::fail(const std::string& cause) {
  channel_ = Channel();
  for (const auto& lane : lanes_) lane->stop_waiting();
  if (speaks_for_job_) print_finding(feature_off("recording, with the watchdog,", cause));
}

// It holds a copy of a rank's stderr, for which the launcher would wait for ever.
void HelperLink::end_stuck_helper() {
  if (is_usable()) syscall(SYS_pidfd_send_signal, helper_, SIGKILL, nullptr, 0);
  fail("its helper process has gone or is stuck");
}

void HelperLink::send(std::string_view type, const Json& body, int fd) {
  const std::lock_guard held(lock_);
  try {
    if (is_usable()) channel_.send(type, body, fd);
  } catch (const ChannelClosed&) {
    errno == EAGAIN ? end_stuck_helper() : fail("its helper process has gone");
  }
}

std::optional<Json> HelperLink::ask(std::string_view type, const Json& body) {
  const std::lock_guard held(lock_);
  send(type, body);
  try {
    if (is_usable()) return channel_.expect("answer", kAnswerWithin);
  } catch (const ChannelClosed&) {
    fail("its helper process has gone");
  } catch (const Error&) {
    // One that is asked to end the job may be busy writing the results for another rank.
    type == "end" ? fail("its helper process does not answer") : end_stuck_helper();
  }
  return std::nullopt;
}

bool HelperLink::announce(const Announcement& announcement) {
  const auto answer = ask("finding", announcement);
  if (!answer) return announce_alone(announcement);
  if (!answer->is_null()) print_finding(answer->get<Finding>());
  return !answer->is_null();
}

bool HelperLink::announce_alone(const Announcement& announcement) {
  Finding finding = announcement.finding;
  // Without a helper, nothing keeps every rank from saying that the same part is off.
  if (finding.id == "feature-off" && !speaks_for_job_) return false;
  try {
    if (!announcement.sites.empty()) {
      const SpareDescriptors spare;
      if (!exchange_folder_.empty() && !claim_file(exchange_folder_ + "said-" + digest(finding.id + finding.subject)))
        return false;
      Channel reader = spawn_helper("stacks");
      reader.send("finding", announcement);
      finding = reader.expect("answer", kAnswerWithin).get<Finding>();
    }
  } catch (const Error&) {
    // Modules and offsets must do.
  }
  print_finding(finding);
  return true;
}

void HelperLink::part(std::string_view type, Fate fate) {
  const std::lock_guard held(lock_);
  if (ask(type, fate) == true) results_ = std::move(channel_);
  channel_ = Channel();
  for (const auto& lane : lanes_) lane->stop_waiting();
}

bool HelperLink::results_are_due() {
  const std::lock_guard held(lock_);
  if (results_.fd() >= 0 && identity_of(results_.fd()) != socket_identity_) results_.abandon();
  return results_.fd() >= 0;
}

void HelperLink::await_results() {
  const std::lock_guard held(lock_);
  try {
    if (results_are_due()) results_.receive(kLongestConversion + kAnswerWithin);
  } catch (const ChannelClosed&) {
    // That is how the helper answers its last rank.
  }
  results_ = Channel();
}

Lane& HelperLink::add_lane(bool recorded) {
  const std::lock_guard held(lock_);
  Lane::Options options = lane_options_;
  options.recorded = recorded;
  options.lossless &= recorded;
  try {
    if (is_usable()) {
      const SpareDescriptors spare;
      Lane& lane = *lanes_.emplace_back(std::make_unique<Lane>(options, [this] {
        const std::lock_guard also_held(lock_);
        if (is_usable()) end_stuck_helper();
      }));
      send("lane", {}, lane.take_descriptor().get());
      return lane;
    }
  } catch (const Error& error) {
    announce({feature_off("recording, with the watchdog,", error.what())});
  }
  is_blind_ = true;
  send("notes", {{"has_unrecorded_thread", true}});
  return *lanes_.emplace_back(
      std::make_unique<Lane>(Lane::Options{.coarse = true, .peers = options.peers, .is_private = true}));
}

}  // namespace mpitune
