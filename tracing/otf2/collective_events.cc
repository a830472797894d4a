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
  if (!function.operation || !function.blocks) return;
  const bool moves_data = is_collective(function.info->role);
  // A call that is not collective over a parent, such as MPI_Comm_create_group, involves only the new members.
  const uint32_t parent = call.entered.communicator;
  const auto* on = references_.communicator(moves_data ? record.communicator : parent != 0 ? parent : call.made);
  const auto root = on != nullptr ? root_of(function.info->role, call.entered.peer, *on) : std::nullopt;
  if (root) out.put(OTF2_EvtWriter_MpiCollectiveBegin, out.now);
  if (call.made != 0) create(out, time, call.made);
  if (!root) return;
  out.put(OTF2_EvtWriter_MpiCollectiveEnd, time, *function.operation, on->reference, *root,
          moves_data ? record.first : 0, moves_data ? record.second : 0);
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

void CollectiveEvents::make_or_free(EventStream& out, OTF2_TimeStamp time, OpenCall& call, const Record& record) {
  const auto& function = references_.function(call.entered.function);
  if (record.kind == RecordKind::kCommunicatorFreed) {
    call.freed = record.communicator;
  } else if (function.operation && function.blocks) {
    call.made = record.communicator;
  } else {
    create(out, time, record.communicator);
  }
}

void CollectiveEvents::create(EventStream& out, OTF2_TimeStamp time, uint32_t number) {
  const auto* made = references_.communicator(number);
  if (made == nullptr || !is_freed_.emplace(made->reference, false).second) return;
  out.put(OTF2_EvtWriter_CommCreate, time, references_.definitions().communicator(made->view->index, true));
}

// Programs get away with freeing a communicator on some ranks only, which then is no collective call.
void CollectiveEvents::destroy(EventStream& out, OTF2_TimeStamp time, uint32_t number) {
  const auto* freed = references_.communicator(number);
  if (freed == nullptr || std::exchange(is_freed_[freed->reference], true)) return;
  const bool by_all = frees_[freed->view->index] == freed->entry->size();
  if (by_all) out.put(OTF2_EvtWriter_MpiCollectiveBegin, out.now);
  out.put(OTF2_EvtWriter_CommDestroy, time, freed->reference);
  if (!by_all) return;
  out.put(OTF2_EvtWriter_MpiCollectiveEnd, time, OTF2_COLLECTIVE_OP_DESTROY_HANDLE, freed->reference,
          OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
}

}  // namespace mpitune
