/* Faults that a run of two ranks survives. With WRONG set, each step makes its mistake; without, it does the same work
 * correctly. */
#include <unistd.h>

#include "steps.h"

static int wrong;
static double table[4][4];

static void both_send_first(void) {
  int in = 0;
  if (wrong || rank == 0) MPI_Send(&rank, 1, MPI_INT, other, 0, WORLD);
  MPI_Recv(&in, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
  if (!wrong && rank == 1) MPI_Send(&rank, 1, MPI_INT, other, 0, WORLD);
}

static void wait_before_receive(void) {
  int in = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(&rank, 1, MPI_INT, other, 0, WORLD, &request);
  if (wrong) MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Recv(&in, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
  if (!wrong) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The root of the right version is only late. */
static void broadcast_before_send(void) {
  int value = 0;
  for (int round = 0; round < 2; round++) {
    if (rank == 1 && wrong) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1 && !wrong) usleep(600000);
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    if (rank == 0 && wrong) MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
  }
}

/* Two sends that complete at once may have the same handle. */
static void changed_send_buffer(void) {
  int values[2] = {1, 1};
  int in[2] = {0};
  MPI_Request requests[4];
  for (int i = 0; i < 2; i++) MPI_Irecv(&in[i], 1, MPI_INT, other, 0, WORLD, &requests[2 + i]);
  for (int i = 0; i < 2; i++) MPI_Isend(&values[i], 1, MPI_INT, other, 0, WORLD, &requests[i]);
  if (wrong) values[0] = 2;
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  values[0] = 3;
  MPI_Waitall(3, requests + 1, MPI_STATUSES_IGNORE);
}

/* A buffer is the program's again once MPI_Request_get_status has said that its operation is complete. */
static void reuse_after_status(void) {
  int value = 1;
  int in = 0;
  MPI_Request requests[2];
  MPI_Irecv(&in, 1, MPI_INT, other, 0, WORLD, &requests[0]);
  MPI_Issend(&value, 1, MPI_INT, other, 0, WORLD, &requests[1]);
  for (int done = 0; !done;) MPI_Request_get_status(requests[1], &done, MPI_STATUS_IGNORE);
  value = 2;
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

static void send_during_idup(void) {
  int value = 0;
  MPI_Comm copy;
  MPI_Request request;
  if (other == 1) MPI_Recv(&value, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Comm_idup(WORLD, &copy, &request);
  if (other == 0) MPI_Ssend(&value, 1, MPI_INT, other, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&copy);
}

static void dup_during_idups(void) {
  enum { kPending = 5 };
  MPI_Comm copies[kPending + 1];
  MPI_Request requests[kPending];
  for (int i = 0; i < kPending; i++) MPI_Comm_idup(WORLD, &copies[i], &requests[i]);
  MPI_Comm_dup(WORLD, &copies[kPending]);
  MPI_Barrier(copies[kPending]);
  for (int i = 0; i < kPending; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  for (int i = 0; i <= kPending; i++) MPI_Comm_free(&copies[i]);
}

static void send_from_pending_receive(void) {
  int cells[2] = {0};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&cells[0], 1, MPI_INT, other, 0, WORLD, &request);
  MPI_Send(&cells[wrong ? 0 : 1], 1, MPI_INT, other, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Each rank puts `times` ints into rank 0's window. */
static void put_between_fences(int place, int times, int first_assertion, int last_assertion) {
  int* cells = NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(2 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, WORLD, (void*)&cells, &window);
  MPI_Win_fence(first_assertion, window);
  for (int i = 0; i < times; i++) MPI_Put(&rank, 1, MPI_INT, 0, place, 1, MPI_INT, window);
  MPI_Win_fence(last_assertion, window);
  MPI_Win_fence(0, window);
  MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

static void puts_of_two_ranks(void) { put_between_fences(wrong ? 0 : rank, 1, 0, 0); }
static void puts_of_one_rank(void) { put_between_fences(rank, wrong ? 2 : 1, 0, 0); }
static void no_put(void) { put_between_fences(rank, rank, wrong || rank == 1 ? MPI_MODE_NOPUT : 0, 0); }
static void no_precede(void) { put_between_fences(rank, wrong, 0, MPI_MODE_NOPRECEDE); }

static void sum_of(void* values, int count, MPI_Datatype type) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, type, MPI_SUM, MPI_COMM_SELF);
}

static void short_buffer(void) {
  int cells[10] = {0};
  sum_of(cells + 4, wrong ? 7 : 6, MPI_INT);
}

static void short_global(void) { sum_of(table[1], wrong ? 13 : 12, MPI_DOUBLE); }

static void wrong_type(void) {
  float value = 1;
  sum_of(&value, 1, wrong ? MPI_INT : MPI_FLOAT);
}

static void variables_in_doubt(void) {
  struct {
    double x, y;
  } point = {0};
  union {
    int whole;
    float real;
  } either = {0};
  _Alignas(8) char bytes[16] = {0};
  double parts[2] = {0};
  long long wide = 0;
  sum_of(&point.x, 2, MPI_DOUBLE);
  sum_of(&either.whole, 1, MPI_FLOAT);
  sum_of(bytes, 2, MPI_DOUBLE);
  sum_of(parts, 1, MPI_C_DOUBLE_COMPLEX);
  sum_of(&wide, 1, MPI_INT64_T);
}

static void many_types(void) {
  for (int i = 0; i < 200; i++) {
    MPI_Datatype row = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(4, MPI_INT, &row);
    if (!wrong) MPI_Type_free(&row);
  }
}

static void one_group(void) {
  MPI_Group groups[2];
  for (int i = 0; i < 2; i++) MPI_Comm_group(WORLD, &groups[i]);
  for (int i = wrong; i < 2; i++) MPI_Group_free(&groups[i]);
}

static void shift(void) {
  MPI_Comm grid = MPI_COMM_NULL;
  int from = 0;
  int to = 0;
  MPI_Cart_create(WORLD, 1, &size, &from, 0, &grid);
  MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
  MPI_Cart_shift(grid, wrong, 1, &from, &to);
  MPI_Comm_free(&grid);
}

static void unreceived(void) {
  if (rank == 0 && wrong) MPI_Send(&rank, 1, MPI_INT, 1, 5, WORLD);
  MPI_Barrier(WORLD);
}

static void mismatched_message(void) {
  float real = 0;
  if (rank == 0) MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(&real, 1, MPI_FLOAT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  wrong = getenv("WRONG") != NULL;
  const struct step steps[] = {{"both-send-first", both_send_first},
                               {"wait-before-receive", wait_before_receive},
                               {"broadcast-before-send", broadcast_before_send},
                               {"changed-send-buffer", changed_send_buffer},
                               {"reuse-after-status", reuse_after_status},
                               {"send-during-idup", send_during_idup},
                               {"dup-during-idups", dup_during_idups},
                               {"send-from-pending-receive", send_from_pending_receive},
                               {"puts-of-two-ranks", puts_of_two_ranks},
                               {"puts-of-one-rank", puts_of_one_rank},
                               {"no-put", no_put},
                               {"no-precede", no_precede},
                               {"short-buffer", short_buffer},
                               {"short-global", short_global},
                               {"wrong-type", wrong_type},
                               {"variables-in-doubt", variables_in_doubt},
                               {"many-types", many_types},
                               {"one-group", one_group},
                               {"shift", shift},
                               {"unreceived", unreceived},
                               {"mismatched-message", mismatched_message},
                               {NULL, NULL}};
  return run_steps(argc, argv, steps);
}
