// The places in the program from which MPI was called, with their totals over all ranks. Each address is resolved to a
// source line at most once.
#pragma once

#include <map>

#include "platform/stack.h"
#include "tracing/job/job.h"

namespace mpitune {

class CallSites {
 public:
  // What a person can act on. For a call from a library, `place` is the program's own line that led there, or else the
  // library, and `caller` the nearest function that has a name. It is an offset only where no name is known.
  struct Place {
    std::string place;
    std::string caller;
    std::string address;  // of the call itself, unless `place` is its line or its offset
  };
  struct Site {
    std::string function;
    Place place;
    Total total;
  };
  struct Source {
    uint32_t index;  // counts from 0, for tables
    Frame frame;
    Place place;
    CodeAddress address;  // the return address
  };

  // Debug information can be vast, so source lines are looked up for about this much CPU time, the costliest first.
  CallSites(const Job& job, double seconds);

  // The costliest first. The calls of one function from one place are one site.
  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }
  // Null if no rank counted a call from there.
  [[nodiscard]] const Source* source_at(const CodeAddress& address) const;

 private:
  std::map<std::pair<std::string, uint64_t>, Source> sources_;
  std::vector<Site> sites_;
};

}  // namespace mpitune
