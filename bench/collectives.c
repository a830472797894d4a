/* collectives FUNCTION BYTES CALLS [BATCHES]: prints the seconds that so many calls take, from the first on.
   With BATCHES, that many batches of them alternate with batches of the MPI's own function, whose seconds follow. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* mpitune does not see a PMPI_ function that is looked up at run time. */
#define FIND(name, is_own) ((__typeof__(&MPI_##name))dlsym(RTLD_DEFAULT, (is_own) ? "PMPI_" #name : "MPI_" #name))

static int count;
static int64_t* out;
static int64_t* in;

static double time_calls(const char* function, long calls, int is_own) {
  __typeof__(&MPI_Allreduce) allreduce = strcmp(function, "Allreduce") == 0 ? FIND(Allreduce, is_own) : NULL;
  __typeof__(&MPI_Allgather) allgather = strcmp(function, "Allgather") == 0 ? FIND(Allgather, is_own) : NULL;
  __typeof__(&MPI_Bcast) bcast = strcmp(function, "Bcast") == 0 ? FIND(Bcast, is_own) : NULL;
  __typeof__(&MPI_Barrier) barrier = FIND(Barrier, 1);
  barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long call = 0; call < calls; call++) {
    if (allreduce) allreduce(out, in, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (allgather) allgather(out, count, MPI_INT64_T, in, count, MPI_INT64_T, MPI_COMM_WORLD);
    if (bcast) bcast(out, count, MPI_INT64_T, 0, MPI_COMM_WORLD);
  }
  barrier(MPI_COMM_WORLD);
  return MPI_Wtime() - start;
}

int main(int argc, char** argv) {
  int size = 0;
  double seconds[2] = {0, 0};
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  count = (int)(strtol(argv[2], NULL, 10) / 8);
  const long calls = strtol(argv[3], NULL, 10);
  const long batches = argc > 4 ? strtol(argv[4], NULL, 10) : 0;
  out = calloc(count, sizeof *out);
  in = calloc((size_t)count * size, sizeof *in);
  batches == 0 ? (seconds[0] = time_calls(argv[1], calls, 0)) : time_calls(argv[1], 2, 1);
  for (long batch = 0; batch < 2 * batches; batch++)
    seconds[batch % 2] += time_calls(argv[1], calls / batches, (int)(batch % 2));
  printf("figures: %f %f\n", seconds[0], seconds[1]);
  fflush(stdout);
  usleep(300000); /* MPICH over TCP may hang in MPI_Finalize unless its traffic has settled */
  MPI_Finalize();
  return 0;
}
