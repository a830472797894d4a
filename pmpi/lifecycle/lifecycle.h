// The order of start-up and shutdown in a rank. Nothing here knows an MPI's ABI.
#pragma once

#include <mutex>

#include "pmpi/lifecycle/agreement.h"
#include "pmpi/lifecycle/counter_source.h"

namespace mpitune {

class Lifecycle {
 public:
  // Null if mpitune is off, or the MPI does not fit the binding's ABI. `find_misfit` is asked about an MPI that mpitune
  // does not know.
  static Lifecycle* create(Abi abi, FunctionTable functions, std::string (*find_misfit)()) noexcept;

  // The program has started the MPI some other way, so its settings are fixed, and perhaps its launcher in use.
  void note_early_start(const char* function, bool used_launcher) noexcept;
  // MPI_T_init_thread fixes the settings, so the ranks agree before it. The program may then do anything, or exit.
  void before_tool_init(const char* function) noexcept;
  void leave_after_tool_init(bool mpi_has_started) noexcept;
  // Watchdog, roll call, verdict and settings.
  void before_init(const std::string& function, int thread_level) noexcept;
  void before_session_init(const std::string& function) noexcept;
  // Returns whether this rank goes on recording. `world_size` is 0 if the init failed.
  bool after_init(int world_size) noexcept;
  bool after_session_init(bool succeeded) noexcept;
  // After either, for an MPI that has been verified: `misfit` is how it differs from the binding's ABI, if it does.
  // Returns false if the job goes on as if without mpitune.
  bool after_verifying(const std::string& misfit, int world_rank) noexcept;
  // For a finding about a call that comes before any init.
  void prepare_to_announce() noexcept;
  [[nodiscard]] bool is_starting() const { return !whole_init_.name.empty() && whole_init_.end == 0 && !finished_; }
  // Whether the ranks may send each other messages of mpitune's own.
  [[nodiscard]] bool is_together() const { return agreement_.is_unanimous() && self_.launcher.size == world_size_; }

  // Whether only a message between hosts can show if the job keeps to MPITUNE_FORBID, and may be sent.
  [[nodiscard]] bool must_show_transport() const;
  // Records the transport, and ends the job if it is forbidden.
  void note_transport(bool enforce) noexcept;

  // Before a spawn, a connect or an accept.
  void before_joining_another_job(bool spawns) noexcept;

  // Inside the last MPI_Finalize, once mpitune has sent its last message.
  void before_closing_transport() noexcept;
  // Neither waits for the report and the trace.
  void finish(ExitState exit_state) noexcept;
  // With `only_exits`, the MPI will not ask the launcher to end the job.
  void before_abort(bool only_exits = false) noexcept;
  [[nodiscard]] bool has_finished() const { return finished_; }
  // After them, whether this rank is the one to stay until those are written. Never in a forked child.
  [[nodiscard]] bool results_are_due() noexcept;
  void await_results() noexcept;
  [[noreturn]] void end_job(int status) noexcept;
  // Another rank ends the job, once the report is written.
  [[noreturn]] void await_end() noexcept;

  [[nodiscard]] const Settings& settings() const { return self_.settings(); }
  [[nodiscard]] int rank() const { return self_.number(); }
  OwnRank& self() { return self_; }
  DaemonLink& link() { return self_.link; }
  Agreement& agreement() { return agreement_; }
  CounterSource& counters() { return counters_; }
  // For the thread that calls MPI_Init.
  [[nodiscard]] EventBuffer* first_event_buffer() const { return first_event_buffer_; }

 private:
  Lifecycle(Config config, MpiIdentity mpi, FunctionTable functions);
  void start_recording();
  [[nodiscard]] bool would_tune() const { return settings().mode == Mode::kOn && settings().tune != Tune::kOff; }
  void agree(int thread_level) noexcept;
  void compare_sizes(int world_size);

  OwnRank self_;
  LauncherContact contact_{self_};
  Agreement agreement_{self_};
  CounterSource counters_{self_};
  FunctionTable functions_;
  pid_t process_ = 0;
  EventBuffer* first_event_buffer_ = nullptr;
  Span whole_init_;
  Span real_init_;
  int world_size_ = 0;
  bool has_agreed_ = false;
  std::once_flag has_met_another_job_;
  std::once_flag has_spawned_;
  std::atomic<bool> finished_ = false;
};

}  // namespace mpitune
