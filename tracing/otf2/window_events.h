// One rank's one-sided records. An access completes when its request does, or else at the next call that ensures it.
#pragma once

#include "tracing/otf2/rank_references.h"

namespace mpitune {

class WindowEvents {
 public:
  explicit WindowEvents(RankReferences& references) : references_(references) {}

  void write(EventStream& out, OTF2_TimeStamp time, const Record& record);

 private:
  struct Window {
    OTF2_RmaWinRef reference = 0;
    bool is_allocated = false;
    bool is_freed = false;
    std::set<std::pair<int32_t, uint64_t>> pending;  // target and id
    std::unordered_map<uint64_t, std::pair<int32_t, uint64_t>> requests;
  };

  static void collective(EventStream& out, OTF2_TimeStamp time, Window& window, OTF2_CollectiveOp operation);
  static void complete(EventStream& out, OTF2_TimeStamp time, Window& window, int32_t target);
  void access(EventStream& out, OTF2_TimeStamp time, Window& window, const Record& record);
  void synchronise(EventStream& out, OTF2_TimeStamp time, Window& window, const Record& record, int32_t target);

  RankReferences& references_;
  std::map<std::pair<OTF2_CommRef, int32_t>, Window> windows_;
  uint64_t accesses_ = 0;
};

}  // namespace mpitune
