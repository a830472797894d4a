// One rank's collective calls, those that make and free communicators included.
#pragma once

#include "tracing/otf2/rank_references.h"

namespace mpitune {

// What is known of a call until it returns.
struct OpenCall {
  Record entered;
  uint32_t made = 0;   // a communicator
  uint32_t freed = 0;  // another
};

class CollectiveEvents {
 public:
  // `frees` tells how many members freed each of the table's communicators.
  CollectiveEvents(RankReferences& references, const std::vector<size_t>& frees, bool is_partial)
      : references_(references), frees_(frees), is_partial_(is_partial) {}

  // A blocking call gets its records only once it has succeeded. They begin at the thread's latest event.
  void leave(EventStream& out, OTF2_TimeStamp time, const OpenCall& call, const Record& record);
  void begin(EventStream& out, OTF2_TimeStamp time, const Record& record);
  void complete(EventStream& out, OTF2_TimeStamp time, const Record& record);
  [[nodiscard]] uint64_t open_requests() const { return begun_ - completed_; }

 private:
  struct Request {
    uint64_t id;
    uint64_t bytes_sent;
  };

  void create(EventStream& out, OTF2_TimeStamp time, const OpenCall& call, bool blocks);
  void destroy(EventStream& out, OTF2_TimeStamp time, uint32_t number);

  RankReferences& references_;
  const std::vector<size_t>& frees_;
  bool is_partial_;
  std::unordered_map<uint64_t, Request> requests_;
  std::unordered_map<OTF2_CommRef, bool> is_freed_;
  uint64_t begun_ = 0;
  uint64_t completed_ = 0;
};

}  // namespace mpitune
