// A rank's connection to its host's daemon. If the daemon is missing, gone or stuck, the link says so once and from
// then on does nothing.
#pragma once

#include <sys/types.h>

#include <functional>
#include <mutex>

#include "common/channel.h"
#include "protocol/messages.h"
#include "protocol/snapshot.h"

namespace mpitune {

class DaemonLink {
 public:
  // Without a daemon, only the rank that speaks for the job says that a part is off.
  void speak_for_job(bool speaks) { speaks_for_job_ = speaks; }
  // Joins the daemon, or starts it. `end_job` is called on another thread, with the status.
  void connect(const Hello& hello, std::function<void(int)> end_job);
  [[nodiscard]] const Welcome& welcome() const { return welcome_; }
  // The file that came with it.
  Fd take_host_page() { return std::move(host_page_); }
  // Where hosts that share the output folder can leave files for each other, or "".
  std::string open_exchange_folder();

  template <TypedMessage Type>
  void send(const Type& message, int fd = -1) {
    send_body(Type::kMessageType, encode(message), fd);
  }
  // Whether one of these ranks has reached a daemon after all.
  bool has_seen(const std::vector<int>& ranks);
  // Records the finding, and prints it unless another rank has. Returns whether this one did.
  bool announce(const Announcement& announcement);
  // Prints a finding if the buffer does not fit its variable.
  void check_buffer(const BufferUse& use);
  bool is_suppressed(const Announcement& announcement);
  // After either the link is closed, and the daemon may go on to write the results.
  void finish(ExitState exit_state) { leave({exit_state}); }
  void end_all(ExitState exit_state, bool only_exits) { leave({exit_state, true, only_exits}); }
  // Whether the daemon has said that this rank should stay until they are written.
  [[nodiscard]] bool results_are_due();
  void await_results();

  // An event buffer for the calling thread. If the daemon cannot be given one, it is private. It lives as long as the
  // link.
  EventBuffer& add_event_buffer(bool recorded);
  void define_communicator(const CommunicatorMetadata& communicator);
  // Whether some thread's calls are hidden from the daemon.
  [[nodiscard]] bool is_blind() const { return is_blind_; }
  // For the watchdog. It is called on another thread.
  void describe_with(Snapshot (*describe)()) { describe_ = describe; }

 private:
  void join(const Hello& hello);
  void start_listening(std::function<void(int)> end_job);
  void answer_on(int socket);
  bool is_usable();
  void fail(const std::string& cause);
  void end_stuck_daemon();
  bool announce_alone(const Announcement& announcement);
  void send_body(std::string_view type, std::string_view body, int fd);
  // Nothing if the daemon cannot answer. One that `may_be_busy` is not taken to be stuck.
  template <class Answer, class Question>
  std::optional<Answer> ask(const Question& question, bool may_be_busy = false);
  void leave(const Leave& message);

  std::recursive_mutex lock_;
  Channel channel_;
  Channel results_;  // the same socket, once the link is closed
  ino_t socket_identity_ = 0;
  int daemon_ = -1;  // a pidfd. It is never closed, since the program may have done so and reused the number
  EventBuffer::Options buffer_options_;
  std::atomic<Snapshot (*)()> describe_ = nullptr;
  std::atomic<bool> is_blind_ = false;
  bool speaks_for_job_ = false;
  Welcome welcome_;
  Fd host_page_;
  std::vector<std::unique_ptr<EventBuffer>> event_buffers_;
};

}  // namespace mpitune
