// One rank's part in what the ranks decide together: the roll call and the verdict.
#pragma once

#include "pmpi/lifecycle/launcher_contact.h"
#include "tuner/model/verdict.h"
#include "tuner/rendezvous/roll_call.h"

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
  // Once the job has run.
  void remember_absence();
  // What the trials found out about windows is told only to a program that makes such a window. `members` are its
  // world ranks, for which one rank `speaks`.
  void announce_window_findings(bool is_empty, bool speaks, const std::vector<int>& members) noexcept;

  // Whether every rank has the library, with the same settings.
  [[nodiscard]] bool is_unanimous() const { return roster_ && roster_->objections.empty(); }
  [[nodiscard]] const std::optional<Roster>& roster() const { return roster_; }
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

 private:
  void take_roll(KeyValueStore& store, bool by_folder, bool can_follow_calls);
  void tune(KeyValueStore& store, int thread_level);
  void report_bad_settings();

  OwnRank& self_;
  std::optional<Roster> roster_;
  std::vector<int> absent_;
  std::string job_signature_;
  Verdict verdict_;
  Variables edits_;
  std::atomic<bool> told_of_empty_window_ = false;
  std::atomic<bool> told_of_window_ = false;
};

}  // namespace mpitune
