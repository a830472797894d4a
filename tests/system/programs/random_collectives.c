/* Collectives, blocking, non-blocking and persistent: see random_program.h. */
#include "random_program.h"

enum mode { BLOCKING, NONBLOCKING, PERSISTENT };

/* The persistent collectives of MPICH 4.0 hang. */
#if MPI_VERSION >= 4 && !(defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000)
enum { MODES = 3 };
#define START_PERSISTENT(call, name, ...) \
  (MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, new_request((call)->actor)), start_latest((call)->actor))
#else
enum { MODES = 2 };
#define START_PERSISTENT(call, name, ...) require(false, "the MPI has persistent collectives")
#endif

#define COLLECTIVE(call, name, nonblocking_name, ...)                                                    \
  ((call)->mode == BLOCKING      ? (void)MPI_##name(__VA_ARGS__)                                         \
   : (call)->mode == NONBLOCKING ? (void)MPI_##nonblocking_name(__VA_ARGS__, new_request((call)->actor)) \
                                 : START_PERSISTENT(call, name, __VA_ARGS__))

enum { MAX_UNITS = 2 };

/* What any collective may need. Data moves in units, which each rank lays out in its own way at either end. */
struct call {
  struct actor* actor;
  const struct team* team;
  MPI_Comm comm;
  enum mode mode;
  int peers;
  int root;
  bool is_root;
  bool is_leaf; /* it gives to the root, or gets from it */
  bool in_place;
  uint64_t salt;
  int elements;
  struct layout out;
  struct layout in;
};

/* One end of a transfer. Where it is not significant, it is all null. */
struct end {
  void* data;
  int count;
  MPI_Datatype type;
  int* counts;
  int* displacements;
};

static struct end unused_end(void* data) { return (struct end){.data = data, .type = MPI_DATATYPE_NULL}; }

static struct end even_end(const struct call* call, struct layout unit, int units) {
  return (struct end){.data = buffer(call->actor, span(unit, units)), .count = unit.count, .type = unit.type};
}

/* In the v-variants, each rank has a weight. Those of two ranks give the units between them. */
static int weight(const struct call* call, int side, int rank) {
  return (int)(mix(call->salt, call->team->is_inter ? side * MAX_RANKS + rank : rank) % (MAX_UNITS + 1));
}

static int own_weight(const struct call* call) { return weight(call, call->team->side, call->team->rank); }

static struct end weighted_end(const struct call* call, struct layout unit) {
  unit.count *= own_weight(call);
  return even_end(call, unit, 1);
}

/* The blocks lie in reverse order, with gaps. */
static struct end uneven_end(const struct call* call, struct layout unit, int extra_weight) {
  struct end end = even_end(call, unit, call->peers * MAX_UNITS);
  end.counts = scratch(call->actor, call->peers * sizeof(int));
  end.displacements = scratch(call->actor, call->peers * sizeof(int));
  for (int peer = 0; peer < call->peers; peer++) {
    end.counts[peer] = (weight(call, 1 - call->team->side, peer) + extra_weight) % (MAX_UNITS + 1) * unit.count;
    end.displacements[peer] = (call->peers - 1 - peer) * MAX_UNITS * unit.count;
  }
  return end;
}

static struct end root_end(const struct call* call, bool is_uneven) {
  if (!call->is_root) return unused_end(NULL);
  return is_uneven ? uneven_end(call, call->in, 0) : even_end(call, call->in, call->peers);
}

static struct end leaf_end(const struct call* call, bool is_uneven) {
  if (call->is_root && call->in_place) return unused_end(MPI_IN_PLACE);
  if (!call->is_leaf) return unused_end(NULL);
  return is_uneven ? weighted_end(call, call->out) : even_end(call, call->out, 1);
}

static void barrier(const struct call* call) { COLLECTIVE(call, Barrier, Ibarrier, call->comm); }

static void broadcast(const struct call* call) {
  const struct end end = even_end(call, call->in, 1);
  COLLECTIVE(call, Bcast, Ibcast, end.data, end.count, end.type, call->root, call->comm);
}

static void gather(const struct call* call) {
  const struct end out = leaf_end(call, false), in = root_end(call, false);
  COLLECTIVE(call, Gather, Igather, out.data, out.count, out.type, in.data, in.count, in.type, call->root, call->comm);
}

static void gatherv(const struct call* call) {
  const struct end out = leaf_end(call, true), in = root_end(call, true);
  COLLECTIVE(call, Gatherv, Igatherv, out.data, out.count, out.type, in.data, in.counts, in.displacements, in.type,
             call->root, call->comm);
}

static void scatter(const struct call* call) {
  const struct end out = root_end(call, false), in = leaf_end(call, false);
  COLLECTIVE(call, Scatter, Iscatter, out.data, out.count, out.type, in.data, in.count, in.type, call->root,
             call->comm);
}

static void scatterv(const struct call* call) {
  const struct end out = root_end(call, true), in = leaf_end(call, true);
  COLLECTIVE(call, Scatterv, Iscatterv, out.data, out.counts, out.displacements, out.type, in.data, in.count, in.type,
             call->root, call->comm);
}

