/* Two ranks with known traffic. test_api.py has the figures. */
#include <pthread.h>

#include "steps.h"

static char out[4096];
static char in[4096];

/* Each rank sends 100 + 2 * 200 + 3 * 300 + 400 + 500 + 600 bytes in 9 messages, and cancels a receive. */
static void messages(void) {
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Message message;
  int flag = 0;
  int index = 0;
  MPI_Sendrecv(out, 100, MPI_CHAR, other, 1, in, 4096, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; i++) {
    MPI_Irecv(in + 1024 * i, 1024, MPI_CHAR, MPI_ANY_SOURCE, 2, WORLD, &requests[i]);
    MPI_Isend(out, 200, MPI_CHAR, other, 2, WORLD, &requests[2 + i]);
  }
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
  while (!flag) MPI_Testall(4, requests, &flag, statuses);
  MPI_Recv_init(in, 300, MPI_CHAR, other, 3, WORLD, &requests[0]);
  MPI_Send_init(out, 300, MPI_CHAR, other, 3, WORLD, &requests[1]);
  for (int i = 0; i < 3; i++) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  MPI_Issend(out, 400, MPI_CHAR, other, 4, WORLD, &requests[0]);
  MPI_Mprobe(other, 4, WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in, 4096, MPI_CHAR, &message, MPI_STATUS_IGNORE);
  MPI_Isend(out, 500, MPI_CHAR, other, 5, WORLD, &requests[1]);
  for (flag = 0; !flag;) MPI_Improbe(MPI_ANY_SOURCE, 5, WORLD, &flag, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(in, 4096, MPI_CHAR, &message, &requests[2]);
  MPI_Irecv(in, 0, MPI_CHAR, other, 99, WORLD, &requests[3]);
  MPI_Cancel(&requests[3]);
  for (int count = 0, which[4]; count != MPI_UNDEFINED;) MPI_Waitsome(4, requests, &count, which, statuses);
  MPI_Send(out, 1, MPI_CHAR, MPI_PROC_NULL, 0, WORLD);
  MPI_Recv(in, 1, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
#if MPI_VERSION >= 4
  MPI_Sendrecv_replace_c(in, 600, MPI_CHAR, other, 6, other, 6, WORLD, MPI_STATUS_IGNORE);
#else
  MPI_Sendrecv_replace(in, 600, MPI_CHAR, other, 6, other, 6, WORLD, MPI_STATUS_IGNORE);
#endif
}

/* One message of 8 bytes from each rank goes between the groups. */
static void communicators(void) {
  const int periodic = 1;
  MPI_Comm alone, between, merged, ring, copy;
  MPI_Request request;
  MPI_Comm_split(WORLD, rank, 0, &alone);
  MPI_Intercomm_create(alone, 0, WORLD, other, 7, &between);
  MPI_Sendrecv_replace(in, 8, MPI_CHAR, 0, 7, 0, 7, between, MPI_STATUS_IGNORE);
  MPI_Bcast(in, 16, MPI_CHAR, rank == 0 ? MPI_ROOT : 0, between);
  MPI_Intercomm_merge(between, other, &merged);
  MPI_Comm_set_name(merged, "reversed");
  MPI_Ibcast(in, 32, MPI_CHAR, 0, merged, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_idup(WORLD, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Cart_create(copy, 1, &size, &periodic, 0, &ring);
  MPI_Neighbor_alltoall(out, 64, MPI_CHAR, in, 64, MPI_CHAR, ring);
  MPI_Comm* const all[] = {&ring, &copy, &merged, &between, &alone};
  for (int i = 0; i < 5; i++) MPI_Comm_free(all[i]);
}

static void one_sided(void) {
  int* cells = NULL;
  int values[4] = {0};
  MPI_Group world, peer;
  MPI_Request request;
  MPI_Win win;
  MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
  MPI_Win_fence(0, win);
  MPI_Put(values, 3, MPI_INT, other, 0, 3, MPI_INT, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, other, 0, win);
  MPI_Rget(values, 2, MPI_INT, other, 0, 2, MPI_INT, win, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Fetch_and_op(&values[2], &values[3], MPI_INT, other, 4, MPI_SUM, win);
  MPI_Win_unlock(other, win);
  MPI_Barrier(WORLD);
  MPI_Comm_group(WORLD, &world);
  MPI_Group_incl(world, 1, &other, &peer);
  MPI_Win_post(peer, 0, win);
  MPI_Win_start(peer, 0, win);
  MPI_Accumulate(values, 4, MPI_INT, other, 12, 4, MPI_INT, MPI_SUM, win);
  MPI_Win_complete(win);
  MPI_Win_wait(win);
  MPI_Win_free(&win);
}

static void file(void) {
  MPI_File handle;
  MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &handle);
  MPI_File_write_at_all(handle, rank, out, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&handle);
}

static int scan_on_delete(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)value, (void)state;
  return MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, WORLD);
}

/* As libraries clean up, from inside MPI_Finalize. */
static void callback(void) {
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, scan_on_delete, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void paused(void) {
  for (int level = 0; level < 2; level++) {
    MPI_Pcontrol(level);
    MPI_Exscan(out, in, 1, MPI_INT, MPI_SUM, WORLD);
  }
}

static void polls(void) {
  for (int i = 0, flag = 0; i < 10000; i++) MPI_Iprobe(other, 98, WORLD, &flag, MPI_STATUS_IGNORE);
}

static void* complete(void* requests) {
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);
  return NULL;
}

/* Another thread completes the requests. */
static void handed_over(void) {
  MPI_Request requests[2];
  pthread_t thread;
  MPI_Irecv(in, 50, MPI_CHAR, other, 8, WORLD, &requests[0]);
  MPI_Isend(out, 50, MPI_CHAR, other, 8, WORLD, &requests[1]);
  pthread_create(&thread, NULL, complete, requests);
  pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  static const struct step kSteps[] = {
      {"messages", messages}, {"communicators", communicators}, {"one-sided", one_sided},
      {"file", file},         {"callback", callback},           {"paused", paused},
      {"polls", polls},       {"handed-over", handed_over},     {NULL, NULL}};
  return run_steps(argc, argv, kSteps);
}
