// What mpitune knows of the program's communicators. All of it is learnt locally, without any message.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/state/handles.h"
#include "tracing/journal/metadata.h"

namespace mpitune {

struct Comparison;
class TunedCommunicator;

// What becomes of an error, by the handler that the program has set.
enum class ErrorHandling : uint8_t { kNotSet, kFatal, kReturn, kOwnHandler };

// As ranks of MPI_COMM_WORLD.
struct Membership {
  std::vector<int> peers;  // the group that a message can go to
  std::string members;     // as ranges
  std::string remote;
};

// Where the tuning of a communicator's collectives stands. It is the same on all members.
struct CollectiveTuning {
  uint32_t weight = 0;  // of its calls so far, until they are enough to begin
  bool has_tried_cache = false;
  bool is_refused = false;
  std::shared_ptr<TunedCommunicator> tuned;
};

struct Communicator : std::enable_shared_from_this<Communicator> {
  int rank = 0;
  int size = 0;
  int peers = 0;
  bool is_inter = false;
  // If so, its members may know it by different ids, and their calls are not compared.
  bool lacks_global_id = true;
  bool is_balanced = false;          // its collective calls are added to `balance`
  const int* world_ranks = nullptr;  // of its peers; null if it reaches into another job
  uint64_t id = 0;                   // the same on all members
  std::atomic<uint32_t> number = 0;  // in this rank's records
  std::atomic<uint64_t> label = 0;   // in its tallies; set with `number`
  int sources = -1;                  // in its topology
  int destinations = -1;
  uint64_t parent = 0;
  std::atomic<ErrorHandling> error_handling = ErrorHandling::kNotSet;  // in strict mode
  std::string name;
  const char* made_by = nullptr;  // the function; null if the wrappers did not see it made
  const void* made_at = nullptr;
  std::shared_ptr<const Membership> membership;
  std::shared_ptr<Comparison> comparison;  // in strict mode; all members have one, or none has
  // The standard lets one thread at a time make collective calls on it, but any number send and receive.
  alignas(64) Tally collectives;
  Balance balance;
  CollectiveTuning tuning;
};

struct CommunicatorEntry {
  HandleState state = HandleState::kUsable;
  std::shared_ptr<Communicator> object;  // if it is usable
};

CommunicatorEntry learn_communicator(Word handle);
using Communicators = HandleTable<CommunicatorEntry, learn_communicator>;

// Empty if the group has a process of another job.
std::vector<int> world_ranks_of(MPI_Group group);
// One with the same members, without asking the MPI. `made_by` is the number of the collective call that made it.
std::shared_ptr<Communicator> copy_communicator(const Communicator& original, uint64_t made_by);
// Whether a call that makes a communicator is collective over the new one alone, with a tag to tell such calls apart.
bool is_made_by_tag(const Arguments& arguments);
// Describes the communicator that the call has returned as `handle`. `parent` may be null.
std::shared_ptr<Communicator> describe_new(const Arguments& arguments, MPI_Comm handle, const Communicator* parent);
// For the result of MPI_Comm_get_parent.
void track_parent(MPI_Comm handle);

}  // namespace mpitune
