// The order of start-up and shutdown in a rank. Nothing here knows an MPI's ABI, and nothing here throws.
#pragma once

#include <memory>

#include "common/config.h"
#include "pmpi/watchdog/helper_link.h"
#include "tracing/counters/papi.h"
#include "tuner/policy/verdict.h"
#include "tuner/rendezvous/roll_call.h"
#include "tuner/rendezvous/uplink.h"

namespace mpitune {

class Lifecycle {
 public:
  // Null if mpitune is off, or does not know this MPI. `abi` is the binding's.
  static Lifecycle* create(std::string_view abi, std::vector<FunctionInfo> functions) noexcept;

  // The program has started the MPI some other way, so its settings are fixed, and perhaps its launcher in use.
  void note_early_start(const char* function, bool used_launcher) noexcept;
  // Watchdog, roll call, verdict and settings.
  void before_init(const std::string& function, int thread_level) noexcept;
  // Returns whether this rank goes on recording. `world_size` is 0 if the init failed.
  bool after_init(int world_size) noexcept;
  bool after_session_init(bool succeeded) noexcept;
  // For a finding about a call that comes before any init.
  void prepare_to_announce() noexcept;
  [[nodiscard]] bool is_starting() const { return !whole_init_.name.empty() && whole_init_.end == 0 && !finished_; }
  // Whether every rank has the library, with the same settings.
  [[nodiscard]] bool is_together() const {
    return roster_ && roster_->objections.empty() && launcher_.size == world_size_;
  }
  // Whether only a message between hosts can show if the job keeps to MPITUNE_FORBID, and may be sent.
  [[nodiscard]] bool must_show_transport() const;
  // Records the transport, and ends the job if it is forbidden.
  void note_transport(bool enforce) noexcept;
  void finish(Fate fate) noexcept;
  void before_abort() noexcept;
  [[noreturn]] void end_job(int status) noexcept;

  // Another rank ends the job, once the report is written.
  [[noreturn]] void await_end() noexcept;

  // Returns whether this rank was the one to print it.
  bool announce(const Announcement& announcement) noexcept;
  // What the trials found out about windows is told only to a program that makes such a window. `members` are its
  // world ranks, for which one rank `speaks`.
  void announce_window_findings(bool is_empty, bool speaks, const std::vector<int>& members) noexcept;
  void define(const CommunicatorNote& communicator);
  void note_code(const CodeMap& code);
  void note_balances(const std::vector<CommunicatorBalance>& balances);
  Lane& add_lane(bool recorded) { return link_.add_lane(recorded); }
  // For the calling thread; null if there are none to count.
  std::unique_ptr<ThreadCounters> start_counters() noexcept;
  [[nodiscard]] const Settings& settings() const { return config_.settings; }
  [[nodiscard]] const Decision& decision() const { return verdict_.decision; }
  [[nodiscard]] const std::optional<Roster>& roster() const { return roster_; }
  [[nodiscard]] int rank() const { return launcher_.rank; }
  HelperLink& link() { return link_; }
  // For the thread that calls MPI_Init.
  [[nodiscard]] Lane* first_lane() const { return first_lane_; }

 private:
  Lifecycle(Config config, MpiIdentity mpi, std::vector<FunctionInfo> functions);

  template <class Step>
  void guarded(const char* feature, Step step) noexcept;
  void start_recording();
  void connect_to_launcher();
  Board* choose_board();
  void take_roll(Board& board);
  void tune(Board& board, int thread_level);
  void apply_verdict();
  void restore_environment();
  void remember_absence();
  void report_bad_settings();
  void enter(Phase phase);
  Span begin_span(const std::string& name);
  void end_span(Span& span);
  [[noreturn]] void abort_now(int status) noexcept;

  Config config_;
  MpiIdentity mpi_;
  std::vector<FunctionInfo> functions_;
  Variables environment_;
  Launcher launcher_;
  pid_t process_ = 0;
  std::string early_start_;
  bool launcher_in_use_ = false;
  std::string no_uplink_because_;
  std::unique_ptr<Uplink> uplink_;
  std::unique_ptr<Board> own_board_;
  HelperLink link_;
  Lane* first_lane_ = nullptr;
  RankState state_;
  std::optional<Roster> roster_;
  std::vector<int> absent_;
  std::string job_signature_;
  Verdict verdict_;
  Variables edits_;
  Span whole_init_;
  Span real_init_;
  int world_size_ = 0;
  std::optional<Strings> counted_events_;
  std::atomic<bool> told_of_empty_window_ = false;
  std::atomic<bool> told_of_window_ = false;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> is_released_ = false;
};

}  // namespace mpitune
