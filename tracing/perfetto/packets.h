// Encodes the few kinds of Perfetto's TracePacket that a trace needs. A file is any number of these, one after another.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mpitune::perfetto {

struct Event {
  enum Type { kBegin = 1, kEnd, kInstant, kCounter };
  Type type = kInstant;
  uint64_t track = 0;
  int64_t time = 0;
  std::string_view name;
  std::vector<std::pair<const char*, std::string>> texts;
  std::vector<std::pair<const char*, int64_t>> numbers;
  std::vector<uint64_t> flows_out;
  std::vector<uint64_t> flows_in;
  int64_t value = 0;  // of a counter
};

// Each appends one packet. `track` is a number that no other track of the trace has.
void add_process(std::string& trace, uint64_t track, int pid, const std::string& name);
void add_thread(std::string& trace, uint64_t track, int pid, int tid, const std::string& name);
void add_counter_track(std::string& trace, uint64_t track, uint64_t parent, const std::string& name);
void add_event(std::string& trace, const Event& event);

}  // namespace mpitune::perfetto
