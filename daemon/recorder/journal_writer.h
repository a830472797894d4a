// Writes the metadata and event buffers of a host's ranks to its journal. Each function throws if it cannot.
#pragma once

#include <list>

#include "daemon/watched_rank.h"
#include "tracing/journal/tick_scale.h"

namespace mpitune {

class JournalWriter {
 public:
  JournalWriter(const Hello& job, std::list<WatchedRank>& ranks);

  void open(const std::string& path);
  void add_communicator(const CommunicatorMetadata& metadata);
  void set_cpu_tree(CpuTree tree);
  // To be called about once a second, so that ticks can be turned into time.
  void read_clocks() { scale_.add(TickScale::read_both()); }
  // Without `all_metadata`, a full journal gets only the metadata that have changed.
  void write(bool all_metadata);
  // Writes all that there is, for the last time.
  void close();
  void give_up();
  [[nodiscard]] bool is_open() const { return !path_.empty(); }

 private:
  void replace(bool whole_rings);
  void append_new(bool all_metadata);
  void append_events(int rank, uint32_t number, EventBuffer& event_buffer, uint64_t until);
  // Returns how many records each event buffer had when the traffic was summed.
  std::vector<uint64_t> refresh(WatchedRank& rank);
  [[nodiscard]] const TickScale* scale_for(const EventBuffer& event_buffer) const;

  std::list<WatchedRank>& ranks_;
  HostMetadata host_;
  bool full_;
  std::string path_;
  Fd file_;  // of a full journal, which grows
  std::string pending_;
  TickScale scale_;
};

}  // namespace mpitune
