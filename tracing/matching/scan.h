// The first pass over a rank's records. It fills the rank's message log and finds out where records were lost.
#pragma once

#include <memory_resource>

#include "tracing/job/communicators.h"
#include "tracing/matching/message_log.h"

namespace mpitune {

// A rank's active send and receive requests. The scan and the event stream both use it, and so pair records alike.
class OpenRequests {
 public:
  struct Request {
    uint64_t index;  // in the log
    bool is_send;
    bool is_in_stream = true;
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

struct RankScan {
  MessageLog log;
  const Job::Rank* rank = nullptr;  // null if it left no record
  size_t clock = 0;                 // its journal's place in the job
  uint64_t first_time = UINT64_MAX;
  uint64_t last_time = 0;
  // Losses cut the records into segments. Those with odd numbers are the losses, in which other threads may go on.
  uint64_t last_segment = 0;
  bool has_gap = false;          // a loss other than a pause
  bool has_totals = false;       // its totals of traffic were read at the very end of its records
  bool is_complete = false;      // it has lost nothing, and finished
  bool has_all_lengths = false;  // it is complete, no call failed, and every message's length is known
  bool has_threads = false;
  std::vector<uint32_t> freed;  // communicators
};

// Sync points are needed only to align several clocks.
void scan_rank(RankScan& scan, const CommunicatorTable& communicators, bool with_sync_points);

}  // namespace mpitune
