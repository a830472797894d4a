// What strict mode keeps for a communicator, to compare its members' collective calls and messages. Either all members
// have a Comparison or none has.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "pmpi/binding/state/requests.h"
#include "pmpi/checks/digest.h"
#include "pmpi/checks/sum_steps.h"

namespace mpitune {

// A collective call, as this rank makes it.
struct CollectiveStep {
  const Function* function = nullptr;
  const void* site = nullptr;
  uint64_t number = 0;
  CommonArguments common;
  int64_t count = 0;
  TypeName type{};
};

struct PostedReceive {
  uint64_t number;
  MessageInfo wanted;
  uintptr_t first;  // its memory, if it has no gaps
  uintptr_t end;
  const void* site;
  bool overtaken = false;
};

struct Comparison {
  int tag = 0;                 // on the private communicator
  std::vector<SumStep> steps;  // in ranks of MPI_COMM_WORLD
  bool compares_collectives = false;
  CollectiveStep latest;
  // A non-blocking call cannot wait for the others, and is compared at the next call that can.
  CollectiveStep latest_nonblocking;
  bool nonblocking_errors_are_fatal = true;  // as the handler was at each of those calls

  std::atomic<bool> compares_messages = true;
  std::mutex lock;
  std::deque<PostedReceive> posted;
};

}  // namespace mpitune
