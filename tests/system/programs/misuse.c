/* Mistakes on two ranks. Each step makes its mistake only if WRONG is set, and otherwise the nearest legal call. */
#include <pthread.h>

#include "steps.h"

/* The legal value, or the wrong one; and the same where only rank 1 is wrong. */
#define OR(right, mistake) (wrong ? (mistake) : (right))
#define ON_1(right, mistake) (wrong && rank == 1 ? (mistake) : (right))
#define TRY(call) print_class(__LINE__, call)

static int wrong;
static int out[64];
static int in[64];
/* Its type is not that of its elements, so only the comparison across ranks can find a mistake. */
static union {
  int ints[4];
  float floats[4];
  double doubles[2];
} any;

static void print_class(int line, int error) {
  int error_class = 0;
  MPI_Error_class(error, &error_class);
  if (rank == 0) printf("line %d: class %d\n", line, error_class);
}

static MPI_Datatype ints(int count) {
  MPI_Datatype type;
  MPI_Type_contiguous(count, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

static MPI_Win window(void) {
  int* cells = NULL;
  MPI_Win win;
  MPI_Win_allocate(16, sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
  return win;
}

/* Those that every MPI survives when errors are returned. */
static void refused(void) {
  MPI_Datatype type;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (int i = 0; i < 3; i++) TRY(MPI_Bcast(in, OR(0, -1), MPI_INT, 0, WORLD));
  TRY(MPI_Bcast(in, 1, MPI_INT, OR(1, 2), WORLD));
  TRY(MPI_Barrier(OR(WORLD, MPI_COMM_NULL)));
  TRY(MPI_Bcast(in, 1, OR(MPI_INT, MPI_DATATYPE_NULL), 0, WORLD));
  TRY(MPI_Allreduce(out, in, 1, MPI_INT, OR(MPI_SUM, MPI_OP_NULL), WORLD));
  TRY(MPI_Allreduce(MPI_IN_PLACE, &any, 1, OR(MPI_INT, MPI_FLOAT), MPI_BAND, WORLD));
  TRY(MPI_Allreduce(out, OR((void*)in, MPI_IN_PLACE), 1, MPI_INT, MPI_SUM, WORLD));
  TRY(MPI_Send(out, 1, MPI_INT, OR(MPI_PROC_NULL, 7), 0, WORLD));
  TRY(MPI_Sendrecv(out, 1, MPI_INT, other, OR(0, -5), in, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE));
  TRY(MPI_Sendrecv(NULL, OR(0, 1), MPI_INT, other, 0, in, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE));
  TRY(MPI_Comm_size(WORLD, OR(in, NULL)));
  TRY(MPI_Type_vector(1, OR(1, -3), 1, MPI_INT, &type));
  MPI_Type_contiguous(2, MPI_INT, &type);
  if (!wrong) MPI_Type_commit(&type);
  TRY(MPI_Bcast(in, 1, type, 0, WORLD));
  MPI_Type_free(&type);
  MPI_Win win = window();
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  TRY(MPI_Win_fence(OR(MPI_MODE_NOSUCCEED, 1 << 20), win));
  TRY(MPI_Win_lock(OR(MPI_LOCK_SHARED, 99), other, 0, win));
  if (!wrong) MPI_Win_unlock(other, win);
  MPI_Win_free(&win);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* Legal, however it looks. */
static void oddities(void) {
  const int one = 1;
  const int counts[] = {2, 2};
  const int places[] = {0, 2};
  int position = 0;
  char packed[8];
  MPI_Aint address;
  MPI_Datatype absolute;
  MPI_Errhandler handler;
  MPI_Get_address(in, &address);
  MPI_Type_create_hindexed(1, &one, &address, MPI_INT, &absolute);
  MPI_Type_commit(&absolute);
  MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, WORLD);
  MPI_Pack(out, 2, MPI_INT, packed, sizeof packed, &position, WORLD);
  rank == 0 ? MPI_Bcast(packed, position, MPI_PACKED, 0, WORLD) : MPI_Bcast(in, 2, MPI_INT, 0, WORLD);
  rank == 0 ? MPI_Send(packed, position, MPI_PACKED, 1, 0, WORLD)
            : MPI_Recv(in, 1, ints(8), 0, 0, WORLD, MPI_STATUS_IGNORE);
  rank == 0 ? MPI_Bcast(in, 3, ints(2), 0, WORLD) : MPI_Bcast(in, 2, ints(3), 0, WORLD);
  MPI_Gatherv(out, 1, MPI_2INT, rank ? NULL : in, rank ? NULL : counts, rank ? NULL : places,
              rank ? MPI_DATATYPE_NULL : MPI_INT, 0, WORLD);
  MPI_Bcast(NULL, 0, rank ? MPI_INT : MPI_DOUBLE, 0, WORLD);
  MPI_Comm_get_errhandler(WORLD, &handler);
  if (handler != MPI_ERRORS_ARE_FATAL) MPI_Abort(WORLD, 9);
  MPI_Errhandler_free(&handler);
}

static void freed_type(void) {
  MPI_Datatype type = ints(2);
  MPI_Datatype copy = type;
  if (wrong) MPI_Type_free(&type);
  MPI_Bcast(in, 1, copy, 0, WORLD);
}

static void freed_comm(void) {
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm copy = comm;
  if (wrong) MPI_Comm_free(&comm);
  MPI_Barrier(copy);
}

static void overlap(void) { MPI_Allreduce(OR(MPI_IN_PLACE, (void*)(in + 1)), in, 2, MPI_INT, MPI_SUM, WORLD); }
static void own_blocks(void) { MPI_Allgather(out, 1, MPI_INT, in, OR(1, 2), MPI_INT, WORLD); }

static void no_topology(void) {
  const int periodic = 1;
  MPI_Comm ring;
  MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &ring);
  MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, OR(ring, WORLD));
}

static void started_twice(void) {
  MPI_Request request;
  MPI_Send_init(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
  for (int i = 0; i < OR(1, 2); i++) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

static void refused_by_mpi(void) {
  int dimensions[] = {OR(0, -1)};
  MPI_Dims_create(4, 1, dimensions);
}

static void window_unit(void) {
  int* cells = NULL;
  MPI_Win win;
  MPI_Win_allocate(0, OR(1, 0), MPI_INFO_NULL, WORLD, &cells, &win);
  MPI_Win_free(&win);
}

static void put(int in_epoch, MPI_Aint place, MPI_Datatype type) {
  MPI_Win win = window();
  if (in_epoch) MPI_Win_fence(0, win);
  MPI_Put(out, 2, MPI_INT, other, place, 2, type, win);
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}

static void no_epoch(void) { put(!wrong, 0, MPI_INT); }
static void outside_window(void) { put(1, OR(2, 3), MPI_INT); }
static void put_type(void) { put(1, 0, OR(MPI_INT, MPI_FLOAT)); }

static void open_window(void) {
  MPI_Win win = window();
  if (!wrong) MPI_Win_free(&win);
}

static void open_request(void) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_SELF, &request);
  if (!wrong) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void shared_room(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  for (int i = 0; i < 2; i++) MPI_Irecv(in + i * OR(2, 1), 2, MPI_INT, other, 0, WORLD, &requests[i]);
  for (int i = 0; i < 2; i++) MPI_Send(out, 2, MPI_INT, other, 0, WORLD);
  MPI_Waitall(2, requests, statuses);
}

static void* meet(void* nothing) {
  MPI_Barrier(WORLD);
  return nothing;
}

/* It is legal at a higher thread level. */
static void second_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, meet, NULL);
  pthread_join(thread, NULL);
}

