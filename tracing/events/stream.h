// A job's events, with the clocks corrected and the messages and collectives matched. Every output that needs events
// is a reader of this stream; events.h says what readers get. The events are never all in memory.
#pragma once

#include <vector>

#include "tracing/events/events.h"
#include "tracing/matching/matching.h"

namespace mpitune::events {

class Stream {
 public:
  struct RaisedFinding {
    int rank;
    Time time;  // may lie outside begin() and end()
    const Finding* finding;
  };

  // Reads all events once, to match them. A large job needs a scratch file in `folder`.
  Stream(const Job& job, const CallSites& sites, const std::string& folder);

  // Reads the journals again and gives every event to each of `readers`. Ranks are read in parallel.
  void read(const std::vector<Reader*>& readers);

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const CommunicatorTable& communicators() const { return matched_.communicators; }
  [[nodiscard]] Time begin() const { return matched_.begin; }
  // By the hosts' clocks. The events after a receive that had to be moved may be slightly later.
  [[nodiscard]] Time end() const { return matched_.end; }
  [[nodiscard]] uint64_t unmatched_sends() const { return matched_.unmatched_sends; }
  // Whether some rank lost events or did not finish. Members may then show different collectives.
  [[nodiscard]] bool is_partial() const { return matched_.is_partial; }
  // One for each time that a rank raised a finding, by rank.
  [[nodiscard]] std::vector<RaisedFinding> findings() const;

 private:
  void read_rank(int rank, const std::vector<Reader*>& readers);

  const Job& job_;
  const CallSites& sites_;
  MatchedJob matched_;
};

}  // namespace mpitune::events
