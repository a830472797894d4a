/* The ways to make a communicator: see random_program.h. */
#include "random_program.h"

struct team team_of(MPI_Comm comm) {
  struct team team = {.comm = comm};
  MPI_Comm_rank(comm, &team.rank);
  MPI_Comm_size(comm, &team.sizes[0]);
  team.sizes[1] = team.sizes[0];
  return team;
}

static MPI_Comm duplicate(struct actor* actor, const struct team* parent) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  switch (roll(&actor->common, 3)) {
    case 0:
      MPI_Comm_dup(parent->comm, &comm);
      break;
    case 1:
      MPI_Comm_dup_with_info(parent->comm, MPI_INFO_NULL, &comm);
      break;
    default:
      MPI_Comm_idup(parent->comm, &comm, &request);
      complete_requests(&actor->own, 1, &request, NULL);
  }
  return comm;
}

static MPI_Comm split(struct actor* actor, const struct team* parent) {
  MPI_Comm comm = MPI_COMM_NULL;
  const int key = roll(&actor->own, 3);
  if (one_in(&actor->common, 4)) {
    MPI_Comm_split_type(parent->comm, MPI_COMM_TYPE_SHARED, key, MPI_INFO_NULL, &comm);
  } else {
    MPI_Comm_split(parent->comm, one_in(&actor->own, 8) ? MPI_UNDEFINED : one_in(&actor->own, 3), key, &comm);
  }
  return comm;
}

/* Of all ranks or all but one, in another order. */
static MPI_Comm from_group(struct actor* actor, const struct team* parent) {
  const int size = parent->sizes[0], first = roll(&actor->common, size), members = size - roll(&actor->common, 2);
  const int tag = new_tag(actor);
  int ranks[MAX_RANKS], own_rank = 0;
  for (int i = 0; i < members; i++) ranks[i] = (first + size - i) % size;
  MPI_Group all = MPI_GROUP_NULL, group = MPI_GROUP_NULL;
  MPI_Comm_group(parent->comm, &all);
  MPI_Group_incl(all, members, ranks, &group);
  MPI_Group_rank(group, &own_rank);
  MPI_Comm comm = MPI_COMM_NULL;
  if (one_in(&actor->common, 2)) {
    MPI_Comm_create(parent->comm, group, &comm);
  } else if (own_rank != MPI_UNDEFINED) {
    /* Open MPI 4 sends with this tag on the parent, where a receive with MPI_ANY_TAG could take it. None is pending. */
    MPI_Comm_create_group(parent->comm, group, tag, &comm);
  }
  if (members > 0) MPI_Group_free(&group);
  MPI_Group_free(&all);
  return comm;
}

static MPI_Comm cartesian(struct actor* actor, const struct team* parent) {
  int dims[2] = {0, 0};
  const int periods[2] = {roll(&actor->common, 2), roll(&actor->common, 2)};
  const int left_out = parent->sizes[0] > 1 && one_in(&actor->common, 4);
  const bool takes_column = one_in(&actor->common, 3);
  MPI_Dims_create(parent->sizes[0] - left_out, 2, dims);
  MPI_Comm grid = MPI_COMM_NULL, column = MPI_COMM_NULL;
  MPI_Cart_create(parent->comm, 2, dims, periods, 0, &grid);
  if (grid == MPI_COMM_NULL || !takes_column) return grid;
  MPI_Cart_sub(grid, (int[]){1, 0}, &column);
  MPI_Comm_free(&grid);
  return column;
}

/* A chain, in which the first rank has no source and the last no destination. */
static MPI_Comm distributed_graph(struct actor* actor, const struct team* parent) {
  const int source = parent->rank - 1, destination = parent->rank + 1, weight = 1;
  const int in = source >= 0, out = destination < parent->sizes[0];
  MPI_Comm comm = MPI_COMM_NULL;
  /* MPI_Dist_graph_create hangs on MVAPICH 4.1. */
  if (one_in(&actor->common, 2) || mpi_is("MVAPICH")) {
    MPI_Dist_graph_create_adjacent(parent->comm, in, &source, &weight, out, &destination, &weight, MPI_INFO_NULL, 0,
                                   &comm);
  } else {
    MPI_Dist_graph_create(parent->comm, out, &parent->rank, &out, &destination, &weight, MPI_INFO_NULL, 0, &comm);
  }
  return comm;
}

static MPI_Comm star_graph(struct actor* actor, const struct team* parent) {
  const int size = parent->sizes[0], centre = roll(&actor->common, size);
  int ends[MAX_RANKS], edges[2 * MAX_RANKS], count = 0;
  for (int node = 0; node < size; node++) {
    for (int other = 0; other < size; other++) {
      if ((node == centre) != (other == centre)) edges[count++] = other;
    }
    ends[node] = count;
  }
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Graph_create(parent->comm, size, ends, edges, 0, &comm);
  return comm;
}

/* Open MPI deadlocks now and then if it does so while other threads make communicators. */
bool may_duplicate_intercommunicators(const struct actor* actor) { return !(IS_OPEN_MPI && actor->may_start_threads); }

struct team derive_intercommunicator(struct actor* actor, const struct team* parent) {
  const int cut = 1 + roll(&actor->common, parent->sizes[0] - 1), side = parent->rank >= cut;
  struct team team = {.side = side, .sizes = {cut, parent->sizes[0] - cut}, .is_inter = true};
  MPI_Comm local = MPI_COMM_NULL;
  MPI_Comm_split(parent->comm, side, 0, &local);
  MPI_Intercomm_create(local, 0, parent->comm, side ? 0 : cut, new_tag(actor), &team.comm);
  MPI_Comm_free(&local);
  MPI_Comm_rank(team.comm, &team.rank);
  if (one_in(&actor->common, 3) && may_duplicate_intercommunicators(actor)) {
    MPI_Comm first = team.comm;
    MPI_Comm_dup(first, &team.comm);
    MPI_Comm_free(&first);
  }
  return team;
}

static MPI_Comm merged(struct actor* actor, const struct team* parent) {
  /* Intel MPI hangs in MPI_Intercomm_merge beside other threads. */
  if (parent->sizes[0] == 1 || (actor->may_start_threads && mpi_is("Intel"))) return duplicate(actor, parent);
  struct team halves = derive_intercommunicator(actor, parent);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Intercomm_merge(halves.comm, halves.side == roll(&actor->common, 2), &comm);
  MPI_Comm_free(&halves.comm);
  return comm;
}

MPI_Comm derive_communicator(struct actor* actor, const struct team* parent) {
  static MPI_Comm (*const ways[])(struct actor*, const struct team*) = {
      duplicate, duplicate, split, split, from_group, cartesian, distributed_graph, star_graph, merged};
  int topology = MPI_UNDEFINED;
  MPI_Topo_test(parent->comm, &topology);
  /* Open MPI passes a topology on where it should not, or in a state in which neighbourhood collectives crash. */
  if (IS_OPEN_MPI && topology != MPI_UNDEFINED) return split(actor, parent);
  return ways[roll(&actor->common, sizeof ways / sizeof *ways)](actor, parent);
}
