// One rank's part in what the ranks decide together: the roll call and the verdict.
#pragma once

#include "pmpi/lifecycle/launcher_contact.h"
#include "tuner/model/verdict.h"
#include "tuner/rendezvous/rendezvous.h"

namespace mpitune {

class Agreement {
 public:
  explicit Agreement(OwnRank& self) : self_(self) {}

  void reach(LauncherContact& contact, int thread_level, bool can_follow_calls);
  // Sets the verdict's variables, and tells what was found.
  void apply();
  // Both after the MPI's own init.
  void hook_yields() const;
  void restore_environment();
  // Before a spawn, for an MPI that gives the children some of its variables.
  void hand_down_by_environment() const;
  // Once the job has run.
  void remember_absence();
  // What the trials found out about windows is told only to a program that makes such a window. `members` are its
  // world ranks, for which one rank `speaks`.
  void announce_window_findings(bool is_empty, bool speaks, const std::vector<int>& members) noexcept;

  // Whether every rank has the library, with the same settings.
  [[nodiscard]] bool is_unanimous() const { return resolution_.may_act_together; }
  [[nodiscard]] bool all_are_present() const { return resolution_.all_present; }
  // The first rank of the second host; 0 if there is none, or the roll call has failed.
  [[nodiscard]] int second_hosts_rank() const { return resolution_.second_hosts_rank; }
  [[nodiscard]] const std::optional<HostPlace>& place() const { return place_; }
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

 private:
  RendezvousSetup set_up(LauncherContact& contact, int host_page);
  double limit_of_roll_call();
  void inherit(LauncherContact& contact);
  Verdict tune(Rendezvous& rendezvous, int thread_level);
  void report_roll_call(const Rendezvous& rendezvous, bool by_folder);
  [[nodiscard]] bool yields() const { return crowded_hosts_yield_ && place_ && place_->is_crowded; }
  void report_bad_settings();

  OwnRank& self_;
  Resolution resolution_;
  std::optional<HostPlace> place_;
  bool was_partial_ = false;
  std::string candidate_to_blame_;
  bool crowded_hosts_yield_ = false;
  std::vector<int> absent_;
  std::string job_signature_;
  Verdict verdict_;
  std::string inheritance_;  // the verdict as a spawned job gets it; empty if it changes nothing
  Variables edits_;
  std::atomic<bool> told_of_empty_window_ = false;
  std::atomic<bool> told_of_window_ = false;
};

}  // namespace mpitune
