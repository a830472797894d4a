// One run of a job, put together from the metadata in its hosts' journals. Events stay on disk until they are asked
// for. A damaged or foreign journal becomes a finding, and the rest are still used.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "common/error.h"
#include "common/files.h"
#include "tracing/journal/file.h"

namespace mpitune {

// Thrown by Job. They never started MPI, or have said that mpitune is off.
struct AllRanksWithdrew : Error {
  using Error::Error;
};

struct Job {
  struct Rank {
    const Journal* journal;
    const RankMetadata* metadata;
    size_t host = 0;  // its place in `hosts`
  };

  // Throws if the folder has no journal that can be read.
  explicit Job(const std::string& folder);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  [[nodiscard]] const HostMetadata& first_host() const { return ranks.begin()->second.journal->host(); }
  [[nodiscard]] bool suppresses(const Finding& finding) const;
  // Adds a finding made after the job ended. The trace shows it at the end of the first rank at fault.
  void add_finding(const Finding& finding);
  // The transport to each peer in the rank's `traffic`, in the same order.
  [[nodiscard]] Strings transports_of(const Rank& rank) const;

  std::optional<TemporaryFolder> unpacked;  // for the journals of a checkpoint
  std::deque<Journal> journals;
  std::map<int, Rank> ranks;  // only those that appear in a journal
  int size = 0;
  Strings hosts;
  Transport transport;
  std::string outcome;
  Findings findings;                                         // merged, in the order of their time
  std::set<std::pair<std::string, std::string>> suppressed;  // the id and the subject of each
  std::multimap<int, TimedFinding> moments;                  // by rank, each time that one was raised
};

// Expands ranges such as "0-3,7". Empty if the text is malformed or names a rank outside the job.
std::vector<int> ranks_in(const std::string& ranges, int size);

}  // namespace mpitune
