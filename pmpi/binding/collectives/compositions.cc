#include "pmpi/binding/collectives/compositions.h"

#include <cstring>

namespace mpitune {
namespace {

// Makes each step on the private communicators, until one fails.
class Composition {
 public:
  Composition(const TunedCall& call, Workspace& space)
      : call_(call), space_(space), placement_(space.placement), is_leader_(space.local_rank == 0) {}

  void allreduce_by_host();
  void allreduce_in_slices();
  void reduce_scatter_and_gather();
  void reduce_by_host();
  void bcast_by_host();
  void bcast_by_tree() { binomial_tree(call_.receive, call_.root, space_.rank, placement_.ranks(), space_.whole); }
  void allgather_by_host();
  void alltoall_by_host();
  void exchange_pairwise();
  void barrier_by_host();

  [[nodiscard]] int status() const { return status_; }

 private:
  template <class... Parameters, class... Values>
  void step(int (*function)(Parameters...), Values... values) {
    if (status_ == MPI_SUCCESS) status_ = function(values...);
  }
  void send(const TypedBuffer& data, int to, MPI_Comm comm) {
    step(PMPI_Send, data.address, data.count, data.type, to, 0, comm);
  }
  void receive(const TypedBuffer& data, int from, MPI_Comm comm) {
    step(PMPI_Recv, data.address, data.count, data.type, from, 0, comm, MPI_STATUS_IGNORE);
  }
  // Every send of an exchange starts before its receives. Otherwise the peer is told to send before it hears of our
  // message, and its permission for ours queues behind its data: over TCP the two directions then take turns.
  void start_send(const TypedBuffer& data, int to, MPI_Comm comm) {
    step(PMPI_Isend, data.address, data.count, data.type, to, 0, comm, &space_.requests[started_]);
    if (status_ == MPI_SUCCESS) ++started_;
  }
  void start_receive(const TypedBuffer& data, int from, MPI_Comm comm) {
    step(PMPI_Irecv, data.address, data.count, data.type, from, 0, comm, &space_.requests[started_]);
    if (status_ == MPI_SUCCESS) ++started_;
  }
  void complete() {
    for (int index = 0; index < started_; ++index) {
      MPI_Request& request = space_.requests[index];
      step(PMPI_Wait, &request, MPI_STATUS_IGNORE);
      if (request != MPI_REQUEST_NULL) PMPI_Request_free(&request);
    }
    started_ = 0;
  }
  void exchange(const TypedBuffer& out, int to, const TypedBuffer& in, int from, MPI_Comm comm) {
    start_send(out, to, comm);
    receive(in, from, comm);
    complete();
  }
  // Open MPI lets a program pass its own block of the result instead of MPI_IN_PLACE.
  void copy(const TypedBuffer& from, const TypedBuffer& to) {
    if (from.address == to.address && from.type == to.type) return;
    step(PMPI_Sendrecv, from.address, from.count, from.type, space_.rank, 0, to.address, to.count, to.type, space_.rank,
         0, space_.whole, MPI_STATUS_IGNORE);
  }
  void binomial_tree(const TypedBuffer& data, int root, int rank, int size, MPI_Comm comm);
  void broadcast_on_host(const TypedBuffer& data, int root) {
    binomial_tree(data, root, space_.local_rank, placement_.ranks_on(space_.host), space_.local);
  }
  TypedBuffer slice(int slices, int ranks, int own);
  std::span<const MPI_Aint> blocks_of_hosts(int first, int hosts);
  MPI_Datatype type_of_hosts(int first, int hosts);
  void exchange_hosts_blocks(int distance);
  void exchange_among_leaders(char* from, char* to);