static void function(void) { ON_1(0, 1) ? MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, WORLD) : MPI_Barrier(WORLD); }
static void root(void) { MPI_Bcast(in, 1, MPI_INT, ON_1(0, 1), WORLD); }
static void operation(void) { MPI_Allreduce(out, in, 1, MPI_INT, ON_1(MPI_SUM, MPI_MAX), WORLD); }
static void signature(void) { MPI_Bcast(&any, ON_1(1, 2), ON_1(ints(2), MPI_FLOAT), 0, WORLD); }

static void left_out(void) {
  if (ON_1(1, 0)) MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
}

static void counts_by_rank(void) {
  const int counts[] = {2, 2};
  const int places[] = {0, 2};
  MPI_Gatherv(out, ON_1(2, 1), MPI_INT, in, counts, places, MPI_INT, 0, WORLD);
}

static void unwaited(void) {
  MPI_Request request;
  MPI_Iallreduce(out, in, 1, MPI_INT, ON_1(MPI_SUM, MPI_MAX), WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void window_kind(void) {
  MPI_Win win;
  if (ON_1(0, 1)) MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
  if (ON_1(1, 0)) win = window();
  MPI_Win_free(&win);
}

static void message_type(void) {
  if (rank == 0) MPI_Send(out, 2, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(&any, 1, OR(ints(4), MPI_DOUBLE), MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}

static void message_length(void) {
  MPI_Request request;
  if (rank == 0) MPI_Isend(out, 4, MPI_INT, 1, 0, WORLD, &request);
  if (rank == 1) MPI_Irecv(in, OR(4, 3), MPI_INT, 0, 0, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void unreceived(void) {
  if (rank == 0) MPI_Send(out, 1, MPI_INT, 1, 42, WORLD);
  if (rank == 1 && !wrong) MPI_Recv(in, 1, MPI_INT, 0, 42, WORLD, MPI_STATUS_IGNORE);
}

static void unfinalized(void) {
  MPI_Barrier(WORLD);
  if (wrong) exit(0);
}

int main(int argc, char** argv) {
  static const struct step kSteps[] = {{"refused", refused},
                                       {"oddities", oddities},
                                       {"freed-type", freed_type},
                                       {"freed-comm", freed_comm},
                                       {"overlap", overlap},
                                       {"own-blocks", own_blocks},
                                       {"no-topology", no_topology},
                                       {"started-twice", started_twice},
                                       {"refused-by-mpi", refused_by_mpi},
                                       {"window-unit", window_unit},
                                       {"no-epoch", no_epoch},
                                       {"outside-window", outside_window},
                                       {"put-type", put_type},
                                       {"open-window", open_window},
                                       {"open-request", open_request},
                                       {"shared-room", shared_room},
                                       {"second-thread", second_thread},
                                       {"function", function},
                                       {"root", root},
                                       {"operation", operation},
                                       {"signature", signature},
                                       {"left-out", left_out},
                                       {"counts-by-rank", counts_by_rank},
                                       {"unwaited", unwaited},
                                       {"window-kind", window_kind},
                                       {"message-type", message_type},
                                       {"message-length", message_length},
                                       {"unreceived", unreceived},
                                       {"unfinalized", unfinalized},
                                       {NULL, NULL}};
  const char* when = getenv("WRONG");
  wrong = when != NULL;
  if (wrong && strcmp(when, "early") == 0) MPI_Barrier(WORLD);
  run_steps(argc, argv, kSteps);
  if (wrong && strcmp(when, "late") == 0) MPI_Barrier(WORLD);
  return 0;
}
