// The messages that strict mode sends. All travel on one copy of MPI_COMM_WORLD, so the program has as many
// communicators left as it needs, and none of its own ever holds a message of mpitune's. Ranks here are those of
// MPI_COMM_WORLD.
#pragma once

#include <optional>
#include <string>

#include "pmpi/binding/abi.h"

namespace mpitune {

// Descriptions of the program's messages have this tag. Each communicator's comparison has one of the others.
constexpr int kDescriptionTag = 0;

// All ranks call these together. Closing receives whatever is still under way, since MPIs complain of what is left.
void open_private_communicator();
void close_private_communicator();
// Null unless it is open.
MPI_Comm private_communicator();

// Both return at once, and the operation ends in the background.
void send_in_background(std::string bytes, int destination, int tag);
void discard_in_background(size_t size, int source, int tag);

struct PrivateMessage {
  int source;
  std::string bytes;
};
// The next one that has arrived from `source`, which may be MPI_ANY_SOURCE.
std::optional<PrivateMessage> receive_description(int source);

}  // namespace mpitune
