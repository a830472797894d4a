#include "pmpi/binding/state/communicators.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <numeric>
#include <optional>

#include "common/hash.h"
#include "common/text.h"
#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/state/mpi_state.h"
#include "pmpi/binding/state/tracking.h"
#include "pmpi/checks/digest.h"

namespace mpitune {
namespace {

// With sessions alone there is no MPI_COMM_WORLD, and a session tells which ranks there are.
MPI_Group world_group() {
  static const auto from_session = optional_function<Word, const char*, MPI_Group*>("PMPI_Group_from_session_pset");
  MPI_Group world = MPI_GROUP_NULL;
  const std::optional<Word> session = any_open_session();
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  if (session && (initialized == 0 || finalized != 0)) {
    from_session(*session, "mpi://WORLD", &world);
  } else {
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
  }
  return world;
}

std::vector<int> ranks_through(MPI_Comm handle, int (*ask)(MPI_Comm, MPI_Group*)) {
  MPI_Group group = MPI_GROUP_NULL;
  if (ask(handle, &group) != MPI_SUCCESS) return {};
  std::vector<int> ranks = world_ranks_of(group);
  PMPI_Group_free(&group);
  return ranks;
}

Membership membership_of(MPI_Comm handle, const Communicator& communicator) {
  Membership membership{std::vector<int>(static_cast<size_t>(communicator.size))};
  std::iota(membership.peers.begin(), membership.peers.end(), 0);
  if (handle != MPI_COMM_WORLD) membership.peers = ranks_through(handle, PMPI_Comm_group);
  // MPICH 5.0.2 gives a Cartesian communicator its parent's whole group, of which it has the first ranks.
  if (std::ssize(membership.peers) > communicator.size) membership.peers.resize(communicator.size);
  membership.members = format_ranges(membership.peers);
  if (!communicator.is_inter || membership.peers.empty()) return membership;
  membership.peers = ranks_through(handle, PMPI_Comm_remote_group);
  membership.remote = format_ranges(membership.peers);
  return membership;
}

void count_neighbours(MPI_Comm handle, Communicator& communicator) {
  int topology = MPI_UNDEFINED;
  int weighted = 0;
  if (!communicator.is_inter) PMPI_Topo_test(handle, &topology);
  if (topology == MPI_CART) PMPI_Cartdim_get(handle, &communicator.sources);
  if (topology == MPI_CART) communicator.sources *= 2;
  if (topology == MPI_GRAPH) PMPI_Graph_neighbors_count(handle, communicator.rank, &communicator.sources);
  communicator.destinations = communicator.sources;
  if (topology == MPI_DIST_GRAPH)
    PMPI_Dist_graph_neighbors_count(handle, &communicator.sources, &communicator.destinations, &weighted);
}

// `origin` tells it from others with the same members. If that is empty, the communicator has no global id.
std::shared_ptr<Communicator> describe_communicator(MPI_Comm handle, const std::string& origin) {
  auto communicator = std::make_shared<Communicator>();
  int is_inter = 0;
  PMPI_Comm_test_inter(handle, &is_inter);
  PMPI_Comm_rank(handle, &communicator->rank);
  PMPI_Comm_size(handle, &communicator->size);
  (is_inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle, &communicator->peers);
  communicator->is_inter = is_inter != 0;
  communicator->error_handling = error_handling_of(handle);
  count_neighbours(handle, *communicator);
  communicator->membership = std::make_shared<Membership>(membership_of(handle, *communicator));
  const auto& [peers, members, remote] = *communicator->membership;
  if (!peers.empty()) communicator->world_ranks = peers.data();
  communicator->lacks_global_id = origin.empty() || peers.empty();
  communicator->is_balanced =
      check_options.enabled && !communicator->lacks_global_id && !communicator->is_inter && communicator->size > 1;
  communicator->id =
      scramble(stable_hash(fmt::format("{} {} {}", origin, std::min(members, remote), std::max(members, remote))));
  return communicator;
}

bool is_dup(const Arguments& arguments) {
  return has(std::array<uint16_t, 4>{id::MPI_Comm_dup, id::MPI_Comm_dup_with_info, id::MPI_Comm_idup,
                                     id::MPI_Comm_idup_with_info},
             arguments.function->id);
}

// Calls with the same groups and tag come in the same order on all members.
void number_among_same_tag(Communicator& made) {
  constexpr size_t kMostKinds = 16384;
  static auto* const lock = new std::mutex;
  static auto* const made_so_far = new std::map<uint64_t, uint64_t>;
  const std::lock_guard held(*lock);
  if (made_so_far->size() >= kMostKinds && !made_so_far->contains(made.id)) {
    made.lacks_global_id = true;
    made.is_balanced = false;
    lose_track();  // other members may still count
    return;
  }
  made.id = scramble(made.id + ++(*made_so_far)[made.id]);
}

}  // namespace

std::vector<int> world_ranks_of(MPI_Group group) {
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> ranks(static_cast<size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<int> in_world(ranks.size(), MPI_UNDEFINED);
  MPI_Group world = world_group();
  if (world == MPI_GROUP_NULL) return {};
  if (size > 0) PMPI_Group_translate_ranks(group, size, ranks.data(), world, in_world.data());
  PMPI_Group_free(&world);
  return has(in_world, MPI_UNDEFINED) ? std::vector<int>() : in_world;
}

std::shared_ptr<Communicator> copy_communicator(const Communicator& original, uint64_t made_by) {
  auto copy = std::make_shared<Communicator>();
  const auto shape = [](auto& of) {
    return std::tie(of.rank, of.size, of.peers, of.is_inter, of.lacks_global_id, of.is_balanced, of.world_ranks,
                    of.sources, of.destinations, of.membership);
  };
  shape(*copy) = shape(original);
  copy->error_handling = original.error_handling.load();
  copy->parent = original.id;
  copy->id = scramble(scramble(original.id) + made_by);
  return copy;
}

bool is_made_by_tag(const Arguments& arguments) {
  return arguments.has(Kind::kSendTag) || arguments.has(Kind::kStringTag);
}

std::shared_ptr<Communicator> describe_new(const Arguments& arguments, MPI_Comm handle, const Communicator* parent) {
  if (is_dup(arguments)) return copy_communicator(*parent, parent->collectives.get());
  std::string origin;
  if (is_made_by_tag(arguments)) {
    // Only the leaders of MPI_Intercomm_create need give the same tag. But where threads may join the same two groups
    // at once, nothing else tells their calls apart.
    const bool has_threads = mpi_state.thread_level == MPI_THREAD_MULTIPLE;
    origin = arguments.has(Kind::kStringTag) ? fmt::format("name {}", arguments.get<const char*>(Kind::kStringTag))
             : arguments.is(id::MPI_Comm_create_group)
                 ? fmt::format("tag {} of {}", arguments.get<int>(Kind::kSendTag), parent->id)
                 : fmt::format("two groups {}", has_threads ? arguments.get<int>(Kind::kSendTag) : 0);
  } else if (parent != nullptr && !parent->lacks_global_id && !arguments.has(Kind::kRoot)) {
    origin = fmt::format("{}/{}", parent->id, parent->collectives.get());
  }
  auto made = describe_communicator(handle, origin);
  if (parent != nullptr && !arguments.is(id::MPI_Intercomm_create)) made->parent = parent->id;
  if (is_made_by_tag(arguments) && !made->lacks_global_id) number_among_same_tag(*made);
  return made;
}

CommunicatorEntry learn_communicator(Word handle) {
  auto comm = from_word<MPI_Comm>(handle);
  if (const HandleState state = apparent_state(comm, MPI_COMM_NULL); state != HandleState::kUsable) return {state};
  const std::string name = comm == MPI_COMM_WORLD ? "MPI_COMM_WORLD" : comm == MPI_COMM_SELF ? "MPI_COMM_SELF" : "";
  CommunicatorEntry entry{.object = describe_communicator(comm, name)};
  entry.object->name = name;
  return entry;
}

void track_parent(MPI_Comm handle) {
  if (handle != MPI_COMM_NULL && Communicators::table().find(word_of(handle)).value.state == HandleState::kFreed)
    Communicators::put(word_of(handle), learn_communicator(word_of(handle)));
}

}  // namespace mpitune
