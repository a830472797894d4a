#include "tracing/otf2/collective_events.h"

namespace mpitune {
namespace {

constexpr uint64_t kFirstCollectiveRequest = uint64_t{1} << 48U;  // those of messages stay below

// Nothing if the record makes no sense.
std::optional<uint32_t> root_of(Role role, int32_t peer, const RankReferences::Communicator& on) {
  if (!is_rooted(role)) return OTF2_COLLECTIVE_ROOT_NONE;
  if (on.view->has_peer(peer)) return static_cast<uint32_t>(peer);
  if (on.entry->other_group == nullptr) return std::nullopt;
  return peer == kRootHere ? OTF2_COLLECTIVE_ROOT_SELF : OTF2_COLLECTIVE_ROOT_THIS_GROUP;
}

}  // namespace

void CollectiveEvents::leave(EventStream& out, OTF2_TimeStamp time, const OpenCall& call, const Record& record) {
  if (call.freed != 0) destroy(out, time, call.freed);
  const auto& function = references_.function(record.function);
  if (function.info->role == Role::kNewCommunicator) return create(out, time, call, function.blocks);
  if (!function.operation || !function.blocks) return;
  const auto* on = references_.communicator(record.communicator);
  const auto root = on != nullptr ? root_of(function.info->role, call.entered.peer, *on) : std::nullopt;
  if (!root) return;
  out.put(OTF2_EvtWriter_MpiCollectiveBegin, out.now);
  out.put(OTF2_EvtWriter_MpiCollectiveEnd, time, *function.operation, on->reference, *root, record.first,
          record.second);
}

void CollectiveEvents::begin(EventStream& out, OTF2_TimeStamp time, const Record& record) {
  if (!references_.function(record.function).operation || references_.communicator(record.communicator) == nullptr)
    return;
  const Request request{kFirstCollectiveRequest + begun_++, record.first};
  requests_.insert_or_assign(record.second, request);
  out.put(OTF2_EvtWriter_NonBlockingCollectiveRequest, time, request.id);
}

void CollectiveEvents::complete(EventStream& out, OTF2_TimeStamp time, const Record& record) {
  const auto request = requests_.extract(record.second);
  const auto& function = references_.function(record.function);
  const auto* on = references_.communicator(record.communicator);
  const auto root = on != nullptr ? root_of(function.info->role, record.peer, *on) : std::nullopt;
  if (request.empty() || !root || !function.operation) return;
  out.put(OTF2_EvtWriter_NonBlockingCollectiveComplete, time, *function.operation, on->reference, *root,
          request.mapped().bytes_sent, record.first, request.mapped().id);
  ++completed_;
}

// OTF2 wants CommCreate inside a collective. The journal lacks the completion of MPI_Comm_idup, so that request ends
// in the call that starts it.
void CollectiveEvents::create(EventStream& out, OTF2_TimeStamp time, const OpenCall& call, bool blocks) {
  const auto* made = references_.communicator(call.made);
  const auto* parent = references_.communicator(call.entered.communicator);
  // A call that is not collective over a parent, such as MPI_Comm_create_group, involves only the new members.
  const auto* on = parent != nullptr ? parent : made;
  if (on == nullptr) return;
  const uint64_t request = kFirstCollectiveRequest + begun_;
  if (blocks) {
    out.put(OTF2_EvtWriter_MpiCollectiveBegin, out.now);
  } else {
    out.put(OTF2_EvtWriter_NonBlockingCollectiveRequest, out.now, request);
  }
  if (made != nullptr && is_freed_.emplace(made->reference, false).second)
    out.put(OTF2_EvtWriter_CommCreate, time, references_.definitions().communicator(made->view->index, true));
  if (blocks) {
    return out.put(OTF2_EvtWriter_MpiCollectiveEnd, time, OTF2_COLLECTIVE_OP_CREATE_HANDLE, on->reference,
                   OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
  }
  out.put(OTF2_EvtWriter_NonBlockingCollectiveComplete, time, OTF2_COLLECTIVE_OP_CREATE_HANDLE, on->reference,
          OTF2_COLLECTIVE_ROOT_NONE, 0, 0, request);
  ++begun_;
  ++completed_;
}

// Programs get away with freeing a communicator on some ranks only. That is no collective call, and OTF2 has no
// record for it.
void CollectiveEvents::destroy(EventStream& out, OTF2_TimeStamp time, uint32_t number) {
  const auto* freed = references_.communicator(number);
  if (freed == nullptr) return;
  const bool was_created = is_freed_.contains(freed->reference);
  if (std::exchange(is_freed_[freed->reference], true)) return;
  if (!is_partial_ && frees_[freed->view->index] != freed->entry->size()) return;
  out.put(OTF2_EvtWriter_MpiCollectiveBegin, out.now);
  if (was_created || is_partial_)
    out.put(OTF2_EvtWriter_CommDestroy, time, references_.definitions().communicator(freed->view->index, true));
  out.put(OTF2_EvtWriter_MpiCollectiveEnd, time, OTF2_COLLECTIVE_OP_DESTROY_HANDLE, freed->reference,
          OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
}

}  // namespace mpitune
