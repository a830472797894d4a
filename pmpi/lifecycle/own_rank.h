// What the parts of a rank's start-up share: who the rank is, and its way to the host's daemon.
#pragma once

#include "common/config.h"
#include "pmpi/lifecycle/daemon_link.h"

namespace mpitune {

struct OwnRank {
  Config config;
  MpiIdentity mpi;
  Variables environment;  // as it was before mpitune changed any
  Launcher launcher;
  // The function by which the program has started the MPI before MPI_Init, which fixes its settings.
  std::string early_start;
  bool launcher_in_use = false;  // by that start
  bool starts_with_session = false;
  bool records_spans = true;
  // Calls MPI_Abort, once an MPI has started with whose launcher mpitune must not speak.
  std::atomic<void (*)(int)> abort_through_mpi = nullptr;
  DaemonLink link;
  RankState state;

  [[nodiscard]] const Settings& settings() const { return config.settings; }
  [[nodiscard]] int number() const { return launcher.rank; }

  // Returns whether this rank was the one to print it.
  bool announce(const Announcement& announcement) noexcept;
  // For a finding that every rank has: rank 0 speaks for all.
  void announce_for_job(const Finding& finding);
  // Replaces these members of its RankMetadata.
  void update(const UpdateMetadata& members) { link.send(members); }
  void enter(Phase phase);
  void record_span(const Span& span);
  Span begin_span(const std::string& name);
  void end_span(Span& span);

  // If the step fails, that costs the feature and one line.
  template <class Step>
  void guarded(const char* feature, Step step) noexcept {
    try {
      step();
    } catch (const std::exception& error) {
      announce({feature_off(feature, error.what())});
    }
  }
};

}  // namespace mpitune
