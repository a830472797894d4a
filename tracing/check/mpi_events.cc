#include "tracing/check/mpi_events.h"

#include "common/text.h"

namespace mpitune::trace_check {

const Communicator* MpiEvents::own_communicator(Timeline& at, OTF2_CommRef id) {
  if (!at.need(Sort::kCommunicator, id)) return nullptr;
  const auto found = definitions_.communicators.find(id);
  if (found != definitions_.communicators.end() && found->second.has(at.rank())) return &found->second;
  defects_.add(DefectKind::kCommunicator, at.place(), "uses {}, of which it is not a member",
               definitions_.name(Sort::kCommunicator, id));
  return nullptr;
}

// Use after it is freed is no defect: pending and persistent requests keep a communicator alive.
const Communicator* MpiEvents::used_communicator(Timeline& at, OTF2_CommRef id) {
  const Communicator* communicator = own_communicator(at, id);
  if (communicator != nullptr && communicator->has_creation && !declared_.partial &&
      !is_freed_.contains({at.rank(), id})) {
    defects_.add(DefectKind::kCommunicator, at.place(), "uses {} before its creation",
                 definitions_.name(Sort::kCommunicator, id));
  }
  return communicator;
}

Rank MpiEvents::peer_of(const Timeline& at, OTF2_CommRef on, uint32_t peer, std::string_view role) {
  const Rank rank = definitions_.communicators.at(on).peers_of(at.rank()).resolve(peer, at.rank());
  if (rank == kNoRank) {
    defects_.add(DefectKind::kCommunicator, at.place(), "the {} is rank {}, which {} does not have", role,
                 static_cast<int32_t>(peer), definitions_.name(Sort::kCommunicator, on));
  }
  return rank;
}

Posted MpiEvents::message(Timeline& at, bool is_send, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length) {
  if (used_communicator(at, on) == nullptr) return {};
  const Rank other = peer_of(at, on, peer, is_send ? "receiver" : "sender");
  if (other == kNoRank) return {};
  return MessageEnd{is_send, {is_send ? at.rank() : other, is_send ? other : at.rank(), on, tag}, length, at.place()};
}

// Of two calls that overlap in time, the one whose record comes later is marked.
Poster MpiEvents::message_poster(Timeline& at) {
  const uint64_t began = at.mark_posting();
  auto& threads = posting_threads_[at.rank()];
  threads.insert(&at);
  const auto overlaps = [&](const Timeline* thread) { return thread != &at && thread->posting_until() >= began; };
  return {at.rank(), at.place(), any(threads, overlaps)};
}

void MpiEvents::send(Timeline& at, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length) {
  postings_.post(message_poster(at), message(at, true, peer, on, tag, length));
}

void MpiEvents::receive(Timeline& at, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length) {
  postings_.post(message_poster(at), message(at, false, peer, on, tag, length));
}

void MpiEvents::send_begun(Timeline& at, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length,
                           uint64_t request) {
  postings_.begin(message_poster(at), request, RequestKind::kSend, message(at, true, peer, on, tag, length));
}

void MpiEvents::send_done(Timeline& at, uint64_t request) {
  postings_.complete(at.rank(), at.place(), request, RequestKind::kSend);
}

void MpiEvents::receive_begun(Timeline& at, uint64_t request) {
  postings_.begin(message_poster(at), request, RequestKind::kReceive);
}

void MpiEvents::receive_done(Timeline& at, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length,
                             uint64_t request) {
  postings_.complete(at.rank(), at.place(), request, RequestKind::kReceive, message(at, false, peer, on, tag, length));
}

Posted MpiEvents::collective(Timeline& at, OTF2_CollectiveOp operation, OTF2_CommRef on, uint32_t root) {
  const Communicator* members = used_communicator(at, on);
  if (members == nullptr) return {};
  CollectiveCall call{Sort::kCommunicator, on, members, operation, kNoRank, at.place()};
  if (!has_root(operation) || (members->is_inter() && root == OTF2_COLLECTIVE_ROOT_THIS_GROUP)) return call;
  call.root = members->is_inter() && root == OTF2_COLLECTIVE_ROOT_SELF ? at.rank() : peer_of(at, on, root, "root");
  return call;
}

void MpiEvents::collective_end(Timeline& at, OTF2_CollectiveOp operation, OTF2_CommRef on, uint32_t root,
                               uint64_t /*sent*/, uint64_t /*received*/) {
  at.close(Bracket::kCollective);
  if (const auto records = enclosed_.extract(at.place().location)) {
    for (const HandleRecord& record : records.mapped()) {
      if (record.operation != operation) misplaced(record);
    }
  }
  postings_.post({at.rank(), at.place()}, collective(at, operation, on, root));
}

void MpiEvents::collective_begun(Timeline& at, uint64_t request) {
  ++non_blocking_[at.rank()].open;
  postings_.begin({at.rank(), at.place(), false, at.is_in_start()}, request, RequestKind::kCollective);
}

void MpiEvents::collective_done(Timeline& at, OTF2_CollectiveOp operation, OTF2_CommRef on, uint32_t root,
                                uint64_t /*sent*/, uint64_t /*received*/, uint64_t request) {
  auto& [open, creation] = non_blocking_[at.rank()];
  if (open != 0) --open;
  if (operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE) creation.reset();
  if (open == 0 && creation) {
    misplaced(*creation);
    creation.reset();
  }
  postings_.complete(at.rank(), at.place(), request, RequestKind::kCollective, collective(at, operation, on, root));
}

void MpiEvents::misplaced(const HandleRecord& record) {
  const bool creates = record.operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE;
  defects_.add(DefectKind::kCommunicator, record.place, "{} {} outside a {} collective",
               creates ? "creates" : "destroys", definitions_.name(Sort::kCommunicator, record.communicator),
               creates ? "CREATE_HANDLE" : "DESTROY_HANDLE");
}

// Only the end of the enclosing collective tells its operation.
void MpiEvents::check_enclosure(const Timeline& at, const HandleRecord& record) {
  const auto communicator = definitions_.communicators.find(record.communicator);
  if (declared_.bare_communicator_records || communicator == definitions_.communicators.end()) return;
  if (!communicator->second.has_creation) {
    defects_.add(DefectKind::kCommunicator, record.place,
                 "creates or destroys {}, whose definition lacks the flag CREATE_DESTROY_EVENTS",
                 definitions_.name(Sort::kCommunicator, record.communicator));
  }
  NonBlockingCalls& calls = non_blocking_[at.rank()];
  if (at.is_in(Bracket::kCollective)) {
    enclosed_[record.place.location].push_back(record);
  } else if (record.operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE && calls.open != 0) {
    calls.creation = record;
  } else {
    misplaced(record);
  }
}

void MpiEvents::communicator_made(Timeline& at, OTF2_CommRef id) {
  check_enclosure(at, {id, OTF2_COLLECTIVE_OP_CREATE_HANDLE, at.place()});
  if (own_communicator(at, id) != nullptr && !is_freed_.emplace(std::pair(at.rank(), id), false).second) {
    defects_.add(DefectKind::kCommunicator, at.place(), "creates {} a second time",
                 definitions_.name(Sort::kCommunicator, id));
  }
}

void MpiEvents::communicator_freed(Timeline& at, OTF2_CommRef id) {
  check_enclosure(at, {id, OTF2_COLLECTIVE_OP_DESTROY_HANDLE, at.place()});
  if (used_communicator(at, id) != nullptr && std::exchange(is_freed_[{at.rank(), id}], true)) {
    defects_.add(DefectKind::kCommunicator, at.place(), "destroys {} a second time",
                 definitions_.name(Sort::kCommunicator, id));
  }
}

}  // namespace mpitune::trace_check
