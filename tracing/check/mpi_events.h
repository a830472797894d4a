// Checks the records of messages, collective calls and communicators. One method a record, with OTF2's arguments.
#pragma once

#include "tracing/check/postings.h"
#include "tracing/check/timeline.h"

namespace mpitune::trace_check {

class MpiEvents {
 public:
  MpiEvents(const Definitions& definitions, Defects& defects, const DeclaredGaps& declared, Postings& postings)
      : definitions_(definitions), defects_(defects), declared_(declared), postings_(postings) {}

  void send(Timeline& at, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length);
  void receive(Timeline& at, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length);
  void send_begun(Timeline& at, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length, uint64_t request);
  void send_done(Timeline& at, uint64_t request);
  void receive_begun(Timeline& at, uint64_t request);
  void receive_done(Timeline& at, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length, uint64_t request);
  void tested(Timeline& at, uint64_t request) { postings_.test(at.rank(), at.place(), request); }
  void cancelled(Timeline& at, uint64_t request) { postings_.cancel(at.rank(), at.place(), request); }

  void collective_begin(Timeline& at) { at.open(Bracket::kCollective); }
  void collective_end(Timeline& at, OTF2_CollectiveOp operation, OTF2_CommRef on, uint32_t root, uint64_t sent,
                      uint64_t received);
  void collective_begun(Timeline& at, uint64_t request);
  void collective_done(Timeline& at, OTF2_CollectiveOp operation, OTF2_CommRef on, uint32_t root, uint64_t sent,
                       uint64_t received, uint64_t request);
  void communicator_made(Timeline& at, OTF2_CommRef id);
  void communicator_freed(Timeline& at, OTF2_CommRef id);

 private:
  // A CommCreate or CommDestroy, which OTF2 wants inside a collective with this operation.
  struct HandleRecord {
    OTF2_CommRef communicator;
    OTF2_CollectiveOp operation;
    Place place;
  };
  struct NonBlockingCalls {
    uint64_t open = 0;
    std::optional<HandleRecord> creation;  // waits for the completion that encloses it
  };

  const Communicator* own_communicator(Timeline& at, OTF2_CommRef id);
  const Communicator* used_communicator(Timeline& at, OTF2_CommRef id);
  Rank peer_of(const Timeline& at, OTF2_CommRef on, uint32_t peer, std::string_view role);
  Posted message(Timeline& at, bool is_send, uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t length);
  Posted collective(Timeline& at, OTF2_CollectiveOp operation, OTF2_CommRef on, uint32_t root);
  Poster message_poster(Timeline& at);
  void check_enclosure(const Timeline& at, const HandleRecord& record);
  void misplaced(const HandleRecord& record);

  const Definitions& definitions_;
  Defects& defects_;
  const DeclaredGaps& declared_;
  Postings& postings_;
  std::map<std::pair<Rank, OTF2_CommRef>, bool> is_freed_;  // of those that were made
  std::map<Rank, std::set<const Timeline*>> posting_threads_;
  std::map<OTF2_LocationRef, std::vector<HandleRecord>> enclosed_;  // in the blocking collective that is open there
  std::map<Rank, NonBlockingCalls> non_blocking_;
};

}  // namespace mpitune::trace_check
