// What only rank 0's daemon does in a running job's tree: it starts each look at the job and each checkpoint, answers
// `mpitune status`, and writes the results. No other daemon touches the output folder until its ranks have gone.
#pragma once

#include "common/exchange/exchange.h"
#include "daemon/hosts/other_hosts.h"
#include "daemon/hosts/tree_keys.h"
#include "daemon/recorder/checkpoint_schedule.h"
#include "tracing/journal/checkpoint.h"

namespace mpitune {

class TreeRoot {
 public:
  TreeRoot(Exchange& exchange, Recorder& recorder) : exchange_(exchange), recorder_(recorder) {}

  // It never waits for another host.
  void serve(bool is_over);
  [[nodiscard]] bool has_all_journals() { return running_ranks().empty(); }
  void write_results();

 private:
  // Those of hosts that have come, and have not sent their last answer.
  RankSet running_ranks();
  void publish_folder();
  void start_view();
  void end_view();
  void name_lost_hosts(const RankSet& silent, Answers& views);
  void start_checkpoint();
  void end_checkpoint();

  Exchange& exchange_;
  Recorder& recorder_;
  double began_ = now_seconds();
  bool has_published_folder_ = false;

  ViewRequest view_;
  std::optional<Stopwatch> view_is_open_;
  double status_polled_at_ = 0;
  std::string status_token_;

  CheckpointSchedule schedule_;
  int checkpoints_ = 0;
  std::optional<Stopwatch> checkpoint_is_open_;
  PackedJournals latest_;  // also of hosts that have been lost since
};

}  // namespace mpitune
