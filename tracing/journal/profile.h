// What a journal holds about where a rank's time went, over the whole run. The daemon makes it from the rank's tallies
// and from samples. Times are in nanoseconds.
#pragma once

#include <map>
#include <optional>

#include "common/hash.h"
#include "common/text.h"
#include "platform/modules.h"
#include "tracing/journal/record.h"

namespace mpitune {

// Stands for all communicators with these members and this name. Its high half depends on the members alone.
inline uint64_t communicator_label(std::string_view members, std::string_view remote, std::string_view name) {
  return (stable_hash(members) + stable_hash(remote)) << 32U | (stable_hash(name) & UINT32_MAX);
}

// A WaitTally.
struct WaitTotal {
  size_t site = 0;  // its place in the rank's `sites`
  WaitKind kind = WaitKind::kNone;
  uint64_t communicator = 0;  // its label
  uint64_t calls = 0;
  uint64_t ns = 0;
  uint64_t bytes = 0;
  uint64_t shortest = 0;
  uint64_t shortest_bytes = 0;
  int peer = kAny;  // in MPI_COMM_WORLD, if most of the time was spent on one
  MPITUNE_FIELDS(site, kind, communicator, calls, ns, bytes, shortest, shortest_bytes, peer)
};

// A CallersTally.
struct SiteCallers {
  size_t site = 0;
  std::vector<CodeAddress> nearest;
  CodeAddress own;  // its offset is 0 if the program's own frame was not found
  MPITUNE_FIELDS(site, nearest, own)
};

struct PhaseTotal {
  std::string name;
  uint64_t ns = 0;
  uint64_t mpi_ns = 0;
  MPITUNE_FIELDS(name, ns, mpi_ns)
};

struct FileTotal {
  std::string name;
  uint64_t ns = 0;
  uint64_t accesses = 0;
  uint64_t collective_accesses = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  MPITUNE_FIELDS(name, ns, accesses, collective_accesses, bytes_read, bytes_written)
};

struct AccessTotal {
  int target = 0;
  uint64_t calls = 0;
  uint64_t bytes = 0;
  MPITUNE_FIELDS(target, calls, bytes)
};

// The time since MPI_Init returned; then, of that, the time in each CallGroup; then the time paused.
using ActivitySample = std::array<uint64_t, kCallGroups + 2>;

// From the kernel's scheduler statistics.
struct CpuUse {
  int threads = 0;            // the most that were seen
  int busy_threads = 0;       // the most that were busy at one time
  uint64_t displaced_ns = 0;  // its first thread waited for a CPU although the job itself had left one free
  MPITUNE_FIELDS(threads, busy_threads, displaced_ns)
};

struct Profile {
  std::optional<uint64_t> first_thread_mpi_ns;  // absent in the journals of earlier releases
  uint64_t under_way_ns = 0;                    // the longest of the calls that have not returned
  uint64_t paused_ns = 0;
  bool has_waits = false;  // the clock was fine enough to tally them
  std::vector<WaitTotal> waits;
  std::map<std::string, std::string> communicator_names;  // by label, in decimal
  std::vector<SiteCallers> callers;
  std::vector<PhaseTotal> phases;
  std::vector<FileTotal> files;
  std::vector<AccessTotal> accesses;
  std::vector<ActivitySample> activity;
  CpuUse cpu;
  MPITUNE_FIELDS(first_thread_mpi_ns, under_way_ns, paused_ns, has_waits, waits, communicator_names, callers, phases,
                 files, accesses, activity, cpu)
};

// A network interface of a host.
struct Link {
  std::string name;
  uint64_t megabits = 0;  // a second; 0 if unknown
  Strings named_by;       // the MPI's settings that name it, as "NAME=value"
  MPITUNE_FIELDS(name, megabits, named_by)
};

}  // namespace mpitune
