// Tracks each rank's requests, and passes its messages and collective calls on in the order in which they were posted.
// OTF2 describes many requests only when they complete, so later postings are held back until then.
#pragma once

#include <variant>

#include "tracing/check/collectives.h"
#include "tracing/check/messages.h"

namespace mpitune::trace_check {

// Nothing if it was cancelled, or its record has a defect.
using Posted = std::variant<std::monostate, MessageEnd, CollectiveCall>;

// Facts that a pass over the trace learned too late to use. The next pass knows them from the start.
struct Lookahead {
  // By rank and number of the posting. Their communicators point into definitions that both readings share.
  std::map<std::pair<Rank, uint64_t>, Posted> long_requests;
  std::set<MessageChannel> unordered_channels;

  [[nodiscard]] size_t size() const { return long_requests.size() + unordered_channels.size(); }
};

enum class RequestKind { kSend, kReceive, kCollective };
MPITUNE_ENUM_NAMES(RequestKind, "a send", "a receive", "a collective call")

struct Poster {
  Rank rank = kNoRank;
  Place place;
  bool is_contended = false;   // another thread of the rank was posting at the time
  bool is_persistent = false;  // it was posted by MPI_Start or MPI_Startall
};

class Postings {
 public:
  Postings(Messages& messages, Collectives& collectives, Defects& defects, Lookahead& lookahead)
      : messages_(messages), collectives_(collectives), defects_(defects), lookahead_(lookahead) {}

  void post(const Poster& poster, const Posted& what);
  // `what` is known from the start only of a send.
  void begin(const Poster& poster, uint64_t id, RequestKind kind, const Posted& what = {});
  void complete(Rank rank, Place place, uint64_t id, RequestKind kind, const Posted& what = {});
  void cancel(Rank rank, Place place, uint64_t id);
  void test(Rank rank, Place place, uint64_t id) { find(rank, place, id, "tests"); }
  void finish(uint64_t declared_open);

 private:
  // A request that this many later postings have had to wait for is passed over, which bounds the memory.
  static constexpr size_t kMostWaiting = 4096;

  struct Posting {
    Posted what;
    std::optional<RequestKind> open;
  };
  struct Request {
    RequestKind kind;
    Poster poster;
    uint64_t number;
    Posted what;
  };
  struct RankPostings {
    std::deque<Posting> waiting;
    uint64_t released = 0;
    std::unordered_map<uint64_t, Request> requests;
  };

  const Request* find(Rank rank, Place place, uint64_t id, std::string_view action);
  void settle(Rank rank, uint64_t id, const Posted& what, bool is_news);
  void release(Rank rank, size_t most_waiting = kMostWaiting);
  void show(const Posted& what);

  Messages& messages_;
  Collectives& collectives_;
  Defects& defects_;
  Lookahead& lookahead_;
  std::map<Rank, RankPostings> ranks_;
};

}  // namespace mpitune::trace_check
