#include "tracing/events/collective_events.h"

#include <utility>

namespace mpitune::events {
namespace {

// Ranks number their calls from 1. These two stand for calls that have no number on the communicator.
constexpr uint64_t kOwnCreation = 0;
constexpr uint64_t kOwnFree = UINT64_MAX;

// Nothing if the record names an impossible root.
std::optional<int> root_of(Role role, int32_t peer, RankContext::Membership on) {
  if (!is_rooted(role)) return kNoRoot;
  if (on.view->has_peer(peer)) return peer;
  if (on.communicator->other_group == nullptr) return std::nullopt;
  return peer == kRootHere ? kRootIsSelf : kRootInOwnGroup;
}

}  // namespace

void CollectiveEvents::leave(At at, const CallRecords& call, const Record& record) {
  if (call.freed != 0) free_communicator(at, call.freed);
  const Function& function = context_.function(record.function);
  if (function.operation == Operation::kCreateCommunicator) return create_communicator(at, call, function.form);
  if (!function.operation || function.form != Form::kBlocking) return;
  const auto on = context_.communicator(record.communicator);
  const auto root = on ? root_of(function.info->role, call.entered.peer, on) : std::nullopt;
  if (!root) return;
  context_.emit(&RankReader::collective, at,
                Collective{.id = CollectiveId{on.communicator->index, call.entered.second},
                           .operation = *function.operation,
                           .communicator = on.communicator,
                           .root = *root,
                           .bytes_sent = record.first,
                           .bytes_received = record.second});
}

// MPI matches persistent collectives by the order of their initialisation. Ranks may start them in any order.
std::optional<CollectiveId> CollectiveEvents::id_of_start(const Communicator& communicator, int32_t initialised_by) {
  if (initialised_by <= 0 || has_lost_count_) return std::nullopt;
  return CollectiveId{communicator.index, static_cast<uint64_t>(initialised_by),
                      ++starts_[{communicator.index, initialised_by}]};
}

void CollectiveEvents::begin(At at, const CallRecords& call, const Record& record) {
  const Function& function = context_.function(record.function);
  const auto on = context_.communicator(record.communicator);
  const auto root = on ? root_of(function.info->role, record.peer, on) : std::nullopt;
  if (!function.operation || !root) return;
  const Collective collective{.id = function.form == Form::kPersistent
                                        ? id_of_start(*on.communicator, record.tag)
                                        : CollectiveId{on.communicator->index, call.entered.second},
                              .operation = *function.operation,
                              .communicator = on.communicator,
                              .root = *root,
                              .bytes_sent = record.first,
                              .request = next_request_++};
  active_.insert_or_assign(record.second, collective);
  context_.emit(&RankReader::begin_collective, at, collective);
}

void CollectiveEvents::complete(At at, const Record& record) {
  const auto active = active_.extract(record.second);
  if (active.empty()) return;
  active.mapped().bytes_received = record.first;
  context_.emit(&RankReader::complete_collective, at, active.mapped());
}

void CollectiveEvents::create_communicator(At at, const CallRecords& call, Form form) {
  const Communicator* created = context_.communicator(call.created).communicator;
  const Communicator* parent = context_.communicator(call.entered.communicator).communicator;
  // A call that is not collective over a parent, such as MPI_Comm_create_group, involves only the new members.
  const Communicator* on = parent != nullptr ? parent : created;
  if (on == nullptr) return;
  const bool is_new = created != nullptr && is_freed_.emplace(created->index, false).second;
  Collective collective{.id = CollectiveId{on->index, parent != nullptr ? call.entered.second : kOwnCreation},
                        .operation = Operation::kCreateCommunicator,
                        .communicator = on,
                        .subject = is_new ? created : nullptr};
  if (form == Form::kBlocking) return context_.emit(&RankReader::collective, at, collective);
  // The journal lacks the completion of MPI_Comm_idup, so its request ends in the call that starts it.
  collective.request = next_request_++;
  context_.emit(&RankReader::begin_collective, context_.latest(at.thread), collective);
  context_.emit(&RankReader::complete_collective, at, collective);
}

void CollectiveEvents::free_communicator(At at, uint32_t number) {
  const Communicator* freed = context_.communicator(number).communicator;
  if (freed == nullptr) return;
  const bool was_created = is_freed_.contains(freed->index);
  if (std::exchange(is_freed_[freed->index], true)) return;
  // Programs get away with freeing a communicator on some ranks only, which is no collective call.
  if (!matched_.is_partial && matched_.frees[freed->index] != freed->size()) return;
  context_.emit(&RankReader::collective, at,
                Collective{.id = CollectiveId{freed->index, kOwnFree},
                           .operation = Operation::kFreeCommunicator,
                           .communicator = freed,
                           .subject = was_created || matched_.is_partial ? freed : nullptr});
}

}  // namespace mpitune::events
