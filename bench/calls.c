/* Prints what a tool adds to a call, from alternating batches of MPI_ and PMPI_ calls:
   calls [calls | threads | objects | whole]. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_DEFAULT */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kPairs = 15, kThreads = 4 };

/* clang-format off */
#define FUNCTIONS(X) \
  X(Allreduce) X(Barrier) X(Iprobe) X(Send) X(Recv) X(Isend) X(Irecv) X(Waitall) X(Send_init) X(Recv_init) \
  X(Startall) X(Request_free) X(Put) X(Win_flush) X(Comm_dup) X(Comm_free) X(Type_vector) X(Type_commit) X(Type_free)
/* clang-format on */

/* The PMPI_ functions are looked up by name, since mpitune redirects a program's own references to them. */
static struct functions {
#define MEMBER(name) __typeof__(MPI_##name)* name; /* NOLINT(bugprone-macro-parentheses): it declares a name */
  FUNCTIONS(MEMBER)
} bare, wrapped;

static int rank;
static MPI_Win window;
/* As a constant, it draws a false warning from GCC with MPICH's header. */
static MPI_Status* volatile no_statuses = MPI_STATUSES_IGNORE;

static void find_functions(void) {
#define FIND(name)           \
  wrapped.name = MPI_##name; \
  *(void**)&bare.name = dlsym(RTLD_DEFAULT, "PMPI_" #name);
  FUNCTIONS(FIND)
}

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

typedef void Batch(const struct functions* mpi, int calls, MPI_Comm comm);

static void reduce(const struct functions* mpi, int calls, MPI_Comm comm) {
  double out = 1;
  double in = 0;
  for (int i = 0; i < calls; i++) mpi->Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, comm);
}

static void probe(const struct functions* mpi, int calls, MPI_Comm comm) {
  int flag = 0;
  for (int i = 0; i < calls; i++) mpi->Iprobe(1 - rank, 9, comm, &flag, MPI_STATUS_IGNORE);
}

static void ping_pong(const struct functions* mpi, int calls, MPI_Comm comm) {
  double value = 0;
  for (int i = 0; i < calls; i++) {
    if (i % 2 == rank) mpi->Send(&value, 1, MPI_DOUBLE, 1 - rank, 0, comm);
    if (i % 2 != rank) mpi->Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  }
}

/* Messages go to the rank itself, so that no wait hides the cost. */
static void use_requests(const struct functions* mpi, int calls, MPI_Comm comm) {
  double out = 1;
  double in = 0;
  MPI_Request requests[2];
  for (int i = 0; i < calls; i += 3) {
    mpi->Irecv(&in, 1, MPI_DOUBLE, 0, 0, comm, &requests[0]);
    mpi->Isend(&out, 1, MPI_DOUBLE, 0, 0, comm, &requests[1]);
    mpi->Waitall(2, requests, no_statuses);
  }
}

static void use_persistent_requests(const struct functions* mpi, int calls, MPI_Comm comm) {
  double out = 1;
  double in = 0;
  MPI_Request requests[2];
  mpi->Recv_init(&in, 1, MPI_DOUBLE, 0, 0, comm, &requests[0]);
  mpi->Send_init(&out, 1, MPI_DOUBLE, 0, 0, comm, &requests[1]);
  for (int i = 0; i < calls; i += 2) {
    mpi->Startall(2, requests);
    mpi->Waitall(2, requests, no_statuses);
  }
  for (int i = 0; i < 2; i++) mpi->Request_free(&requests[i]);
}

static void put(const struct functions* mpi, int calls, MPI_Comm comm) {
  const double out = 1;
  (void)comm;
  for (int i = 0; i < calls; i += 2) {
    mpi->Put(&out, 1, MPI_DOUBLE, 1 - rank, 0, 1, MPI_DOUBLE, window);
    mpi->Win_flush(1 - rank, window);
  }
}

static void make_communicators(const struct functions* mpi, int count, MPI_Comm comm) {
  for (int i = 0; i < count; i++) {
    MPI_Comm copy;
    mpi->Comm_dup(comm, &copy);
    mpi->Comm_free(&copy);
  }
}