static void allgather(const struct call* call) {
  const struct end out = call->in_place ? unused_end(MPI_IN_PLACE) : even_end(call, call->out, 1);
  const struct end in = even_end(call, call->in, call->peers);
  COLLECTIVE(call, Allgather, Iallgather, out.data, out.count, out.type, in.data, in.count, in.type, call->comm);
}

static void allgatherv(const struct call* call) {
  const struct end out = call->in_place ? unused_end(MPI_IN_PLACE) : weighted_end(call, call->out);
  const struct end in = uneven_end(call, call->in, 0);
  COLLECTIVE(call, Allgatherv, Iallgatherv, out.data, out.count, out.type, in.data, in.counts, in.displacements,
             in.type, call->comm);
}

static void alltoall(const struct call* call) {
  const struct end out = call->in_place ? unused_end(MPI_IN_PLACE) : even_end(call, call->out, call->peers);
  const struct end in = even_end(call, call->in, call->peers);
  COLLECTIVE(call, Alltoall, Ialltoall, out.data, out.count, out.type, in.data, in.count, in.type, call->comm);
}

static void alltoallv(const struct call* call) {
  const struct end out = call->in_place ? unused_end(MPI_IN_PLACE) : uneven_end(call, call->out, own_weight(call));
  const struct end in = uneven_end(call, call->in, own_weight(call));
  COLLECTIVE(call, Alltoallv, Ialltoallv, out.data, out.counts, out.displacements, out.type, in.data, in.counts,
             in.displacements, in.type, call->comm);
}

/* Turns the displacements into bytes, and gives the type of each block. */
static MPI_Datatype* types_by_peer(const struct call* call, struct end end) {
  MPI_Datatype* types = scratch(call->actor, sizeof(MPI_Datatype[MAX_RANKS]));
  for (int peer = 0; peer < call->peers; peer++) {
    types[peer] = end.type;
    end.displacements[peer] *= (int)span((struct layout){end.type, 1}, 1);
  }
  return types;
}

static void alltoallw(const struct call* call) {
  const struct end out = uneven_end(call, call->out, own_weight(call)),
                   in = uneven_end(call, call->in, own_weight(call));
  const MPI_Datatype *out_types = types_by_peer(call, out), *in_types = types_by_peer(call, in);
  COLLECTIVE(call, Alltoallw, Ialltoallw, out.data, out.counts, out.displacements, out_types, in.data, in.counts,
             in.displacements, in_types, call->comm);
}

/* Composes maps x -> ax + b, which does not commute. */
static void compose(void* in, void* in_and_out, int* count, MPI_Datatype* type) {
  (void)type;
  const unsigned* first = in;
  unsigned* second = in_and_out;
  for (int i = 0; i < 2 * *count; i += 2) {
    second[i + 1] += second[i] * first[i + 1];
    second[i] *= first[i];
  }
}

/* All give the same bits in any order of evaluation. An item takes 8 bytes at most. */
struct reduction {
  MPI_Op op;
  MPI_Datatype type;
  int count;
  void* out;
  void* in;
};

static void reduce(const struct call* call, struct reduction r) {
  const void* out = call->is_root && call->in_place ? MPI_IN_PLACE : r.out;
  COLLECTIVE(call, Reduce, Ireduce, out, call->is_root ? r.in : NULL, r.count, r.type, r.op, call->root, call->comm);
}

static void allreduce(const struct call* call, struct reduction r) {
  COLLECTIVE(call, Allreduce, Iallreduce, call->in_place ? MPI_IN_PLACE : r.out, r.in, r.count, r.type, r.op,
             call->comm);
}

static void scan(const struct call* call, struct reduction r) {
  COLLECTIVE(call, Scan, Iscan, call->in_place ? MPI_IN_PLACE : r.out, r.in, r.count, r.type, r.op, call->comm);
}

static void exscan(const struct call* call, struct reduction r) {
  void* in = call->team->rank == 0 ? scratch(call->actor, r.count * sizeof(uint64_t)) : r.in; /* undefined there */
  COLLECTIVE(call, Exscan, Iexscan, r.out, in, r.count, r.type, r.op, call->comm);
}

static void reduce_scatter_block(const struct call* call, struct reduction r) {
  COLLECTIVE(call, Reduce_scatter_block, Ireduce_scatter_block, r.out, r.in, r.count, r.type, r.op, call->comm);
}

static void reduce_scatter(const struct call* call, struct reduction r) {
  int* counts = scratch(call->actor, call->peers * sizeof(int));
  for (int peer = 0; peer < call->peers; peer++) counts[peer] = r.count * weight(call, 0, peer) / MAX_UNITS;
  COLLECTIVE(call, Reduce_scatter, Ireduce_scatter, r.out, r.in, counts, r.type, r.op, call->comm);
}

