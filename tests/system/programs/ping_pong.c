// ping_pong STEP...: runs of messages between two ranks, with pauses between them.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "finalize.h"

static int rank, other;
static char out[8], in[8];

static void ping_pong(int rounds) {
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    if (turn % 2 == rank) MPI_Send(out, 8, MPI_BYTE, other, 1, MPI_COMM_WORLD);
    if (turn % 2 != rank) MPI_Recv(in, 8, MPI_BYTE, other, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void die(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  raise(SIGKILL);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  other = 1 - rank;
  for (char** step = argv + 1; *step != NULL; ++step) {
    if (strcmp(*step, "few") == 0) ping_pong(10);
    if (strcmp(*step, "many") == 0) ping_pong(12000);
    if (strcmp(*step, "pause") == 0 || strcmp(*step, "resume") == 0) MPI_Pcontrol(strcmp(*step, "resume") == 0);
    if (strcmp(*step, "rest") == 0) usleep(500000);
    if (strcmp(*step, "die") == 0) die();
  }
  printf("@done %d/2\n", rank);
  finalize_when_settled();
  return 0;
}
