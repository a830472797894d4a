#include "tracing/check/rma_events.h"

#include "common/text.h"

namespace mpitune::trace_check {

void RmaEvents::complain(const Timeline& at, OTF2_RmaWinRef id, const std::string& what) {
  defects_.add(DefectKind::kWindow, at.place(), "{} {}", definitions_.name(Sort::kWindow, id), what);
}

RmaEvents::Part* RmaEvents::part_in(Timeline& at, OTF2_RmaWinRef id) {
  if (!at.need(Sort::kWindow, id)) return nullptr;
  const auto members = definitions_.communicators.find(definitions_.windows.at(id));
  if (members == definitions_.communicators.end() || !members->second.has(at.rank())) {
    complain(at, id, "is used by a rank that is not a member of it");
    return nullptr;
  }
  return &parts_.try_emplace({at.rank(), id}, Part{&members->second}).first->second;
}

RmaEvents::Part* RmaEvents::live_window(Timeline& at, OTF2_RmaWinRef id) {
  Part* part = part_in(at, id);
  if (part == nullptr) return nullptr;
  if (!part->is_created && !declared_.partial) complain(at, id, "is used before its creation");
  if (part->is_destroyed) complain(at, id, "is used after its destruction");
  return part;
}

RmaEvents::Part* RmaEvents::window_with(Timeline& at, OTF2_RmaWinRef id, uint32_t target, bool may_be_all) {
  Part* part = live_window(at, id);
  const bool is_all = may_be_all && target == OTF2_UNDEFINED_UINT32;
  if (part != nullptr && !is_all && part->members->group->resolve(target, at.rank()) == kNoRank) {
    complain(at, id, fmt::format("has no rank {}", static_cast<int32_t>(target)));
  }
  return part;
}

void RmaEvents::create(Timeline& at, OTF2_RmaWinRef id) {
  Part* part = part_in(at, id);
  if (part == nullptr) return;
  if (std::exchange(part->is_created, true)) complain(at, id, "is created a second time");
  if (!at.is_in(Bracket::kRmaCollective)) complain(at, id, "is created outside an RMA collective");
}

void RmaEvents::destroy(Timeline& at, OTF2_RmaWinRef id) {
  Part* part = live_window(at, id);
  if (part == nullptr) return;
  if (!at.is_in(Bracket::kRmaCollective)) complain(at, id, "is destroyed outside an RMA collective");
  if (!declared_.partial && !part->operations.empty()) {
    complain(at, id, fmt::format("is destroyed, but its operation {} never completed", *part->operations.begin()));
  }
  if (!declared_.partial && !part->locks.empty()) complain(at, id, "is destroyed while it is locked");
  *part = {part->members, true, true};
}

void RmaEvents::collective_end(Timeline& at, OTF2_CollectiveOp operation, OTF2_RmaSyncLevel /*level*/,
                               OTF2_RmaWinRef id, uint32_t /*root*/, uint64_t /*sent*/, uint64_t /*received*/) {
  at.close(Bracket::kRmaCollective);
  const bool destroys =
      operation == OTF2_COLLECTIVE_OP_DESTROY_HANDLE || operation == OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE;
  if (const Part* part = destroys ? part_in(at, id) : live_window(at, id)) {
    collectives_.add(at.rank(), {Sort::kWindow, id, part->members, operation, kNoRank, at.place()});
  }
}

void RmaEvents::group_sync(Timeline& at, OTF2_RmaSyncLevel /*level*/, OTF2_RmaWinRef id, OTF2_GroupRef group) {
  const Part* part = live_window(at, id);
  if (!at.need(Sort::kGroup, group) || part == nullptr) return;
  if (!all(definitions_.groups.at(group).members, [&](Rank rank) { return part->members->has(rank); })) {
    complain(at, id, fmt::format("is synchronized with group {}, which has ranks outside it", group));
  }
}

// A lock may be both requested and acquired, so it is no defect to see it twice.
void RmaEvents::lock(Timeline& at, OTF2_RmaWinRef id, uint32_t target, uint64_t lock, OTF2_LockType /*type*/) {
  if (Part* part = window_with(at, id, target, true)) part->locks.emplace(target, lock);
}

void RmaEvents::unlock(Timeline& at, OTF2_RmaWinRef id, uint32_t target, uint64_t lock) {
  Part* part = window_with(at, id, target, true);
  if (part != nullptr && part->locks.erase({target, lock}) == 0 && !declared_.partial) {
    complain(at, id, "is unlocked, but was not locked");
  }
}

void RmaEvents::sync(Timeline& at, OTF2_RmaWinRef id, uint32_t target, OTF2_RmaSyncType /*type*/) {
  window_with(at, id, target, true);
}

void RmaEvents::transfer(Timeline& at, OTF2_RmaWinRef id, uint32_t target, uint64_t /*bytes*/, uint64_t operation) {
  if (Part* part = window_with(at, id, target, false)) part->operations.insert(operation);
}

void RmaEvents::complete(Timeline& at, OTF2_RmaWinRef id, uint64_t operation) {
  Part* part = live_window(at, id);
  if (part != nullptr && part->operations.erase(operation) == 0 && !declared_.partial) {
    complain(at, id, fmt::format("completes operation {}, which is not open", operation));
  }
}

}  // namespace mpitune::trace_check
