#include "tracing/events/stream.h"

#include "common/error.h"
#include "tracing/events/rank_events.h"
#include "tracing/job/parallel.h"
#include "tracing/job/records.h"

namespace mpitune::events {
namespace {

// Each rank costs memory and, in OTF2, two files. One damaged number must not be able to ask for millions.
const Job& with_plausible_size(const Job& job) {
  if (job.size > 65536 && job.size / 1024 > std::ssize(job.ranks)) {
    throw Error(fmt::format("the journals have only {} of {} ranks; copy the other hosts' journals here",
                            job.ranks.size(), job.size));
  }
  return job;
}

RankInfo describe_rank(int number, const Job::Rank* rank) {
  if (rank == nullptr) return {.rank = number, .is_cut_short = true};
  return {.rank = number,
          .threads = static_cast<uint32_t>(threads_of(*rank).size()),
          .counters = rank->metadata->counters,
          .is_cut_short = rank->metadata->exit_state == ExitState::kRunning};
}

}  // namespace

Stream::Stream(const Job& job, const CallSites& sites, const std::string& folder)
    : job_(with_plausible_size(job)), sites_(sites), matched_(job, folder) {}

void Stream::read(const std::vector<Reader*>& readers) {
  in_parallel(job_.size, [&](size_t rank) { read_rank(static_cast<int>(rank), readers); });
  for (Reader* reader : readers) reader->finish();
}

void Stream::read_rank(int rank, const std::vector<Reader*>& readers) {
  const Job::Rank* recorded = matched_.scans[rank].rank;
  const RankInfo info = describe_rank(rank, recorded);
  RankReaders rank_readers;
  rank_readers.reserve(readers.size());
  for (Reader* reader : readers) rank_readers.push_back(reader->open_rank(info));
  if (recorded != nullptr) return emit_rank(job_, sites_, matched_, info, std::move(rank_readers));
  for (const auto& reader : rank_readers) reader->finish(begin());
}

std::vector<Stream::RaisedFinding> Stream::findings() const {
  std::vector<RaisedFinding> raised;
  raised.reserve(job_.moments.size());
  for (const auto& [rank, moment] : job_.moments)
    raised.push_back({rank, matched_.clock_of(rank).at(moment.time), &moment.finding});
  return raised;
}

}  // namespace mpitune::events
