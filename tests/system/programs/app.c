/* A plain MPI program. Each argument names a step, and every finished step prints "@step rank/size". */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "finalize.h"

enum { kMostRanks = 16 };
static int rank;
static int size;
static char* program;
static volatile sig_atomic_t children_ended;

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "app: wrong result: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 9);
}

static void sum_on(MPI_Comm comm) {
  int one = 1;
  int total = 0;
  MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, comm);
  require(total == size, "sum");
}

static void sum(void) { sum_on(MPI_COMM_WORLD); }

static void many(void) {
  for (int i = 0; i < 40000; i++) sum();
}

/* Large enough for the rendezvous, striping and single-copy paths. */
static void exchange(void) {
  enum { kBytes = 4 << 20 };
  static char out[kBytes];
  static char in[kBytes];
  const int previous = (rank + size - 1) % size;
  for (int i = 0; i < kBytes; i++) out[i] = (char)(rank + 1);
  for (int round = 0; round < 4; round++) {
    MPI_Sendrecv(out, kBytes, MPI_BYTE, (rank + 1) % size, 0, in, kBytes, MPI_BYTE, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  for (int i = 0; i < kBytes; i++) require(in[i] == previous + 1, "exchange");
}

static void window_of(MPI_Aint bytes) {
  static int cells[1024];
  int value = rank + 1;
  int found = 0;
  MPI_Aint* told_bytes = NULL;
  void* told_base = NULL;
  MPI_Win win;
  MPI_Win_create(cells, bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_get_attr(win, MPI_WIN_SIZE, &told_bytes, &found);
  require(found && *told_bytes == bytes, "MPI_WIN_SIZE");
  MPI_Win_get_attr(win, MPI_WIN_BASE, &told_base, &found);
  require(found && (told_base == cells || (bytes == 0 && !told_base)), "MPI_WIN_BASE");
  MPI_Win_fence(0, win);
  MPI_Put(&value, 1, MPI_INT, 0, rank, 1, MPI_INT, win);
  MPI_Win_fence(0, win);
  for (int r = 0; rank == 0 && r < size; r++) require(cells[r] == r + 1, "put");
  MPI_Win_free(&win);
}

static void window(void) { window_of(4096); }
static void empty_window(void) { window_of(rank == 0 ? 4096 : 0); }

/* Each blocking collective once, with two ints a rank, and with the oddities that the standard allows. */
static void collectives(void) {
  int in[2 * kMostRanks] = {0};
  int out[2 * kMostRanks] = {0};
  int counts[kMostRanks];
  int places[kMostRanks];
  int bytes[kMostRanks];
  MPI_Datatype types[kMostRanks];
  const int root = rank == 0;
  MPI_Comm comm;
  for (int r = 0; r < size; r++) {
    counts[r] = 2;
    places[r] = 2 * r;
    bytes[r] = 8 * r;
    types[r] = MPI_INT;
  }
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Barrier(comm);
  MPI_Bcast(in, 2, MPI_INT, 0, comm);
  MPI_Gather(root ? MPI_IN_PLACE : in, 2, MPI_INT, root ? out : NULL, root ? 2 : -1, root ? MPI_INT : MPI_DATATYPE_NULL,
             0, comm);
  MPI_Gatherv(in, 2, MPI_INT, root ? out : NULL, root ? counts : NULL, root ? places : NULL, MPI_INT, 0, comm);
  MPI_Scatter(root ? in : NULL, 2, MPI_INT, root ? MPI_IN_PLACE : out, 2, MPI_INT, 0, comm);
  MPI_Scatterv(in, root ? counts : NULL, places, MPI_INT, out, 2, MPI_INT, 0, comm);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, 2, MPI_INT, comm);
  MPI_Allgatherv(in, 2, MPI_INT, out, counts, places, MPI_INT, comm);
  MPI_Alltoall(in, 2, MPI_INT, out, 2, MPI_INT, comm);
  MPI_Alltoallv(in, counts, places, MPI_INT, out, counts, places, MPI_INT, comm);
  MPI_Alltoallw(in, counts, bytes, types, out, counts, bytes, types, comm);
  MPI_Reduce(in, root ? out : NULL, 2, MPI_INT, MPI_SUM, 0, comm);
  MPI_Allreduce(MPI_IN_PLACE, out, 2, MPI_INT, MPI_SUM, comm);
  MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, comm);
  MPI_Reduce_scatter_block(in, out, 2, MPI_INT, MPI_SUM, comm);
  MPI_Scan(in, out, 2, MPI_INT, MPI_SUM, comm);
  MPI_Exscan(in, out, 2, MPI_INT, MPI_SUM, comm);
  MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm);
  MPI_Comm_free(&comm);
}

