// One rank's point-to-point records, as far as its log has kept them.
#pragma once

#include "tracing/analysis/clocks.h"
#include "tracing/analysis/survey.h"
#include "tracing/otf2/rank_references.h"

namespace mpitune {

class MessageEvents {
 public:
  MessageEvents(MessageLog& log, RankClock& clock, RankReferences& references)
      : log_(log), clock_(clock), references_(references) {}

  void send(EventStream& out, const Record& record);
  void post(EventStream& out, const Record& record);
  // It may put the clock forward.
  void receive(EventStream& out, const Record& record);
  void end_request(EventStream& out, const Record& record);
  [[nodiscard]] uint64_t open_requests() const { return open_; }

 private:
  // Its index, plus one, is also a request's number in the trace: that is never used twice.
  const LogEntry& next_entry();

  MessageLog& log_;
  RankClock& clock_;
  RankReferences& references_;
  uint64_t next_ = 0;
  OpenRequests requests_;
  uint64_t open_ = 0;
};

}  // namespace mpitune
