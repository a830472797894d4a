// The places in the program from which MPI was called, over all ranks.
#pragma once

#include "platform/stack.h"
#include "tracing/analysis/job.h"

namespace mpitune {

class SourcePlaces {
 public:
  struct Site {
    std::string function;
    Frame frame;
    Total total;
  };

  // Debug information can be vast, so source lines are looked up for about this much CPU time, the costliest first.
  SourcePlaces(const Job& job, double seconds);

  // The costliest first. The calls of one function from one source line are one site.
  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }
  // Null if no rank counted a call from there.
  [[nodiscard]] const Frame* frame_at(const CodeAddress& address) const;

 private:
  std::map<std::pair<std::string, uint64_t>, Frame> frames_;
  std::vector<Site> sites_;
};

}  // namespace mpitune
