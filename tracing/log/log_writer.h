// Writes a job's record to MPITUNE_LOG. The log may hang, so a process of its own does the writing.
#pragma once

#include "common/channel.h"
#include "common/hash.h"
#include "tracing/log/job_record.h"

namespace mpitune {

// Nothing here throws. The first failure prints a note, unless the record is only a part.
class LogWriter {
 public:
  explicit LogWriter(std::string log) : log_(std::move(log)) {}

  // Replaces this writer's earlier record. It does not wait.
  void write(JobRecord record);
  // Waits until that is done, for a second in all at the most.
  void flush();

 private:
  void take_answers(double seconds);
  void complain(const std::string& cause);

  std::string log_;
  std::string token_ = random_token();
  int revision_ = 0;
  bool complains_ = false;
  bool has_complained_ = false;
  Channel helper_;
  int unanswered_ = 0;
  double busy_since_ = 0;
  double waited_ = 0;
};

// The body of that process.
int run_log_helper();

}  // namespace mpitune
