#include "pmpi/binding/collectives/workspace.h"

#include <atomic>

#include "common/clock.h"
#include "pmpi/binding/collectives/job.h"
#include "pmpi/binding/collectives/redirect.h"

namespace mpitune {
namespace {

constexpr uint64_t kMostScratchOfARank = 2 * kMostScratchForOneCall;
std::atomic<uint64_t> scratch_of_this_rank = 0;

// All private communicators come from one parent, with one tag, so a rank makes those of one Workspace at a time.
std::atomic<bool> is_making_communicators = false;

// Waiting for the turn could deadlock: another rank may have given its own to another communicator.
bool take_turn_on_all(MPI_Comm comm, int world_rank) {
  constexpr int kTries = 12;
  for (int tried = 0; tried < kTries; ++tried) {
    const bool has_turn = !is_making_communicators.exchange(true);
    if (holds_on_all(has_turn, comm)) return true;
    if (has_turn) is_making_communicators = false;
    const uint64_t random = ((word_of(comm) + clock_ns() + world_rank) * kHashFactor) >> 56U;
    sleep_seconds(static_cast<double>(random << static_cast<unsigned>(tried)) * 1e-6);
  }
  return false;
}

std::vector<int> hosts_of_members(std::span<const int> world_ranks) {
  std::vector<int> hosts;
  hosts.reserve(world_ranks.size());
  for (const int world_rank : world_ranks) hosts.push_back(collective_job->world.host_of(world_rank));
  return hosts;
}

}  // namespace

bool holds_on_all(bool holds, MPI_Comm comm) {
  const int own = holds ? 1 : 0;
  int least = 0;
  return PMPI_Allreduce(&own, &least, 1, MPI_INT, MPI_MIN, comm) == MPI_SUCCESS && least == 1;
}

Workspace::Workspace(MPI_Comm comm, int own_rank, std::span<const int> world_ranks)
    : placement(hosts_of_members(world_ranks)),
      rank(own_rank),
      host(placement.host_of(rank)),
      local_rank(placement.local_rank_of(rank)),
      counts(world_ranks.size()),
      displacements(world_ranks.size()),
      offsets(world_ranks.size()),
      requests(world_ranks.size()),
      comm_(comm),
      world_ranks_(world_ranks.begin(), world_ranks.end()) {}

Workspace::~Workspace() {
  if (tunes_collectives) free_communicators();  // or else the MPI is finalizing
  scratch_of_this_rank -= scratch_bytes_;
}

bool Workspace::acquire(uint64_t scratch_bytes, bool is_willing) noexcept {
  if (lacks_communicators_ || !holds_on_all(is_willing && reserve_scratch(scratch_bytes), comm_)) return false;
  if (whole == MPI_COMM_NULL) lacks_communicators_ = !make_communicators();
  return !lacks_communicators_;
}

bool Workspace::reserve_scratch(uint64_t bytes) {
  if (bytes <= scratch_bytes_) return true;
  const uint64_t more = bytes - scratch_bytes_;
  const bool fits = (scratch_of_this_rank += more) <= kMostScratchOfARank;
  char* const larger = fits ? new (std::nothrow) char[bytes] : nullptr;
  if (larger == nullptr) {
    scratch_of_this_rank -= more;
    return false;
  }
  scratch_.reset(larger);
  scratch_bytes_ = bytes;
  return true;
}

// Copying or splitting the program's communicator would run its attributes' callbacks, and on failure its error
// handler.
template <class RankAt>
bool Workspace::make_communicator(MPI_Comm& made, int size, RankAt rank_at) {
  for (int index = 0; index < size; ++index) counts[index] = world_ranks_[rank_at(index)];
  int status = MPI_SUCCESS;
  if (size > 0) {
    MPI_Group group = MPI_GROUP_NULL;
    PMPI_Group_incl(collective_job->group, size, counts.data(), &group);
    status = PMPI_Comm_create_group(collective_job->parent, group, 0, &made);
    PMPI_Group_free(&group);
    if (status == MPI_SUCCESS) PMPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN);
    if (status != MPI_SUCCESS) made = MPI_COMM_NULL;
  }
  return holds_on_all(status == MPI_SUCCESS, comm_);
}

bool Workspace::make_communicators() {
  if (!take_turn_on_all(comm_, world_ranks_[rank])) return false;
  bool is_made = make_communicator(whole, placement.ranks(), [](int index) { return index; });
  if (is_made && placement.has_two_levels()) {
    const int hosts = local_rank < placement.fewest_on_a_host() ? placement.hosts() : 0;
    is_made =
        make_communicator(local, placement.ranks_on(host), [&](int index) { return placement.rank_at(host, index); }) &&
        make_communicator(across, hosts, [&](int index) { return placement.rank_at(index, local_rank); });
  }
  is_making_communicators = false;
  if (!is_made) free_communicators();
  return is_made;
}

void Workspace::free_communicators() {
  for (MPI_Comm* made : {&across, &local, &whole}) {
    if (*made != MPI_COMM_NULL) PMPI_Comm_free(made);
  }
}

}  // namespace mpitune