  const TunedCall& call_;
  Workspace& space_;
  const RankPlacement& placement_;
  bool is_leader_;
  int status_ = MPI_SUCCESS;
  int started_ = 0;  // requests
};

// It stands in for MPI_Bcast on the private communicators. Open MPI 5's gives wrong results for some placements if the
// ranks' types differ. MPICH 5's moves to shared memory after a few calls, which is slow on busy cores.
void Composition::binomial_tree(const TypedBuffer& data, int root, int rank, int size, MPI_Comm comm) {
  const int place = (rank - root + size) % size;
  int distance = 1;
  while (distance < size && (place & distance) == 0) distance *= 2;
  if (place != 0) receive(data, (rank - distance + size) % size, comm);
  for (distance /= 2; distance > 0; distance /= 2) {
    if (place + distance < size) send(data, (rank + distance) % size, comm);
  }
}

// Intel MPI may use the receive buffer of MPI_Reduce on every rank, so each gives one that may be overwritten.
void Composition::allreduce_by_host() {
  const auto& [result, count, type] = call_.receive;
  void* const own = is_leader_ && call_.send.address == result ? MPI_IN_PLACE : call_.send.address;
  step(PMPI_Reduce, own, result, count, type, call_.op, 0, space_.local);
  if (is_leader_) step(PMPI_Allreduce, MPI_IN_PLACE, result, count, type, call_.op, space_.across);
  step(PMPI_Bcast, result, count, type, 0, space_.local);
}

// Deals a reduction's elements to the first `slices` of `ranks`. Returns the part of the result that falls to `own`.
TypedBuffer Composition::slice(int slices, int ranks, int own) {
  const int count = call_.receive.count;
  for (int index = 0, first = 0; index < ranks; first += space_.counts[index++]) {
    space_.counts[index] = index < slices ? count / slices + (index < count % slices ? 1 : 0) : 0;
    space_.displacements[index] = first;
  }
  const auto element = static_cast<MPI_Aint>(call_.bytes) / count;
  return TypedBuffer{call_.receive.address, space_.counts[own], call_.receive.type}.shifted(element *
                                                                                            space_.displacements[own]);
}

void Composition::allreduce_in_slices() {
  const TypedBuffer own = slice(placement_.fewest_on_a_host(), placement_.ranks_on(space_.host), space_.local_rank);
  step(PMPI_Reduce_scatter, call_.send.address, space_.scratch(), space_.counts.data(), own.type, call_.op,
       space_.local);
  if (space_.across != MPI_COMM_NULL)
    step(PMPI_Allreduce, space_.scratch(), own.address, own.count, own.type, call_.op, space_.across);
  step(PMPI_Allgatherv, MPI_IN_PLACE, own.count, own.type, call_.receive.address, space_.counts.data(),
       space_.displacements.data(), own.type, space_.local);
}

void Composition::reduce_scatter_and_gather() {
  const TypedBuffer own = slice(placement_.ranks(), placement_.ranks(), space_.rank);
  step(PMPI_Reduce_scatter, call_.send.address, space_.scratch(), space_.counts.data(), own.type, call_.op,
       space_.whole);
  if (call_.calls.function == TunedFunction::kAllreduce) {
    step(PMPI_Allgatherv, space_.scratch(), own.count, own.type, call_.receive.address, space_.counts.data(),
         space_.displacements.data(), own.type, space_.whole);
  } else {
    step(PMPI_Gatherv, space_.scratch(), own.count, own.type, call_.receive.address, space_.counts.data(),
         space_.displacements.data(), own.type, call_.root, space_.whole);
  }
}

// No step is in place, since MPICH 4.0 crashes on that at any root but 0.
void Composition::reduce_by_host() {
  const auto& [own, count, type] = call_.send;
  const bool is_root = space_.rank == call_.root;
  const int roots_host = placement_.host_of(call_.root);
  char* const of_host = space_.scratch();
  void* const of_all = is_root ? call_.receive.address : of_host + call_.calls.up_to;
  step(PMPI_Reduce, own, of_host, count, type, call_.op, 0, space_.local);
  if (is_leader_) step(PMPI_Reduce, of_host, of_all, count, type, call_.op, roots_host, space_.across);
  if (space_.host != roots_host || is_leader_ == is_root) return;
  is_root ? receive(call_.receive, 0, space_.local)
          : send({of_all, count, type}, placement_.local_rank_of(call_.root), space_.local);
}

// The ranks with the root's local rank carry it between the hosts. If some host has none, the leaders do.
void Composition::bcast_by_host() {
  const int roots_host = placement_.host_of(call_.root);
  const int local_root = placement_.local_rank_of(call_.root);
  const int carrier = local_root < placement_.fewest_on_a_host() ? local_root : 0;
  const bool begins_on_host = space_.host == roots_host && carrier != local_root;
  if (begins_on_host) broadcast_on_host(call_.receive, local_root);
  if (space_.local_rank == carrier)
    binomial_tree(call_.receive, roots_host, space_.host, placement_.hosts(), space_.across);
  if (!begins_on_host) broadcast_on_host(call_.receive, carrier);
}

// Where in the result the blocks of so many hosts lie, counting round the ring from `first`.
std::span<const MPI_Aint> Composition::blocks_of_hosts(int first, int hosts) {
  const MPI_Aint extent = call_.receive.extent();
  int blocks = 0;
  for (int index = 0; index < hosts; ++index) {
    const int host = (first + index) % placement_.hosts();
    for (int local = 0; local < placement_.ranks_on(host); ++local)
      space_.offsets[blocks++] = extent * placement_.rank_at(host, local);
  }
  return {space_.offsets.data(), static_cast<size_t>(blocks)};
}

MPI_Datatype Composition::type_of_hosts(int first, int hosts) {
  const auto blocks = blocks_of_hosts(first, hosts);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  step(PMPI_Type_create_hindexed_block, static_cast<int>(blocks.size()), call_.receive.count, blocks.data(),
       call_.receive.type, &type);
  step(PMPI_Type_commit, &type);
  return type;
}

// Large blocks travel one by one, since an MPI may be slow with a large message that is not contiguous.
void Composition::exchange_hosts_blocks(int distance) {
  constexpr uint64_t kLargeBlock = 16 << 10;
  const int hosts = placement_.hosts();
  const int count = std::min(distance, hosts - distance);
  const int to = (space_.host - distance + hosts) % hosts;
  const int from = (space_.host + distance) % hosts;
  if (call_.bytes >= kLargeBlock) {
    for (const MPI_Aint block : blocks_of_hosts(space_.host, count))
      start_send(call_.receive.shifted(block), to, space_.across);
    for (const MPI_Aint block : blocks_of_hosts(from, count))
      start_receive(call_.receive.shifted(block), from, space_.across);
    return complete();
  }
  std::array types = {type_of_hosts(space_.host, count), type_of_hosts(from, count)};
  exchange({call_.receive.address, 1, types[0]}, to, {call_.receive.address, 1, types[1]}, from, space_.across);
  for (MPI_Datatype& type : types) {
    if (type != MPI_DATATYPE_NULL) PMPI_Type_free(&type);
  }
}

// The leaders double what they hold in each round, as in Bruck's algorithm, but every block goes straight to its place.
void Composition::allgather_by_host() {
  const MPI_Aint extent = call_.receive.extent();
  const TypedBuffer own_place = call_.receive.shifted(extent * space_.rank);
  if (!is_leader_) {
    send(call_.is_in_place ? own_place : call_.send, 0, space_.local);
    return broadcast_on_host(call_.receive.times(placement_.ranks()), 0);
  }
  if (!call_.is_in_place) copy(call_.send, own_place);
  for (int local = 1; local < placement_.ranks_on(space_.host); ++local)
    receive(call_.receive.shifted(extent * placement_.rank_at(space_.host, local)), local, space_.local);
  for (int held = 1; held < placement_.hosts(); held *= 2) exchange_hosts_blocks(held);
  broadcast_on_host(call_.receive.times(placement_.ranks()), 0);
}

// `from` has a row of blocks for each local rank, by destination. `to` gets the same by source. Both are overwritten.
void Composition::exchange_among_leaders(char* from, char* to) {
  const size_t block = call_.bytes;
  const int here = placement_.ranks_on(space_.host);
  const auto in_rows = [&](int local, int host, int remote) {
    return block * (local * placement_.ranks() + placement_.rank_at(host, remote));
  };
  for (int host = 0, first = 0; host < placement_.hosts(); first += space_.counts[host++]) {
    space_.counts[host] = static_cast<int>(block) * here * placement_.ranks_on(host);
    space_.displacements[host] = first;
    char* next = to + first;
    for (int local = 0; local < here; ++local) {
      for (int remote = 0; remote < placement_.ranks_on(host); ++remote, next += block)
        std::memcpy(next, from + in_rows(local, host, remote), block);
    }
  }
  step(PMPI_Alltoallv, to, space_.counts.data(), space_.displacements.data(), MPI_BYTE, from, space_.counts.data(),
       space_.displacements.data(), MPI_BYTE, space_.across);
  const char* next = from;
  for (int host = 0; host < placement_.hosts(); ++host) {
    for (int remote = 0; remote < placement_.ranks_on(host); ++remote) {
      for (int local = 0; local < here; ++local, next += block)
        std::memcpy(to + in_rows(local, host, remote), next, block);
    }
  }
}

// Any message may be received as MPI_PACKED and sent on as such, so the leader needs no other rank's datatype.
void Composition::alltoall_by_host() {
  const int ranks = placement_.ranks();
  if (!is_leader_) {
    send(call_.send.times(ranks), 0, space_.local);
    return receive(call_.receive.times(ranks), 0, space_.local);
  }
  const int here = placement_.ranks_on(space_.host);
  const int row = static_cast<int>(call_.bytes) * ranks;
  const TypedBuffer gathered{space_.scratch(), row, MPI_PACKED};
  const TypedBuffer results = gathered.shifted(MPI_Aint{row} * here);
  copy(call_.send.times(ranks), gathered);
  for (int local = 1; local < here; ++local) receive(gathered.shifted(MPI_Aint{row} * local), local, space_.local);
  exchange_among_leaders(space_.scratch(), static_cast<char*>(results.address));
  for (int local = 1; local < here; ++local) send(results.shifted(MPI_Aint{row} * local), local, space_.local);
  copy(results, call_.receive.times(ranks));
}

// In each round the two ranks whose numbers add up to the round's exchange their blocks.
void Composition::exchange_pairwise() {
  const int ranks = placement_.ranks();
  const bool gathers = call_.calls.function == TunedFunction::kAllgather;
  const MPI_Aint send_extent = call_.send.extent();
  const MPI_Aint extent = call_.receive.extent();
  for (int round = 0; round < ranks; ++round) {
    const int peer = (round - space_.rank + ranks) % ranks;
    const int block = !gathers ? peer : call_.is_in_place ? space_.rank : 0;
    const TypedBuffer out = call_.send.shifted(send_extent * block);
    const TypedBuffer in = call_.receive.shifted(extent * peer);
    if (peer == space_.rank) {
      copy(out, in);
    } else if (call_.is_in_place && !gathers) {
      step(PMPI_Sendrecv_replace, in.address, in.count, in.type, peer, 0, peer, 0, space_.whole, MPI_STATUS_IGNORE);
    } else {
      exchange(out, peer, in, peer, space_.whole);
    }
  }
}

void Composition::barrier_by_host() {
  step(PMPI_Barrier, space_.local);
  if (is_leader_) step(PMPI_Barrier, space_.across);
  step(PMPI_Barrier, space_.local);
}

void run_by_host(Composition& composition, TunedFunction function) {
  switch (function) {
    case TunedFunction::kAllreduce:
      return composition.allreduce_by_host();
    case TunedFunction::kReduce:
      return composition.reduce_by_host();
    case TunedFunction::kBcast:
      return composition.bcast_by_host();
    case TunedFunction::kAllgather:
      return composition.allgather_by_host();
    case TunedFunction::kAlltoall:
      return composition.alltoall_by_host();
    case TunedFunction::kBarrier:
      return composition.barrier_by_host();
  }
}

}  // namespace

int run_composition(Algorithm algorithm, const TunedCall& call, Workspace& space) {
  Composition composition(call, space);
  if (algorithm == Algorithm::kByHost) run_by_host(composition, call.calls.function);
  if (algorithm == Algorithm::kByHostInSlices) composition.allreduce_in_slices();
  if (algorithm == Algorithm::kReduceScatter) composition.reduce_scatter_and_gather();
  if (algorithm == Algorithm::kBinomialTree) composition.bcast_by_tree();
  if (algorithm == Algorithm::kPairwise) composition.exchange_pairwise();
  return composition.status();
}

}  // namespace mpitune
