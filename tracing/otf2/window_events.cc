#include "tracing/otf2/window_events.h"

namespace mpitune {
namespace {

constexpr OTF2_RmaSyncLevel kProcessAndMemory = OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY;

}  // namespace

void WindowEvents::write(EventStream& out, OTF2_TimeStamp time, const Record& record) {
  const auto* on = references_.communicator(record.communicator);
  if (on == nullptr || on->entry->other_group != nullptr) return;
  const bool makes = record.kind == RecordKind::kWindowMade;
  const auto [place, is_new] = windows_.try_emplace({on->reference, record.tag});
  Window& window = place->second;
  // Only a damaged journal makes a window twice, or uses one that is freed.
  if (!is_new && (makes || window.is_freed)) return;
  if (is_new) window.reference = references_.definitions().window(on->reference, record.tag, makes);
  if (makes) {
    window.is_allocated = references_.function(record.function).info->role == Role::kWindowAllocate;
    collective(out, time, window,
               window.is_allocated ? OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE : OTF2_COLLECTIVE_OP_CREATE_HANDLE);
  } else if (record.kind == RecordKind::kWindowFreed) {
    collective(
        out, time, window,
        window.is_allocated ? OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE : OTF2_COLLECTIVE_OP_DESTROY_HANDLE);
    window = {.is_freed = true};
  } else if (record.kind == RecordKind::kAccessDone) {
    const auto request = window.requests.extract(record.second);
    if (!request.empty() && window.pending.erase(request.mapped()) != 0)
      out.put(OTF2_EvtWriter_RmaOpCompleteNonBlocking, time, window.reference, request.mapped().second);
  } else if (record.kind == RecordKind::kAccess) {
    if (on->view->has_peer(record.peer)) access(out, time, window, record);
  } else {
    synchronise(out, time, window, record, on->view->has_peer(record.peer) ? record.peer : kAny);
  }
}

void WindowEvents::collective(EventStream& out, OTF2_TimeStamp time, Window& window, OTF2_CollectiveOp operation) {
  out.put(OTF2_EvtWriter_RmaCollectiveBegin, out.now);
  complete(out, time, window, kAny);
  const bool is_fence = operation == OTF2_COLLECTIVE_OP_BARRIER;
  const bool makes =
      operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE || operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE;
  if (!is_fence) out.put(makes ? OTF2_EvtWriter_RmaWinCreate : OTF2_EvtWriter_RmaWinDestroy, time, window.reference);
  out.put(OTF2_EvtWriter_RmaCollectiveEnd, time, operation,
          is_fence ? kProcessAndMemory : OTF2_RmaSyncLevel{OTF2_RMA_SYNC_LEVEL_PROCESS}, window.reference,
          OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
}

void WindowEvents::complete(EventStream& out, OTF2_TimeStamp time, Window& window, int32_t target) {
  auto access = window.pending.lower_bound({target, 0});
  for (; access != window.pending.end() && (target == kAny || access->first == target);
       access = window.pending.erase(access))
    out.put(OTF2_EvtWriter_RmaOpCompleteBlocking, time, window.reference, access->second);
}

void WindowEvents::access(EventStream& out, OTF2_TimeStamp time, Window& window, const Record& record) {
  const std::string_view name = references_.function(record.function).name;
  const uint64_t id = ++accesses_;
  const uint64_t bytes = record.first;
  const auto atomic = [&](OTF2_RmaAtomicType type, uint64_t sent, uint64_t received) {
    out.put(OTF2_EvtWriter_RmaAtomic, time, window.reference, record.peer, type, sent, received, id);
  };
  if (name == "Put" || name == "Rput") {
    out.put(OTF2_EvtWriter_RmaPut, time, window.reference, record.peer, bytes, id);
  } else if (name == "Get" || name == "Rget") {
    out.put(OTF2_EvtWriter_RmaGet, time, window.reference, record.peer, bytes, id);
  } else if (name == "Accumulate" || name == "Raccumulate") {
    atomic(OTF2_RMA_ATOMIC_TYPE_ACCUMULATE, bytes, 0);
  } else if (name == "Compare_and_swap") {
    atomic(OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP, 2 * bytes, bytes);
  } else {
    atomic(OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE, bytes, bytes);
  }
  window.pending.emplace(record.peer, id);
  if (record.second != 0) window.requests[record.second] = {record.peer, id};
}

void WindowEvents::synchronise(EventStream& out, OTF2_TimeStamp time, Window& window, const Record& record,
                               int32_t target) {
  const std::string_view name = references_.function(record.function).name;
  const bool needs_target = name.ends_with("lock") || name == "Win_flush" || name == "Win_flush_local";
  if (needs_target && target == kAny) return;  // it was MPI_PROC_NULL
  const uint32_t remote = target >= 0 ? static_cast<uint32_t>(target) : OTF2_UNDEFINED_UINT32;
  if (name == "Win_fence") {
    collective(out, time, window, OTF2_COLLECTIVE_OP_BARRIER);
  } else if (name.starts_with("Win_lock")) {
    out.put(OTF2_EvtWriter_RmaRequestLock, time, window.reference, remote, 0,
            record.first == 1 ? OTF2_LOCK_EXCLUSIVE : OTF2_LOCK_SHARED);
  } else if (name.starts_with("Win_unlock")) {
    complete(out, time, window, target);
    out.put(OTF2_EvtWriter_RmaReleaseLock, time, window.reference, remote, 0);
  } else if (name.starts_with("Win_flush") || name == "Win_sync") {
    if (name != "Win_sync") complete(out, time, window, target);
    if (!name.starts_with("Win_flush_local"))
      out.put(OTF2_EvtWriter_RmaSync, time, window.reference, remote, OTF2_RMA_SYNC_TYPE_MEMORY);
  } else {
    if (name == "Win_complete") complete(out, time, window, kAny);
    const auto* group = references_.views().group(static_cast<uint32_t>(record.second));
    const auto& members = *references_.communicator(record.communicator)->entry->group;
    if (group == nullptr || !all(group->ranks, [&](int rank) { return members.has(rank); })) return;
    const bool opens = name == "Win_post" || name == "Win_start";
    out.put(OTF2_EvtWriter_RmaGroupSync, time, opens ? OTF2_RmaSyncLevel{OTF2_RMA_SYNC_LEVEL_NONE} : kProcessAndMemory,
            window.reference, references_.definitions().group(group));
  }
}

}  // namespace mpitune
