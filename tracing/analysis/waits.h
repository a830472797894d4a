// The time that ranks spent waiting for each other, as opposed to moving data. It is summed here in the same way
// whether it is estimated from tallies or measured from events.
#pragma once

#include <map>

#include "tracing/job/call_sites.h"
#include "tracing/report/report.h"

namespace mpitune {

class WaitTable {
 public:
  struct Key {
    WaitKind kind = WaitKind::kNone;
    std::string function;
    std::string place;
    std::string caller;
    auto operator<=>(const Key&) const = default;  // NOLINT(modernize-use-nullptr): of the comparison with 0 inside
  };
  struct Entry {
    double seconds = 0;
    std::map<int, double> by_cause;
    std::map<std::string, double> by_communicator;
  };
  // One rank's waits.
  struct Seconds {
    double for_messages = 0;
    double in_collectives = 0;
  };

  explicit WaitTable(bool is_estimated) : is_estimated_(is_estimated) {}

  // `source` may be null.
  Entry& at(WaitKind kind, const std::string& function, const CallSites::Source* source);
  // The caller adds the causes.
  void add(Entry& entry, WaitKind kind, int rank, double seconds, const std::string& communicator);

  [[nodiscard]] Seconds of_rank(int rank) const;
  [[nodiscard]] double total() const;
  [[nodiscard]] double at_site(const CallSites::Site& site) const;
  // The longest first.
  [[nodiscard]] std::vector<report::Wait> longest(size_t most) const;

 private:
  bool is_estimated_;
  std::map<Key, Entry> entries_;
  std::map<int, Seconds> by_rank_;
};

// The few ranks that have at least half the share of the one with the largest, in rising order.
std::vector<int> main_ranks(const std::map<int, double>& shares);

// From the ranks' tallies, which cover the whole run in every trace mode. Nothing if they have none.
std::optional<WaitTable> estimate_waits(const Job& job, const CallSites& sites);

}  // namespace mpitune
