// In `strict`, a note with its type and source line travels beside each message, on the communicator's shadow.
#pragma once

#include "pmpi/binding/requests.h"

namespace mpitune {

// For blocking calls.
[[gnu::noinline]] void announce_message(Arguments arguments, Communicator& communicator, int peer, int tag) noexcept;
[[gnu::noinline]] void check_received(Arguments arguments, Communicator& communicator, const MPI_Status& status,
                                      int error) noexcept;

// For requests. `arrived` is empty if no message came.
[[gnu::noinline]] std::shared_ptr<const Payload> make_payload(Arguments arguments) noexcept;
[[gnu::noinline]] void begin_checked(const Request& request) noexcept;
[[gnu::noinline]] void end_checked(const Request& request, Half arrived, int error) noexcept;

// Notes and messages may be out of step from now on.
void stop_comparing_messages(Communicator& communicator);
// Before the MPI is finalized.
void release_notes();

}  // namespace mpitune
