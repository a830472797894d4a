/* With count_yields.c preloaded, rank 0 tells how often it gives up its core in each way of using MPI. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "steps.h"

enum { kRounds = 300, kStop = 7 };

static long yields(void) { return ((long (*)(void))dlsym(RTLD_DEFAULT, "yields_so_far"))(); }

static void compute(double seconds) {
  for (const double start = MPI_Wtime(); MPI_Wtime() - start < seconds;) continue;
}

/* Rank 1 waits for the end meanwhile. */
static void count_yields_of(const char* name, void (*round)(MPI_Request*)) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    MPI_Irecv(NULL, 0, MPI_INT, 1, kStop, WORLD, &request);
    const long before = yields();
    for (int done = 0; done < kRounds; done++) round(&request);
    printf("%s=%ld\n", name, yields() - before);
    MPI_Send(NULL, 0, MPI_INT, 1, kStop, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(NULL, 0, MPI_INT, 0, kStop, WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 0, kStop, WORLD);
  }
}

static void poll_and_compute(MPI_Request* request) {
  int found = 0;
  MPI_Test(request, &found, MPI_STATUS_IGNORE);
  compute(20e-6);
  MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
  compute(20e-6);
}

static void poll_unseen_and_compute(MPI_Request* request) {
  int found = 0;
  PMPI_Test(request, &found, MPI_STATUS_IGNORE);
  compute(20e-6);
}

static void only_poll(MPI_Request* request) {
  for (int poll = 0, found = 0; poll < 300; poll++) MPI_Test(request, &found, MPI_STATUS_IGNORE);
}

static void polls(void) {
  count_yields_of("computing", poll_and_compute);
  count_yields_of("unseen", poll_unseen_and_compute);
  count_yields_of("waiting", only_poll);
}

int main(int argc, char** argv) { return run_steps(argc, argv, (struct step[]){{"polls", polls}, {0}}); }
