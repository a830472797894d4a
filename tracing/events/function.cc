#include "tracing/events/function.h"

#include <array>
#include <string_view>
#include <utility>

namespace mpitune::events {
namespace {

bool drop_suffix(std::string_view& name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  return true;
}

std::optional<Operation> operation_of(Role role, std::string_view name) {
  const bool varies = name.ends_with('v');
  switch (role) {
    case Role::kBarrier:
      return Operation::kBarrier;
    case Role::kBroadcast:
      return Operation::kBroadcast;
    case Role::kGather:
      return varies ? Operation::kGatherv : Operation::kGather;
    case Role::kScatter:
      return varies ? Operation::kScatterv : Operation::kScatter;
    case Role::kAllgather:
    case Role::kNeighbourAllgather:
      return varies ? Operation::kAllgatherv : Operation::kAllgather;
    case Role::kAlltoall:
    case Role::kNeighbourAlltoall:
      if (name.ends_with('w')) return Operation::kAlltoallw;
      return varies ? Operation::kAlltoallv : Operation::kAlltoall;
    case Role::kReduce:
      return Operation::kReduce;
    case Role::kAllreduce:
      return Operation::kAllreduce;
    case Role::kReduceScatter:
      return name.ends_with("_block") ? Operation::kReduceScatterBlock : Operation::kReduceScatter;
    case Role::kScan:
      return Operation::kScan;
    case Role::kExscan:
      return Operation::kExscan;
    case Role::kNewCommunicator:
      return Operation::kCreateCommunicator;
    default:
      return std::nullopt;
  }
}

AccessKind access_of(std::string_view name) {
  if (name == "Put" || name == "Rput") return AccessKind::kPut;
  if (name == "Get" || name == "Rget") return AccessKind::kGet;
  if (name == "Accumulate" || name == "Raccumulate") return AccessKind::kAccumulate;
  return name == "Compare_and_swap" ? AccessKind::kCompareAndSwap : AccessKind::kFetchAndAccumulate;
}

SyncCall sync_of(std::string_view name) {
  constexpr auto kCalls = std::to_array<std::pair<std::string_view, SyncCall>>({
      {"Win_fence", SyncCall::kFence},
      {"Win_lock", SyncCall::kLock},
      {"Win_unlock", SyncCall::kUnlock},
      {"Win_flush", SyncCall::kFlush},
      {"Win_flush_local", SyncCall::kFlushLocal},
      {"Win_sync", SyncCall::kSync},
      {"Win_post", SyncCall::kPost},
      {"Win_start", SyncCall::kStart},
      {"Win_complete", SyncCall::kComplete},
  });
  for (const auto& [known, call] : kCalls) {
    if (name == known) return call;
  }
  return SyncCall::kWait;
}

}  // namespace

Function classify(uint16_t index, const FunctionInfo& info) {
  std::string_view name = info.name;
  if (name.starts_with("MPI_")) name.remove_prefix(4);
  drop_suffix(name, "_c");
  const bool is_persistent = drop_suffix(name, "_init");
  const bool is_for_all = drop_suffix(name, "_all");
  Function function{.index = index,
                    .info = &info,
                    .operation = operation_of(info.role, name),
                    .access = access_of(name),
                    .sync = sync_of(name)};
  if ((is_collective(info.role) && name.starts_with('I')) || name.starts_with("Comm_idup"))
    function.form = Form::kNonBlocking;
  function.waits_for_any = name == "Waitany" || name == "Waitsome";
  function.is_standard_send = name.starts_with("Send") || name.starts_with("Isend");
  function.is_probe = name.ends_with("robe");
  function.is_test = name.starts_with("Test") || (function.is_probe && name.starts_with('I'));
  if (is_persistent) function.form = Form::kPersistent;
  function.has_target = !is_for_all && function.sync >= SyncCall::kLock && function.sync <= SyncCall::kFlushLocal;
  return function;
}

}  // namespace mpitune::events
