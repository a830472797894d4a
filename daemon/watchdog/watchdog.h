// Notices a start-up or a call that does not end, gathers the state of all hosts without MPI, and reports once.
#pragma once

#include "daemon/diagnosis/diagnosis.h"
#include "daemon/hosts/job_link.h"

namespace mpitune {

class Watchdog : private ThisHost {
 public:
  // `exchange` is null if the daemon has no overlay.
  Watchdog(Recorder& recorder, std::list<WatchedRank>& ranks, Exchange* exchange)
      : recorder_(recorder), ranks_(ranks), link_(exchange, recorder, *this) {}

  OtherHosts& other_hosts() { return link_.hosts(); }

  // To be called several times a second.
  void look();
  // The rank has gone, without having finalized.
  void note_death(WatchedRank& rank);
  // Takes its last state now.
  void settle_rank(WatchedRank& rank, ExitState exit_state);
  void note_finish(WatchedRank& rank);
  // It has said Hello.
  void note_arrival(WatchedRank& rank);
  // What a rank wants to report, corrected by what only the daemon can see. Nothing if the true cause has been told.
  std::optional<Finding> corrected(const WatchedRank& rank, Finding finding) const;
  // Whether the results of the whole job are being written, since it is being ended.
  [[nodiscard]] bool job_is_over() const { return over_; }

 private:
  struct Report {
    WatchedRank* rank;
    WatchedThread* thread;
    std::string subject;
    std::optional<Finding> cause;  // seen before the timeout, and perhaps no longer to be seen
  };

  [[nodiscard]] double limit_for(const WatchedRank& rank) const;
  void track_progress();
  void keep_last_states();
  void look_for_lost_hosts();
  void look_for_unanswered_connections();
  void free_ranks_without_descriptors(JobView& view);
  void look_for_two_mpis(WatchedRank& rank, const Strings& modules);
  std::optional<JobView> look_at_job(const WatchedRank& rank, WatchedThread& thread);
  void investigate(WatchedRank& rank, WatchedThread& thread);
  Answers view(bool for_diagnosis) override;
  void act_on(const Diagnosis& diagnosis, const JobView& job, WatchedRank& rank, WatchedThread& thread);
  [[nodiscard]] std::vector<int> first_to_go() const;
  void explain_early_death(WatchedRank& rank);
  void mark_bad(const WatchedRank& rank, const std::string& what);
  void confirm_mark(const WatchedRank& rank);
  void clear_report();
  void end_job(WatchedRank& rank);
  void settle(ExitState exit_state) override;

  Recorder& recorder_;
  std::list<WatchedRank>& ranks_;
  JobLink link_;
  bool was_examined_ = false;
  bool has_read_a_last_stack_ = false;
  bool has_looked_for_lost_hosts_ = false;
  std::optional<double> wants_checkpoint_at_;
  double read_connections_at_ = 0;
  double sampled_at_ = 0;
  double looked_at_ = 0;
  std::optional<Report> reported_;
  std::optional<BadMark> mark_;
  bool over_ = false;
};

}  // namespace mpitune
