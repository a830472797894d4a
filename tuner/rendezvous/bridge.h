// Carries the start-up through the store for a host whose daemon cannot connect to rank 0's. One rank of that host
// stands in for its daemon's parent, and rank 0 passes the items on as if they were its own. Each direction is a
// numbered series of keys, of which the reader polls the next.
#pragma once

#include <list>

#include "common/clock.h"
#include "common/exchange/exchange.h"
#include "tuner/rendezvous/key_value_store.h"

namespace mpitune {

// Posted by a host's gateway under its own rank, when it needs a bridge or has long waited for rank 0.
// The record is the ranks that have come there.
void post_host_record(KeyValueStore& store, int rank, const RankSet& ranks);
std::optional<RankSet> peek_host_record(KeyValueStore& store, int rank);

class ItemSeries {
 public:
  ItemSeries(KeyValueStore& store, std::string out, std::string in)
      : store_(store), out_(std::move(out)), in_(std::move(in)) {}
  void send(const Items& items);
  // Nothing if no frame has come, or it is too soon to ask.
  std::optional<Items> receive();

 private:
  KeyValueStore& store_;
  std::string out_;
  std::string in_;
  int sent_ = 0;
  int received_ = 0;
  PollSchedule polls_{0.002, 0.05};
};

// On the host that is cut off. Nothing is sent before rank 0 has answered, so until then the host cannot be counted.
class HostBridge {
 public:
  HostBridge(KeyValueStore& store, int rank, std::string overlay_name);
  void pump();
  [[nodiscard]] bool is_open() const { return daemon_.has_value(); }

 private:
  ItemSeries series_;
  std::string overlay_name_;
  std::optional<ItemStream> daemon_;
};

// On rank 0, for all such hosts.
class RootBridge {
 public:
  RootBridge(KeyValueStore& store, Exchange& exchange) : store_(store), exchange_(exchange) {}
  // Looks for the records of a few of the ranks that are absent: the lowest, and `more` others in turn.
  // Returns whether it has found one.
  bool look_for_hosts(const RankSet& absent, int more);
  void pump();
  [[nodiscard]] bool is_in_use() const { return !hosts_.empty(); }

 private:
  struct Host {
    ItemSeries series;
    std::set<std::string> watched;  // and not yet sent
  };

  bool look_for_host(int rank);

  KeyValueStore& store_;
  Exchange& exchange_;
  std::list<Host> hosts_;
  RankSet found_;
  int looked_at_ = 0;
};

}  // namespace mpitune
