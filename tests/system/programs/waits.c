/* Ways to wait. */
#include <pthread.h>
#include <unistd.h>

#include "steps.h"

static char large[1 << 20];

/* Ranks 0 and 1 wait for each other, and the rest for them. */
static void cycle(void) {
  MPI_Request requests[2];
  int index = 0;
  if (rank == 0) MPI_Send(large, sizeof large, MPI_CHAR, 1, 7, WORLD);
  if (rank == 1) {
    MPI_Irecv(large, 1, MPI_CHAR, 0, 8, WORLD, &requests[0]);
    MPI_Irecv(large + 1, 1, MPI_CHAR, 0, 9, WORLD, &requests[1]);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(WORLD);
}

static void* receive(void* nothing) {
  MPI_Recv(large, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
  return nothing;
}

static void* send_late(void* nothing) {
  sleep(2);
  MPI_Send(large + 1, 1, MPI_CHAR, other, 0, WORLD);
  return nothing;
}

/* It looks like a cycle, but a thread that has made no call yet will end it. */
static void rescued(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, send_late, NULL);
  receive(NULL);
  pthread_join(thread, NULL);
}

static void joined(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, receive, NULL);
  pthread_join(thread, NULL);
}

static void polling(void) {
  MPI_Request request;
  if (rank == 1) sleep(3);
  MPI_Ibarrier(WORLD, &request);
  for (int done = 0; !done; MPI_Comm_size(WORLD, &size)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

/* It is inside MPI nearly all the time, and waits for nobody. */
static void packing(void) {
  const int half = sizeof large / 2;
  for (const double start = MPI_Wtime(); MPI_Wtime() - start < 1.6;) {
    int position = 0;
    MPI_Pack(large, half, MPI_CHAR, large + half, half, &position, WORLD);
  }
}

static void mismatch(void) {
  if (rank == 0) MPI_Bcast(large, 1, MPI_CHAR, 1, WORLD);
  if (rank == 1) MPI_Reduce(large, large + 8, 1, MPI_INT, MPI_SUM, 1, WORLD);
}

static void lone_window(void) {
  MPI_Win win;
  if (rank == 0) MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
}

static void exchange(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  static char out[4 << 20];
  static char in[4 << 20];
  MPI_Irecv(in, sizeof in, MPI_CHAR, other, 0, WORLD, &requests[0]);
  MPI_Isend(out, sizeof out, MPI_CHAR, other, 0, WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
}

static void held_by_test(void) {
  while (rank == 1 && access("go-on", F_OK) != 0) usleep(10000);
  MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
  static const struct step kSteps[] = {{"cycle", cycle},
                                       {"rescued", rescued},
                                       {"joined", joined},
                                       {"polling", polling},
                                       {"packing", packing},
                                       {"mismatch", mismatch},
                                       {"lone-window", lone_window},
                                       {"exchange", exchange},
                                       {"held", held_by_test},
                                       {NULL, NULL}};
  return run_steps(argc, argv, kSteps);
}
