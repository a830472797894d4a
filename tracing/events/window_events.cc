#include "tracing/events/window_events.h"

namespace mpitune::events {

void WindowEvents::take(At at, const Record& record) {
  const auto on = context_.communicator(record.communicator);
  if (!on || on.communicator->other_group != nullptr) return;
  const bool creates = record.kind == RecordKind::kWindowMade;
  const auto [place, is_new] = windows_.try_emplace({on.communicator->index, record.tag});
  State& state = place->second;
  // Only a damaged journal creates a window twice, or uses one that is freed.
  if (!is_new && (creates || state.is_freed)) return;
  if (is_new) state.window = {static_cast<uint32_t>(windows_.size() - 1), on.communicator, record.tag, creates};
  if (creates) {
    state.window.is_allocated = context_.function(record.function).info->role == Role::kWindowAllocate;
    collective(at, state, WindowCollective::Kind::kCreate);
  } else if (record.kind == RecordKind::kWindowFreed) {
    collective(at, state, WindowCollective::Kind::kFree);
    state = {.window = state.window, .is_freed = true};
  } else if (record.kind == RecordKind::kAccessDone) {
    const auto request = state.requests.extract(record.second);
    if (!request.empty() && state.pending.erase(request.mapped()) != 0)
      context_.emit(&RankReader::complete_access, at, AccessEnd{&state.window, request.mapped().second, true});
  } else if (record.kind == RecordKind::kAccess) {
    if (on.view->has_peer(record.peer)) access(at, state, record);
  } else {
    synchronise(at, state, record, on.view->has_peer(record.peer) ? record.peer : kAny);
  }
}

void WindowEvents::collective(At at, State& state, WindowCollective::Kind kind) {
  const WindowCollective event{&state.window, kind};
  context_.emit(&RankReader::begin_window_collective, context_.latest(at.thread), event);
  complete(at, state, kAny);
  context_.emit(&RankReader::end_window_collective, at, event);
}

void WindowEvents::complete(At at, State& state, int32_t target) {
  auto pending = state.pending.lower_bound({target, 0});
  while (pending != state.pending.end() && (target == kAny || pending->first == target)) {
    context_.emit(&RankReader::complete_access, at, AccessEnd{&state.window, pending->second});
    pending = state.pending.erase(pending);
  }
}

void WindowEvents::access(At at, State& state, const Record& record) {
  const AccessKind kind = context_.function(record.function).access;
  Access event{&state.window, ++accesses_, kind, record.peer, record.first, record.first};
  if (kind == AccessKind::kGet) event.bytes_sent = 0;
  if (kind == AccessKind::kCompareAndSwap) event.bytes_sent *= 2;
  if (kind == AccessKind::kPut || kind == AccessKind::kAccumulate) event.bytes_received = 0;
  context_.emit(&RankReader::access, at, event);
  state.pending.emplace(record.peer, event.id);
  if (record.second != 0) state.requests[record.second] = {record.peer, event.id};
}

void WindowEvents::synchronise(At at, State& state, const Record& record, int32_t target) {
  const Function& function = context_.function(record.function);
  if (function.has_target && target == kAny) return;  // it was MPI_PROC_NULL
  WindowSync event{&state.window, function.sync, target, function.sync == SyncCall::kLock && record.first == 1};
  switch (function.sync) {
    case SyncCall::kFence:
      return collective(at, state, WindowCollective::Kind::kFence);
    case SyncCall::kLock:
    case SyncCall::kSync:
      break;
    case SyncCall::kUnlock:
    case SyncCall::kFlush:
    case SyncCall::kFlushLocal:
      complete(at, state, target);
      break;
    default:
      if (function.sync == SyncCall::kComplete) complete(at, state, kAny);
      event.group = context_.group(static_cast<uint32_t>(record.second));
      const auto is_member = [&](int rank) { return state.window.communicator->group->has(rank); };
      if (event.group == nullptr || !all(event.group->ranks, is_member)) return;
  }
  context_.emit(&RankReader::sync_window, at, event);
}

}  // namespace mpitune::events
