// What mpitune has to tell on a rank's timeline. It is shown as parameter events, which every OTF2 reader prints.
#pragma once

#include "tracing/analysis/job.h"

namespace mpitune {

struct Remark {
  uint64_t time;
  std::string name;
  std::string text;
};

// In the order of their time.
std::vector<Remark> remarks_of(const Job& job, const Job::Rank& rank);

}  // namespace mpitune
