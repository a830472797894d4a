// A daemon's dealings with those of the job's other hosts while it runs: over the tree where there is one, and else
// through files in the output folder.
#pragma once

#include "common/exchange/items.h"
#include "daemon/recorder/recorder.h"

namespace mpitune {

// What the other hosts may ask of this one.
class ThisHost {
 public:
  ThisHost() = default;
  ThisHost(const ThisHost&) = delete;
  ThisHost& operator=(const ThisHost&) = delete;
  virtual ~ThisHost() = default;

  // As merged_view.h makes it. One `for_diagnosis` covers the waits that are long by now, which then start no other.
  virtual Answers view(bool for_diagnosis) = 0;
  // The job is being ended, so the ranks that are still there get this state.
  virtual void settle(ExitState exit_state) = 0;
};

class OtherHosts {
 public:
  OtherHosts() = default;
  OtherHosts(const OtherHosts&) = delete;
  OtherHosts& operator=(const OtherHosts&) = delete;
  virtual ~OtherHosts() = default;

  // Answers their requests, and saves checkpoints. To be called several times a second.
  virtual void serve() = 0;
  // Ranks are blocked, or there is a finding, so the job may soon be killed.
  virtual void wish_for_checkpoint() = 0;
  // The views of all hosts that answer in time. Nothing if another host has asked first.
  virtual std::optional<Answers> gather_views() = 0;
  // True for one host of those that ask with this key. In doubt it is true.
  virtual bool claim(const std::string& key) = 0;
  // Whether any of these ranks has reached a daemon.
  virtual bool has_met(const std::vector<int>& ranks) = 0;
  // Has every host seal its journal, and returns when the results are written.
  virtual void end_job(ExitState exit_state) = 0;
  // This host's ranks have gone. It is called until it returns true, which may take as long as the job.
  virtual bool finish() = 0;
  // Where the report is, for messages; "" if there is none.
  virtual std::string results_folder() = 0;
};

constexpr double kHostsAnswerWithin = 4;

}  // namespace mpitune
