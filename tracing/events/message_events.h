// Turns one rank's point-to-point records into events. It follows the rank's message log in step with the records, and
// leaves out the messages that matching has dropped.
#pragma once

#include <unordered_set>

#include "tracing/events/rank_context.h"

namespace mpitune::events {

class MessageEvents {
 public:
  MessageEvents(RankContext& context, MessageLog& log) : context_(context), log_(log) {}

  void send(uint32_t thread, const Record& record);
  void post(uint32_t thread, const Record& record);
  // Moves the rank's clock forward if the message would otherwise arrive before it was sent.
  void receive(uint32_t thread, const Record& record);
  void end_request(uint32_t thread, const Record& record);

 private:
  const LogEntry& next_entry();

  RankContext& context_;
  MessageLog& log_;
  uint64_t next_ = 0;  // one more than the index of the latest entry, and so the id of a request that it begins
  OpenRequests requests_;
  std::unordered_set<RequestId> for_any_source_;
};

}  // namespace mpitune::events
