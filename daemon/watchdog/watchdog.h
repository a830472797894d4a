// Notices a start-up or a call that does not end, gathers the state of all hosts without MPI, and reports once.
#pragma once

#include "daemon/diagnosis/diagnosis.h"
#include "daemon/recorder/recorder.h"

namespace mpitune {

class Watchdog {
 public:
  Watchdog(Recorder& recorder, std::list<WatchedRank>& ranks) : recorder_(recorder), ranks_(ranks) {}

  // To be called several times a second.
  void look();
  // The rank has gone, without having finalized.
  void note_death(WatchedRank& rank);
  void note_finish(const WatchedRank& rank);
  // Has every host seal its journal, and writes the results.
  void write_last_results(ExitState exit_state);
  // Whether the results of the whole job have been written, here or on another host.
  [[nodiscard]] bool job_is_over() const { return over_; }

 private:
  struct Report {
    WatchedRank* rank;
    WatchedThread* event_buffer;
    std::string subject;
  };

  [[nodiscard]] double limit_for(const WatchedRank& rank) const;
  void track_progress();
  void follow_other_hosts();
  std::optional<JobView> look_at_job(const WatchedRank& rank, WatchedThread& event_buffer);
  void investigate(WatchedRank& rank, WatchedThread& event_buffer);
  void answer_status();
  JobView view_host();
  JobView gather_views();
  void act_on(const Diagnosis& diagnosis, const JobView& job, WatchedRank& rank, WatchedThread& event_buffer);
  [[nodiscard]] std::vector<int> first_to_go() const;
  void explain_early_death(WatchedRank& rank);
  void mark_bad(const WatchedRank& rank, const std::string& what);
  void confirm_mark(const WatchedRank& rank);
  void clear_report();
  void end_job(WatchedRank& rank);
  void settle_exit_states(ExitState exit_state);

  Recorder& recorder_;
  std::list<WatchedRank>& ranks_;
  int queries_ = 0;
  double looked_at_ = 0;
  int looks_ = 0;
  std::string status_answered_;
  std::optional<Report> reported_;
  std::optional<BadMark> mark_;
  bool over_ = false;
};

}  // namespace mpitune