static void any_reduction(const struct call* call) {
  static void (*const ways[])(const struct call*, struct reduction) = {
      reduce, allreduce, scan, exscan, reduce_scatter_block, reduce_scatter};
  enum { WAYS_BETWEEN_GROUPS = 2, PREDEFINED = 4 };
  const MPI_Op ops[PREDEFINED + 1] = {MPI_SUM, MPI_BXOR, MPI_MAX, MPI_MINLOC, MPI_OP_NULL};
  const MPI_Datatype types[PREDEFINED + 1] = {MPI_INT, MPI_UINT64_T, MPI_DOUBLE, MPI_2INT, MPI_DATATYPE_NULL};
  struct dice* dice = &call->actor->common;
  /* MVAPICH 4.1 fails an assertion in MPI_Allreduce with an operation that does not commute. */
  const int kind = roll(dice, mpi_is("MVAPICH") ? PREDEFINED : PREDEFINED + 1);
  struct reduction r = {.op = ops[kind], .type = types[kind], .count = call->elements};
  r.out = buffer(call->actor, sizeof(uint64_t) * r.count * call->peers);
  r.in = buffer(call->actor, sizeof(uint64_t) * r.count);
  if (kind == PREDEFINED) {
    MPI_Op_create(compose, 0, &r.op);
    MPI_Type_contiguous(2, MPI_UNSIGNED, &r.type);
    MPI_Type_commit(&r.type);
  }
  ways[roll(dice, call->team->is_inter ? WAYS_BETWEEN_GROUPS : sizeof ways / sizeof *ways)](call, r);
  if (kind == PREDEFINED) {
    MPI_Op_free(&r.op);
    MPI_Type_free(&r.type);
  }
}

static void choose_root(struct call* call) {
  const struct team* team = call->team;
  const int side = team->is_inter ? roll(&call->actor->common, 2) : 0;
  call->root = roll(&call->actor->common, team->sizes[side]);
  call->is_root = team->side == side && team->rank == call->root;
  call->is_leaf = !team->is_inter || team->side != side;
  if (!call->is_leaf) call->root = call->is_root ? MPI_ROOT : MPI_PROC_NULL;
}

static void run_one(struct actor* actor, const struct team* team, void (*collective)(const struct call*)) {
  struct dice* dice = &actor->common;
  struct call call = {.actor = actor, .team = team, .comm = team->comm, .peers = peer_count(team)};
  call.mode = roll(dice, MODES);
  call.in_place = one_in(dice, 3) && !team->is_inter;
  call.salt = roll(dice, 1 << 30);
  call.elements = one_in(dice, 10) ? 0 : 1 + roll(dice, 24);
  choose_root(&call);
  const enum element element = roll(dice, ELEMENTS);
  /* In these calls Open MPI takes for granted that all ends have types of one size. */
  const bool needs_one_layout = IS_OPEN_MPI && (team->is_inter || collective == allgatherv);
  struct dice out_dice = {call.salt}, in_dice = {call.salt};
  call.out = random_layout(needs_one_layout ? &out_dice : &actor->own, element, call.elements);
  call.in = random_layout(needs_one_layout ? &in_dice : &actor->own, element, call.elements);
  collective(&call);
  actor->pending.has_collective |= call.mode != BLOCKING;
  actor->pending.has_persistent_collective |= call.mode == PERSISTENT;
  free_type(&call.out.type);
  free_type(&call.in.type);
  if (one_in(&actor->own, 6)) complete_pending(actor);
}

void run_collectives(struct actor* actor, const struct team* team) {
  static void (*const collectives[])(const struct call*) = {
      barrier,  broadcast, gather,    gatherv,       scatter,       scatterv,      allgather,    allgatherv,
      alltoall, alltoallv, alltoallw, any_reduction, any_reduction, any_reduction, any_reduction};
  for (int left = 1 + roll(&actor->common, 5); left > 0; left--) {
    run_one(actor, team, collectives[roll(&actor->common, sizeof collectives / sizeof *collectives)]);
  }
}

/* No topology here gives a rank more than MAX_RANKS neighbours. */
static void neighbour_allgather(const struct call* call) {
  const struct end out = even_end(call, call->out, 1), in = even_end(call, call->in, MAX_RANKS);
  COLLECTIVE(call, Neighbor_allgather, Ineighbor_allgather, out.data, out.count, out.type, in.data, in.count, in.type,
             call->comm);
}

static void neighbour_alltoall(const struct call* call) {
  const struct end out = even_end(call, call->out, MAX_RANKS), in = even_end(call, call->in, MAX_RANKS);
  COLLECTIVE(call, Neighbor_alltoall, Ineighbor_alltoall, out.data, out.count, out.type, in.data, in.count, in.type,
             call->comm);
}

void run_neighbour_collectives(struct actor* actor, const struct team* team) {
  int topology = MPI_UNDEFINED;
  MPI_Topo_test(team->comm, &topology);
  if (topology == MPI_UNDEFINED) return;
  run_one(actor, team, one_in(&actor->common, 2) ? neighbour_allgather : neighbour_alltoall);
}
