/* Correct programs in which one thread is given a request handle that another thread's MPI_Wait has only just freed.
 * A step prints "@reused" if the MPI has really used the handle twice. Link it with after_wait.c. */
#include <pthread.h>

#include "steps.h"

void after_next_wait(void (*action)(void));

static MPI_Request earlier;
static MPI_Request later;
static MPI_Comm copy;
static int integer;
static double pair[2];

static void in_new_thread(void* (*action)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, action, NULL);
  pthread_join(thread, NULL);
}

static void* (*meanwhile)(void*);

static void run_meanwhile(void) { in_new_thread(meanwhile); }

static void wait_overlapping(MPI_Request request, void* (*action)(void*)) {
  earlier = request;
  meanwhile = action;
  after_next_wait(run_meanwhile);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void tell_of_reuse(void) {
  if (later == earlier) puts("@reused");
}

static int on_query(void* state, MPI_Status* status) {
  (void)state;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int on_free(void* state) {
  (void)state;
  return MPI_SUCCESS;
}

static int on_cancel(void* state, int is_complete) {
  (void)state, (void)is_complete;
  return MPI_SUCCESS;
}

static MPI_Request completed_generalized_request(void) {
  MPI_Request request;
  MPI_Grequest_start(on_query, on_free, on_cancel, NULL, &request);
  MPI_Grequest_complete(request);
  return request;
}

static MPI_Request received_integer(void) {
  MPI_Request request;
  MPI_Irecv(&integer, 1, MPI_INT, other, 1, WORLD, &request);
  MPI_Barrier(WORLD);
  MPI_Send(&rank, 1, MPI_INT, other, 1, WORLD);
  return request;
}

static void* make_persistent_receive(void* nothing) {
  MPI_Recv_init(&integer, 1, MPI_INT, other, 0, WORLD, &later);
  tell_of_reuse();
  return nothing;
}

static void persistent_after_generalized(void) {
  wait_overlapping(completed_generalized_request(), make_persistent_receive);
  MPI_Start(&later);
  MPI_Send(&rank, 1, MPI_INT, other, 0, WORLD);
  MPI_Wait(&later, MPI_STATUS_IGNORE);
  MPI_Request_free(&later);
}

static void* wait_for_later(void* nothing) {
  MPI_Wait(&later, MPI_STATUS_IGNORE);
  return nothing;
}

static void* use_generalized_request(void* nothing) {
  later = completed_generalized_request();
  tell_of_reuse();
  return wait_for_later(nothing);
}

static void generalized_after_receive(void) { wait_overlapping(received_integer(), use_generalized_request); }

static void* hand_over_receive(void* nothing) {
  const double sent[2] = {0};
  MPI_Irecv(pair, 2, MPI_DOUBLE, other, 2, copy, &later);
  tell_of_reuse();
  MPI_Send(sent, 2, MPI_DOUBLE, other, 2, copy);
  in_new_thread(wait_for_later);
  return nothing;
}

static void receive_after_receive(void) {
  MPI_Comm_dup(WORLD, &copy);
  wait_overlapping(received_integer(), hand_over_receive);
  MPI_Comm_free(&copy);
}

int main(int argc, char** argv) {
  static const struct step steps[] = {{"persistent-after-generalized", persistent_after_generalized},
                                      {"generalized-after-receive", generalized_after_receive},
                                      {"receive-after-receive", receive_after_receive},
                                      {NULL, NULL}};
  return run_steps(argc, argv, steps);
}
