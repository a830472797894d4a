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

// What the members sum before each blocking call.
struct Round {
  uint64_t shape = 0;
  uint64_t types = 0;
  uint64_t members_stopped = 0;
  uint64_t members_untyped = 0;
  uint64_t members_unsure = 0;  // they may have missed calls
};

// The rounds that this rank has begun and not finished, the oldest first. Only that one has messages under way.
struct OpenRounds {
  std::deque<Round> sums;
  size_t step = 0;
  bool is_posted = false;
  bool has_left_one = false;
  Round incoming;
  std::array<MPI_Request, 2> requests{};
  Round latest_result;
};

struct Comparison {
  int tag = 0;                 // on the private communicator
  std::vector<SumStep> steps;  // in ranks of MPI_COMM_WORLD
  bool compares_collectives = false;
  OpenRounds open_rounds;
  CollectiveStep latest;
  // A non-blocking call cannot wait for the others, and is compared at the next call that can.
  CollectiveStep latest_nonblocking;
  bool nonblocking_errors_are_fatal = true;  // as the handler was at each of those calls
  bool has_had_an_idup = false;

  std::atomic<bool> compares_messages = true;
  std::mutex lock;
  std::deque<PostedReceive> posted;
};

}  // namespace mpitune
