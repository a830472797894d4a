/* Prints what a tool adds to a call, in ns, from alternating batches of MPI_ and PMPI_ calls on two ranks. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kPairs = 15, kThreads = 4 };
static int rank;

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void reduce(int wrapped, int calls, MPI_Comm comm) {
  double out = 1;
  double in = 0;
  for (int i = 0; i < calls; i++) (wrapped ? MPI_Allreduce : PMPI_Allreduce)(&out, &in, 1, MPI_DOUBLE, MPI_SUM, comm);
}

static void probe(int wrapped, int calls, MPI_Comm comm) {
  int flag = 0;
  for (int i = 0; i < calls; i++) (wrapped ? MPI_Iprobe : PMPI_Iprobe)(1 - rank, 9, comm, &flag, MPI_STATUS_IGNORE);
}

static void ping_pong(int wrapped, int calls, MPI_Comm comm) {
  double value = 0;
  for (int i = 0; i < calls; i++) {
    if (i % 2 == rank) (wrapped ? MPI_Send : PMPI_Send)(&value, 1, MPI_DOUBLE, 1 - rank, 0, comm);
    if (i % 2 != rank) (wrapped ? MPI_Recv : PMPI_Recv)(&value, 1, MPI_DOUBLE, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  }
}

static int compare(const void* one, const void* other) {
  return (*(const double*)one > *(const double*)other) - (*(const double*)one < *(const double*)other);
}

static double median(double* values) {
  qsort(values, kPairs, sizeof *values, compare);
  return values[kPairs / 2];
}

struct figures {
  double added;
  double ratio;
};

/* A batch is long enough to include what a tool's background work costs the ranks. */
static struct figures measure(void (*batch)(int, int, MPI_Comm), int calls, MPI_Comm comm, clockid_t clock) {
  double added[kPairs];
  double ratios[kPairs];
  for (int pair = -1; pair < kPairs; pair++) {
    double ns[2];
    for (int wrapped = 0; wrapped < 2; wrapped++) {
      if (clock == CLOCK_MONOTONIC) PMPI_Barrier(MPI_COMM_WORLD);
      const double start = now(clock);
      batch(wrapped, calls, comm);
      ns[wrapped] = (now(clock) - start) / calls;
    }
    added[pair < 0 ? 0 : pair] = ns[1] - ns[0];
    ratios[pair < 0 ? 0 : pair] = ns[1] / ns[0];
  }
  return (struct figures){median(added), median(ratios)};
}

struct share {
  MPI_Comm comm;
  double added;
};

/* By the thread's own CPU time, since there may be fewer cores than threads. */
static void* measure_in_thread(void* data) {
  struct share* share = data;
  share->added = measure(reduce, 200000, share->comm, CLOCK_THREAD_CPUTIME_ID).added;
  return NULL;
}

static double added_with_threads(int count) {
  struct share shares[kThreads];
  pthread_t threads[kThreads];
  double sum = 0;
  for (int i = 0; i < count; i++) MPI_Comm_dup(MPI_COMM_SELF, &shares[i].comm);
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, measure_in_thread, &shares[i]);
  for (int i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    sum += shares[i].added;
  }
  return sum / count;
}

/* With an argument it measures threads instead, on one rank. */
int main(int argc, char** argv) {
  int provided = 0;
  if (argc > 1) {
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    const double alone = added_with_threads(1);
    printf("figures: %f %f\n", alone, added_with_threads(kThreads));
    return MPI_Finalize();
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double on_self = measure(reduce, 200000, MPI_COMM_SELF, CLOCK_MONOTONIC).added;
  const double polled = measure(probe, 200000, MPI_COMM_WORLD, CLOCK_MONOTONIC).added;
  const double one_way = measure(ping_pong, 60000, MPI_COMM_WORLD, CLOCK_MONOTONIC).added;
  const double on_world = measure(reduce, 40000, MPI_COMM_WORLD, CLOCK_MONOTONIC).ratio;
  if (rank == 0) printf("figures: %f %f %f %f\n", on_self, polled, one_way, on_world);
  return MPI_Finalize();
}
