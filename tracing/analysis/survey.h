// The first reading of a rank's records, which finds its messages and what it has lost.
#pragma once

#include <memory_resource>

#include "tracing/analysis/communicators.h"
#include "tracing/analysis/message_log.h"

namespace mpitune {

// The open requests for messages. The survey and the writer must agree on them.
class OpenRequests {
 public:
  struct Request {
    uint64_t index;  // in the log
    bool is_send;
    bool is_written = true;
    bool lacks_length = false;
  };

  void open(uint64_t number, Request request) { requests_.insert_or_assign(number, request); }
  // The request that this record ends, if its start is known.
  std::optional<Request> close(const Record& record) {
    const auto found = requests_.find(record.second);
    if (found == requests_.end()) return std::nullopt;
    const Request request = found->second;
    if (record.kind != RecordKind::kCancelled && request.is_send != (record.kind == RecordKind::kSendDone))
      return std::nullopt;
    requests_.erase(found);
    return request;
  }

 private:
  std::pmr::unsynchronized_pool_resource pool_;
  std::pmr::unordered_map<uint64_t, Request> requests_{&pool_};
};

struct Survey {
  MessageLog log;
  const Job::Rank* rank = nullptr;  // null if it left no record
  size_t clock = 0;                 // its journal's place in the job
  uint64_t first_time = UINT64_MAX;
  uint64_t last_time = 0;
  // Losses cut the records into segments. Those with odd numbers are the losses, in which other threads may go on.
  uint64_t last_segment = 0;
  bool has_gap = false;     // a loss other than a pause
  bool has_totals = false;  // its note's traffic is that at the end of its records
  bool is_whole = false;    // it has lost nothing, and finished
  bool is_tidy = false;     // it is whole, no call failed, and it saw the length of every message
  bool has_threads = false;
  std::vector<uint32_t> freed;  // communicators
};

// Meetings are needed only to align several clocks.
void survey_rank(Survey& survey, const CommunicatorTable& communicators, bool with_meetings);

}  // namespace mpitune
