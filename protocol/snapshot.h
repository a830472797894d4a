// What only a rank itself can tell the watchdog.
#pragma once

#include <string>
#include <vector>

#include "common/channel.h"
#include "tracing/journal/record.h"

namespace mpitune {

// One operation that has begun.
struct Wait {
  enum Type { kUnknown, kSend, kReceive, kCollective };
  enum SendMode { kStandard, kBuffered, kSynchronous };

  Type type = kUnknown;
  std::string function;  // only for people to read
  uint64_t communicator = 0;
  int peer = kAny;  // a world rank
  int tag = kAny;
  uint64_t number = 0;  // of a collective call
  uint64_t bytes = 0;
  SendMode mode = kStandard;
  bool is_request = false;  // and so also among the rank's pending operations
  MPITUNE_FIELDS(type, function, communicator, peer, tag, number, bytes, mode, is_request)
};

struct AwaitedRequests {
  int thread = 0;
  std::vector<Wait> waits;
  MPITUNE_FIELDS(thread, waits)
};

struct CommunicatorProgress {
  uint64_t id = 0;
  std::string members;       // of both groups
  uint64_t collectives = 0;  // begun
  MPITUNE_FIELDS(id, members, collectives)
};

struct Snapshot {
  bool is_whole = false;       // every message has been counted
  bool is_finalizing = false;  // the program will make no more calls
  int threads = 0;             // the program's, if any of them may call MPI while another does
  std::vector<Wait> pending;   // its active requests
  std::vector<AwaitedRequests> awaited;
  std::vector<CommunicatorProgress> communicators;
  MPITUNE_MESSAGE(Snapshot, is_whole, is_finalizing, threads, pending, awaited, communicators)
};

}  // namespace mpitune
