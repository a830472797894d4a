// What an MPI function does, as types. A journal names its functions, and this is the only place in the stream that
// looks at those names.
#pragma once

#include <optional>

#include "tracing/journal/record.h"

namespace mpitune::events {

// A neighbourhood collective has the operation that it resembles. Its function's role tells it apart.
enum class Operation {
  kBarrier,
  kBroadcast,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kAlltoallw,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kReduceScatterBlock,
  kScan,
  kExscan,
  kCreateCommunicator,
  kFreeCommunicator,
};

enum class Form { kBlocking, kNonBlocking, kPersistent };

enum class AccessKind { kPut, kGet, kAccumulate, kFetchAndAccumulate, kCompareAndSwap };

// The functions that synchronise a window. kWait includes MPI_Win_test.
enum class SyncCall { kFence, kLock, kUnlock, kFlush, kFlushLocal, kSync, kPost, kStart, kComplete, kWait };

// The fields after `info` mean something only for a function whose role they concern.
struct Function {
  uint16_t index = 0;  // in the rank's journal, for tables
  const FunctionInfo* info = nullptr;
  std::optional<Operation> operation;
  Form form = Form::kBlocking;
  AccessKind access = AccessKind::kFetchAndAccumulate;
  SyncCall sync = SyncCall::kWait;
  bool is_test = false;  // it returns at once, whatever it finds
  bool is_probe = false;
  bool waits_for_any = false;     // of its requests
  bool is_standard_send = false;  // the MPI may buffer its message or not
  bool has_target = false;        // it synchronises with one rank, as MPI_Win_lock does and MPI_Win_lock_all does not
};

Function classify(uint16_t index, const FunctionInfo& info);

}  // namespace mpitune::events
