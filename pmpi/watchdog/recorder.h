// A host's helper keeps its ranks' notes and lanes here, and writes them to the host's journal.
#pragma once

#include <set>

#include "pmpi/watchdog/cpu_tree_reader.h"
#include "pmpi/watchdog/watched.h"
#include "tracing/journal/output_folder.h"
#include "tracing/journal/tick_scale.h"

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

  void add_communicator(WatchedRank& rank, const CommunicatorNote& note);
  // Keeps the finding, and returns whether this is the first time in the job that it is raised.
  bool add_finding(WatchedRank& rank, const Finding& finding);
  void announce(WatchedRank& rank, const Finding& finding);

  // Whether one of these ranks has joined this helper, or one that shares its folder.
  [[nodiscard]] bool has_met(const std::vector<int>& ranks) const;

  // Does what is due. Returns whether ranks are filling their lanes and should be seen to again at once.
  bool drain();
  // How long the next drain may wait, at the pace at which the lanes have been filling.
  [[nodiscard]] int patience_ms() const { return patience_ms_; }
  // Writes all that there is, for the last time.
  void seal();
  // Makes the report and the trace, in a process of its own.
  void convert();

 private:
  static constexpr int kIdlePatienceMs = 100;

  struct Filling {
    uint64_t activity;  // grows with any call
    uint64_t fullest;   // the most records that wait in a lane
  };

  Filling visit_lanes();
  void save(bool whole_rings);
  void append_new(bool with_notes);
  void append_lane(int rank, uint32_t number, Lane& lane, uint64_t until);
  void adjust_patience(uint64_t fullest);
  void find_cpu_tree();
  void turn_off(const std::string& cause);
  // Returns how many records each lane had when the traffic was summed.
  std::vector<uint64_t> refresh(WatchedRank& rank);
  [[nodiscard]] const TickScale* scale_for(const Lane& lane) const;

  Hello job_;
  std::list<WatchedRank>& ranks_;
  HostNote host_;
  bool full_;
  std::optional<OutputFolder> folder_;
  bool tried_folder_ = false;
  bool writing_ = false;
  std::string off_because_;  // until it has been announced
  Fd file_;
  std::string pending_;
  std::set<std::string> announced_;
  double saved_at_ = 0;
  double noted_at_ = 0;
  double drained_at_ = 0;
  uint64_t saved_activity_ = 0;
  uint64_t left_waiting_ = 0;  // in the fullest lane, by the last drain
  int patience_ms_ = kIdlePatienceMs;
  TickScale scale_;
  CpuTreeReader cpu_tree_;
};

}  // namespace mpitune
