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
  };

  // Throws if the folder has no journal that can be read.
  explicit Job(const std::string& folder);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  std::deque<Journal> journals;
  std::map<int, Rank> ranks;  // those that left a record
  int size = 0;
  Strings hosts;
  Transport transport;
  std::string outcome;
  Findings findings;  // merged, in the order of their time
};

// The text of report.json.
std::string format_report(const Job& job);

}  // namespace mpitune
