// What mpitune knows of the program's communicators. It is learnt without any message.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pmpi/binding/state/handles.h"
#include "pmpi/binding/watch.h"
#include "tracing/journal/metadata.h"

namespace mpitune {

struct Comparison;

// What becomes of an error, by the handler that the program has set.
enum class ErrorHandling : uint8_t { kNotSet, kFatal, kReturn, kOwnHandler };

// As ranks of MPI_COMM_WORLD.
struct Membership {
  std::vector<int> peers;  // whom a message can go to
  std::string members;     // as ranges
  std::string remote;
};

struct Communicator : std::enable_shared_from_this<Communicator> {
  int rank = 0;
  int size = 0;
  int peers = 0;
  bool is_inter = false;
  // Its members may know it by different ids, so their calls are not compared.
  bool lacks_global_id = true;
  bool is_balanced = false;          // it is one group of several ranks, whose collective calls are added up
  const int* world_ranks = nullptr;  // of its peers; null if it reaches into another job
  uint64_t id = 0;                   // the same on all members
  std::atomic<uint32_t> number = 0;  // in this rank's records
  int sources = -1;                  // in its topology
  int destinations = -1;
  uint64_t parent = 0;
  std::atomic<ErrorHandling> error_handling = ErrorHandling::kNotSet;  // in `strict`
  std::string name;
  std::shared_ptr<const Membership> membership;
  std::shared_ptr<Comparison> comparison;  // in `strict`; all members have one, or none has
  // The standard lets one thread at a time make collective calls on it, but any number send and receive.
  alignas(64) Tally collectives;
  Balance balance;
};

struct CommunicatorEntry {
  HandleState state = HandleState::kUsable;
  std::shared_ptr<Communicator> object;  // if it is usable
};

CommunicatorEntry learn_communicator(Word handle);
using Communicators = HandleTable<CommunicatorEntry, learn_communicator>;

// The daemon keeps twice this many definitions.
constexpr uint32_t kCommunicatorsFresh = 4096;
inline std::atomic<uint32_t> communicator_numbers = 0;
[[gnu::noinline]] uint32_t define_in_journal(Communicator& communicator) noexcept;

// 0 for one that the trace cannot show.
MPITUNE_HOT uint32_t journal_number(Communicator& communicator) {
  const uint32_t number = communicator.number.load(std::memory_order_relaxed);
  return number != 0 && communicator_numbers.load(std::memory_order_relaxed) - number < kCommunicatorsFresh
             ? number
             : define_in_journal(communicator);
}

// With sessions alone there is no MPI_COMM_WORLD, and a session tells which ranks there are.
void note_session(Word session, bool is_open);
// Empty if the group reaches into another job.
std::vector<int> world_ranks_of(MPI_Group group);
// `origin` tells it from others with the same members; without one it is without a global id.
std::shared_ptr<Communicator> describe_communicator(MPI_Comm handle, const std::string& origin);
// With the same members, without asking the MPI.
std::shared_ptr<Communicator> copy_communicator(const Communicator& original, uint64_t made_by);
void track_parent(MPI_Comm handle);

// Keeps what its collective calls add up to, for the end of the job.
void settle(const Communicator& freed);
std::vector<CommunicatorBalance> all_balances();

}  // namespace mpitune
