// In strict mode, each message is preceded by a private one that describes its datatype and call site, and the receiver
// compares that with its own call. Where the two cannot be paired for certain, nothing is reported.
#pragma once

#include <memory>

#include "pmpi/binding/state/requests.h"

namespace mpitune {

// The data of one side of a call. The program may free the type before the message arrives.
struct Contents {
  Signature signature;
  int64_t count = 0;
  uint64_t bytes = 0;
  TypeName type{};
};

// For blocking calls.
[[gnu::noinline]] void describe_message(Arguments arguments, Communicator& communicator, int peer, int tag) noexcept;
[[gnu::noinline]] Contents expected_contents(Arguments arguments) noexcept;
[[gnu::noinline]] void check_received(Arguments arguments, Communicator& communicator, const Contents& expected,
                                      const MPI_Status& status, int error) noexcept;

// For requests. `arrived` is empty if no message came.
[[gnu::noinline]] std::shared_ptr<const Payload> make_payload(Arguments arguments,
                                                              const Communicator& communicator) noexcept;
[[gnu::noinline]] void begin_comparing_request(const Request& request) noexcept;
// Once the new requests are in the table. A handle that has come again shows that the earlier receive has ended unseen.
[[gnu::noinline]] void after_posting_receives() noexcept;
[[gnu::noinline]] void finish_comparing_request(const Request& request, MessageInfo arrived, int error) noexcept;

// Descriptions and messages may be out of step from now on.
MPITUNE_COLD void stop_comparing_messages(Communicator& communicator) noexcept;

}  // namespace mpitune
