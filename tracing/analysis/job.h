// A job, put together from its hosts' journals.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "tracing/journal/file.h"

namespace mpitune {

struct Job {
  struct Rank {
    const Journal* journal;
    const RankNote* note;
    size_t host = 0;  // its place in `hosts`
  };

  // Throws if the folder has no journal that can be read.
  explicit Job(const std::string& folder);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  // One that comes up after the job. The trace shows it at the end of the first rank at fault.
  void add_finding(const Finding& finding);
  // One for each entry of the rank's `traffic`.
  [[nodiscard]] std::vector<const std::string*> transports_of(const Rank& rank) const;

  std::deque<Journal> journals;
  std::map<int, Rank> ranks;  // those that left a record
  int size = 0;
  Strings hosts;
  Transport transport;
  std::string outcome;
  Findings findings;                         // merged, in the order of their time
  std::multimap<int, TimedFinding> moments;  // by rank, each time that one was raised
};

// None if the text is not ranges of a job's ranks.
std::vector<int> ranks_in(const std::string& ranges, int size);

}  // namespace mpitune
