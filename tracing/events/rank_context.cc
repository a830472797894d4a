#include "tracing/events/rank_context.h"

namespace mpitune::events {

RankContext::RankContext(const CallSites& sites, const MatchedJob& matched, const RankInfo& info, RankReaders readers)
    : rank_(*matched.scans[info.rank].rank),
      sites_(sites),
      table_(matched.communicators),
      views_(table_.of_rank(info.rank)),
      clock_(matched.clock_of(info.rank)),
      latest_(info.threads, clock_.at(matched.scans[info.rank].first_time)),
      functions_(rank_.journal->host().functions.size()),
      readers_(std::move(readers)) {}

void RankContext::look_up_communicator(uint32_t number) {
  const auto* view = views_.communicator(number);
  last_number_ = number;
  last_communicator_ = {view != nullptr ? &table_.entries()[view->index] : nullptr, view};
}

const CallSites::Source* RankContext::source(uint64_t return_address) {
  constexpr size_t kMostKept = 65536;  // code that is generated at run time may call from ever new places
  if (const auto known = sources_.find(return_address); known != sources_.end()) return known->second;
  if (sources_.size() == kMostKept) sources_.clear();
  return sources_[return_address] =
             return_address != 0 ? sites_.source_at(locate(rank_.metadata->code, return_address)) : nullptr;
}

}  // namespace mpitune::events
