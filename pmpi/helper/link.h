// A rank's connection to its host's helper. If the helper is missing, gone or stuck, the link says so once and from
// then on does nothing.
#pragma once

#include <sys/types.h>

#include <functional>
#include <mutex>

#include "common/channel.h"
#include "pmpi/helper/protocol.h"
#include "pmpi/helper/snapshot.h"

namespace mpitune {

class HelperLink {
 public:
  // Without a helper, only the rank that speaks for the job says that a part is off.
  void speak_for_job(bool speaks) { speaks_for_job_ = speaks; }
  // Joins the helper, or starts it. `end_job` is called on another thread, with the status.
  void connect(const Hello& hello, std::function<void(int)> end_job);
  // Where hosts that share the output folder can leave files for each other, or "".
  [[nodiscard]] const std::string& exchange_folder() const { return exchange_folder_; }

  void send(std::string_view type, const Json& body = {}, int fd = -1);
  void define(const CommunicatorNote& communicator) { send("communicator", communicator); }
  // Nothing if the helper cannot answer.
  std::optional<Json> ask(std::string_view type, const Json& body);
  // Records the finding, and prints it unless another rank has. Returns whether this one did.
  bool announce(const Announcement& announcement);
  // After either the link is closed, and the helper may go on to write the results.
  void finish(Fate fate) { part("finish", fate); }
  void end_all(Fate fate) { part("end", fate); }
  // Whether the helper has said that this rank should stay until they are written.
  [[nodiscard]] bool results_are_due();
  void await_results();

  // A lane for the calling thread. If the helper cannot be given one, it is private. It lives as long as the link.
  Lane& add_lane(bool recorded);
  // Whether some thread's calls are hidden from the helper.
  [[nodiscard]] bool is_blind() const { return is_blind_; }
  // For the watchdog. It is called on another thread.
  void describe_with(Snapshot (*describe)()) { describe_ = describe; }

 private:
  void join(const Hello& hello);
  void start_listening(std::function<void(int)> end_job);
  void answer_on(int socket);
  bool is_usable();
  void fail(const std::string& cause);
  void end_stuck_helper();
  bool announce_alone(const Announcement& announcement);
  void part(std::string_view type, Fate fate);

  std::recursive_mutex lock_;
  Channel channel_;
  Channel results_;  // the same socket, once the link is closed
  ino_t socket_identity_ = 0;
  int helper_ = -1;  // a pidfd. It is never closed, since the program may have done so and reused the number
  Lane::Options lane_options_;
  std::atomic<Snapshot (*)()> describe_ = nullptr;
  std::atomic<bool> is_blind_ = false;
  bool speaks_for_job_ = false;
  std::string exchange_folder_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace mpitune
