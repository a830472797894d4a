// The program's open requests, by handle. Any thread may complete one, so all threads share the table, which has a
// lock for each of many buckets. None of its functions calls the MPI.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "pmpi/binding/state/thread.h"

namespace mpitune {

struct Payload;

// The envelope and size of what a call sends, or of what it receives. It is false if there is no message.
struct MessageInfo {
  int peer = kNoPeer;
  int tag = 0;
  uint64_t bytes = 0;

  MPITUNE_HOT explicit operator bool() const { return peer != kNoPeer; }
};

MPITUNE_HOT MessageInfo message_in(const MPI_Status& status) {
  return {neutral_peer(status.MPI_SOURCE), status.MPI_TAG, bytes_in(status)};
}

struct Request {
  Word handle = 0;
  const Thread* owner = nullptr;
  const Function* function = nullptr;
  const void* site = nullptr;
  std::shared_ptr<Communicator> communicator;
  bool active = false;
  uint64_t number = 0;  // in the records; a receive beside a send has the next
  MessageInfo send;     // of a collective: the root and the bytes
  MessageInfo receive;
  uint64_t collective = 0;                 // the number of its call, its init call, or the call which made its window
  std::shared_ptr<const Payload> payload;  // in strict mode
  bool may_be_cancelled = false;

  [[nodiscard]] bool is_transfer() const { return function->role == Role::kPointToPoint; }
};

// Handles are not unique: an MPI gives one to all the requests that it has completed at once.
[[gnu::noinline]] void add_request(Request request) noexcept;
// Under the handle that the call has just returned.
MPITUNE_HOT void add_returned_request(const Arguments& arguments, Request&& request) {
  request.handle = word_of(*arguments.get<MPI_Request*>(Kind::kRequest));
  add_request(std::move(request));
}
// Takes it out of the table, unless it is persistent and `stays`; it is then no longer active.
std::optional<Request> take_request(Word handle, const Thread& taker, bool stays) noexcept;
void for_each_request(const std::function<void(const Request&)>& visit);

MPITUNE_HOT uint64_t new_request_number(Thread& thread) { return thread.last_request += 2; }

}  // namespace mpitune