static void* sum_in_thread(void* comm) {
  for (int i = 0; i < 10; i++) sum_on(*(MPI_Comm*)comm);
  return NULL;
}

static void threads(void) {
  MPI_Comm comm;
  pthread_t thread;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  pthread_create(&thread, NULL, sum_in_thread, &comm);
  sum();
  pthread_join(thread, NULL);
}

/* With count_yields.c preloaded, it tells whether waiting ranks give up their core. */
static void ping_pong(void) {
  enum { kTrips = 100 };
  int value = 0;
  long (*yields)(void) = dlsym(RTLD_DEFAULT, "yields_so_far");
  const long before = yields();
  for (int trip = 0; trip < kTrips; trip++) {
    if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
  }
  printf("yields=%ld\n", yields() - before);
}

/* What a program can see of its transport and its process. */
static void traits(void) {
  int* tag_limit = NULL;
  int found = 0;
  int local_size = 0;
  MPI_Comm local;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_limit, &found);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
  MPI_Comm_size(local, &local_size);
  const char* pml = getenv("OMPI_MCA_pml");
  const int has_children = waitpid(-1, NULL, WNOHANG) >= 0 || errno != ECHILD;
  if (rank == 0) {
    printf("traits: tags to %d, %d share memory, pml %s, %d SIGCHLD, children %d, C++ runtime %d\n", *tag_limit,
           local_size, pml ? pml : "unset", children_ended, has_children, dlsym(RTLD_DEFAULT, "__cxa_throw") != NULL);
  }
}

static void spawn(void) {
  MPI_Comm child;
  MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child, MPI_ERRCODES_IGNORE);
  MPI_Barrier(child);
  MPI_Comm_disconnect(&child);
}

static void straggle(void) {
  if (rank == 1) require(sleep(4) == 0, "sleep was cut short");
  MPI_Barrier(MPI_COMM_WORLD);
}

static void deadlock(void) {
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void bad_window(void) {
  MPI_Win win;
  MPI_Win_create(NULL, 4096, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_free(&win);
}

static void handled_error(void) {
  int value = 0;
  int error_class = 0;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < 3; i++) MPI_Error_class(MPI_Bcast(&value, 1, MPI_INT, size, MPI_COMM_WORLD), &error_class);
  require(error_class == MPI_ERR_ROOT, "the error class");
}

static void die(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  raise(SIGKILL);
}

static void abort_job(void) {
  if (rank == 1) MPI_Abort(MPI_COMM_WORLD, 5);
  MPI_Barrier(MPI_COMM_WORLD);
}

/* Lets the test act in the midst of the job. */
static void pause_for_test(void) {
  while (access("go-on", F_OK) != 0) usleep(10000);
}

static const struct {
  const char* name;
  void (*run)(void);
} kSteps[] = {{"sum", sum},
              {"many", many},
              {"exchange", exchange},
              {"window", window},
              {"empty-window", empty_window},
              {"collectives", collectives},
              {"threads", threads},
              {"ping-pong", ping_pong},
              {"traits", traits},
              {"spawn", spawn},
              {"straggle", straggle},
              {"deadlock", deadlock},
              {"bad-window", bad_window},
              {"handled-error", handled_error},
              {"die", die},
              {"abort", abort_job},
              {"pause", pause_for_test}};

static void reached(const char* step) {
  printf("@%s %d/%d\n", step, rank, size);
  fflush(stdout);
}

static void count_child(int number) { children_ended += number == SIGCHLD; }

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Comm parent;
  program = argv[0];
  signal(SIGCHLD, count_child);
  if (getenv("APP_TOOL_INTERFACE")) MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  getenv("APP_THREADS") ? MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided) : MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    MPI_Barrier(parent);
    MPI_Comm_disconnect(&parent);
    return MPI_Finalize();
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  reached("init");
  for (int arg = 1; arg < argc; arg++) {
    size_t i = 0;
    const size_t count = sizeof kSteps / sizeof *kSteps;
    while (i < count && strcmp(kSteps[i].name, argv[arg]) != 0) i++;
    require(i < count, "unknown step");
    if (i < count) kSteps[i].run();
    reached(argv[arg]);
  }
  finalize_when_settled();
  reached("done");
  return 0;
}
