// Keeps a host's part of the results: its output folder, its findings, and the pace at which its journal is written.
#pragma once

#include <set>

#include "daemon/recorder/cpu_tree_reader.h"
#include "daemon/recorder/journal_writer.h"
#include "daemon/watched_rank.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {

class Recorder {
 public:
  // `first` is the hello of the rank that came first; its settings stand for the host.
  Recorder(Hello first, std::list<WatchedRank>& ranks);

  [[nodiscard]] const Hello& job() const { return job_; }
  // Null in `observe` until there is a finding, and where it cannot be written.
  [[nodiscard]] OutputFolder* folder() { return folder_ ? &*folder_ : nullptr; }
  // Where the folder is, or will be if some host has a finding.
  [[nodiscard]] std::string exchange_path(const std::string& name) const;
  void open_folder();

  void add_communicator(WatchedRank& rank, const CommunicatorMetadata& metadata);
  // Keeps the finding, and returns whether this is the first time in the job that it is raised.
  bool add_finding(WatchedRank& rank, const Finding& finding);
  void announce(WatchedRank& rank, const Finding& finding);

  // Whether one of these ranks has joined this daemon, or one that shares its folder.
  [[nodiscard]] bool has_met(const std::vector<int>& ranks) const;

  // Does what is due. Returns whether ranks are filling their event buffers and should be seen to again at once.
  bool drain();
  // How long the next drain may wait, at the pace at which the event buffers have been filling.
  [[nodiscard]] int patience_ms() const { return patience_ms_; }
  // Writes all that there is, for the last time.
  void seal();
  // Makes the report and the trace, in a process of its own.
  void convert();

 private:
  static constexpr int kIdlePatienceMs = 100;

  struct Filling {
    uint64_t activity;  // grows with any call
    uint64_t fullest;   // the most records that wait in an event buffer
  };

  Filling visit_event_buffers();

  void adjust_patience(uint64_t fullest);
  void find_cpu_tree();
  void turn_off(const std::string& cause);

  Hello job_;
  std::list<WatchedRank>& ranks_;
  JournalWriter journal_;
  bool full_;
  std::optional<OutputFolder> folder_;
  bool tried_folder_ = false;

  std::string off_because_;  // until it has been announced

  std::set<std::string> announced_;
  double saved_at_ = 0;
  double metadata_written_at_ = 0;
  double drained_at_ = 0;
  uint64_t saved_activity_ = 0;
  uint64_t left_waiting_ = 0;  // in the fullest event buffer, by the last drain
  int patience_ms_ = kIdlePatienceMs;

  CpuTreeReader cpu_tree_;
};

}  // namespace mpitune
