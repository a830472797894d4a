// Makes a host's journal from the metadata and the event buffers of its ranks. Each function throws if it cannot write.
#pragma once

#include <list>

#include "daemon/recorder/file_thread.h"
#include "daemon/watched_rank.h"
#include "tracing/journal/tick_scale.h"

namespace mpitune {

class JournalWriter {
 public:
  JournalWriter(const Hello& job, std::list<WatchedRank>& ranks, FileThread& files);

  // For a full trace, whose journal is a file that grows.
  void open(const std::string& path);
  void add_communicator(WatchedRank& rank, const CommunicatorMetadata& metadata);
  // Those that the rank has defined through shared memory.
  void take_queued_communicators(WatchedRank& rank);
  void set_cpu_tree(CpuTree tree);
  // To be called about once a second, so that ticks can be turned into time.
  void read_clocks() { scale_.add(TickScale::read_both()); }
  // For the timeline. It may be called at any rate, and takes the samples that are due.
  void sample_activities();
  // Without `all_metadata`, only that of the ranks in which it has changed is written.
  void append_new(bool all_metadata);
  // Writes all that there is, for the last time.
  void close();
  void give_up();
  [[nodiscard]] bool is_open() const { return file_ != nullptr; }

  // A whole journal with the latest records of each thread. A brief one has no totals by call site or peer.
  std::string latest(uint64_t records, bool is_brief = false);

  [[nodiscard]] const HostMetadata& host() const { return host_; }
  // A copy of the rank's metadata, with its calls summed up to now.
  [[nodiscard]] RankMetadata with_totals(const WatchedRank& rank) const;

 private:
  void write_pending();
  void append_events(int rank, uint32_t number, EventBuffer& event_buffer, uint64_t until);
  // Returns how many records each event buffer had when the traffic was summed.
  std::vector<uint64_t> refresh(WatchedRank& rank);
  void complete_profile(WatchedRank& rank);
  [[nodiscard]] const TickScale* scale_for(const EventBuffer& event_buffer) const;

  std::list<WatchedRank>& ranks_;
  HostMetadata host_;
  FileThread& files_;
  std::string path_;
  std::shared_ptr<Fd> file_;
  std::string pending_;
  TickScale scale_;
};

}  // namespace mpitune