static void make_types(const struct functions* mpi, int count, MPI_Comm comm) {
  (void)comm;
  for (int i = 0; i < count; i++) {
    MPI_Datatype type;
    mpi->Type_vector(4, 2, 3, MPI_DOUBLE, &type);
    mpi->Type_commit(&type);
    mpi->Type_free(&type);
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
  double whole; /* the time of a wrapped call */
};

/* A batch is long enough to include what a tool's background work costs the ranks. */
static struct figures measure(Batch* batch, int calls, MPI_Comm comm, clockid_t clock) {
  double added[kPairs];
  double ratios[kPairs];
  double whole[kPairs];
  for (int pair = -1; pair < kPairs; pair++) {
    double ns[2];
    for (int is_wrapped = 0; is_wrapped < 2; is_wrapped++) {
      if (clock == CLOCK_MONOTONIC) bare.Barrier(MPI_COMM_WORLD);
      const double start = now(clock);
      batch(is_wrapped ? &wrapped : &bare, calls, comm);
      ns[is_wrapped] = (now(clock) - start) / calls;
    }
    const int place = pair < 0 ? 0 : pair;
    added[place] = ns[1] - ns[0];
    ratios[place] = ns[1] / ns[0];
    whole[place] = ns[1];
  }
  return (struct figures){median(added), median(ratios), median(whole)};
}

struct share {
  Batch* batch;
  MPI_Comm comm;
  double added;
};

/* By the thread's own CPU time, since there may be fewer cores than threads. */
static void* measure_in_thread(void* data) {
  struct share* share = data;
  share->added = measure(share->batch, 120000, share->comm, CLOCK_THREAD_CPUTIME_ID).added;
  return NULL;
}

static double added_with_threads(Batch* batch, int count) {
  struct share shares[kThreads];
  pthread_t threads[kThreads];
  double sum = 0;
  for (int i = 0; i < count; i++) {
    shares[i].batch = batch;
    MPI_Comm_dup(MPI_COMM_SELF, &shares[i].comm);
  }
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, measure_in_thread, &shares[i]);
  for (int i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    sum += shares[i].added;
  }
  return sum / count;
}

static void measure_threads(void) {
  Batch* const batches[] = {reduce, use_requests};
  printf("figures:");
  for (int i = 0; i < 4; i++) printf(" %f", added_with_threads(batches[i / 2], i % 2 ? kThreads : 1));
  printf("\n");
}

static void measure_calls(void) {
  double* cell = NULL;
  double figures[7];
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  figures[0] = measure(reduce, 120000, MPI_COMM_SELF, CLOCK_MONOTONIC).added;
  figures[1] = measure(probe, 120000, MPI_COMM_WORLD, CLOCK_MONOTONIC).added;
  figures[2] = measure(use_requests, 120000, MPI_COMM_SELF, CLOCK_MONOTONIC).added;
  MPI_Win_lock_all(0, window);
  figures[3] = measure(put, 120000, MPI_COMM_WORLD, CLOCK_MONOTONIC).added;
  MPI_Win_unlock_all(window);
  figures[4] = measure(use_persistent_requests, 120000, MPI_COMM_SELF, CLOCK_MONOTONIC).added;
  figures[5] = measure(ping_pong, 30000, MPI_COMM_WORLD, CLOCK_MONOTONIC).added;
  figures[6] = measure(reduce, 20000, MPI_COMM_WORLD, CLOCK_MONOTONIC).ratio;
  MPI_Win_free(&window);
  if (rank != 0) return;
  printf("figures:");
  for (int i = 0; i < 7; i++) printf(" %f", figures[i]);
  printf("\n");
}

static void measure_objects(void) {
  const double communicators = measure(make_communicators, 5000, MPI_COMM_WORLD, CLOCK_MONOTONIC).ratio;
  const double types = measure(make_types, 20000, MPI_COMM_WORLD, CLOCK_MONOTONIC).ratio;
  if (rank == 0) printf("figures: %f %f\n", communicators, types);
}

int main(int argc, char** argv) {
  const char* const part = argc > 1 ? argv[1] : "calls";
  int provided = 0;
  MPI_Init_thread(&argc, &argv, strcmp(part, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  find_functions();
  if (strcmp(part, "calls") == 0) measure_calls();
  if (strcmp(part, "threads") == 0) measure_threads();
  if (strcmp(part, "objects") == 0) measure_objects();
  if (strcmp(part, "whole") == 0)
    printf("figures: %f\n", measure(reduce, 200000, MPI_COMM_SELF, CLOCK_MONOTONIC).whole);
  return MPI_Finalize();
}
