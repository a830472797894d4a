/* Correct programs with unusual habits. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <time.h>

#include "steps.h"

static atomic_int main_thread_waits;
static pthread_t worker;
static int cell;

static void* send_late(void* nothing) {
  while (!main_thread_waits) usleep(1000);
  sleep(4);
  MPI_Send(&rank, 1, MPI_INT, other, 0, WORLD);
  return nothing;
}

/* Any MPI, or mpitune before it, starts a thread in the init, and so shows that it has begun. */
static void* start_worker_during_init(void* nothing) {
  for (int threads = 0; threads < 3 && !main_thread_waits; usleep(100)) {
    char line[256];
    FILE* status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) {
      if (strncmp(line, "Threads:", 8) == 0) threads = (int)strtol(line + 8, NULL, 10);
    }
    fclose(status);
  }
  pthread_create(&worker, NULL, send_late, NULL);
  return nothing;
}

static void early_thread(void) {
  main_thread_waits = 1;
  MPI_Recv(&cell, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
  pthread_join(worker, NULL);
}

static jmp_buf escape;

static void jump_out(MPI_Comm* comm, int* code, ...) {
  (void)comm, (void)code;
  longjmp(escape, 1);
}

/* By their records, both ranks are still in an MPI_Recv for which no message is under way. */
static void jump(void) {
  int two[2] = {0};
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(jump_out, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  PMPI_Errhandler_free(&handler);
  int (*unseen_send)(const void*, int, MPI_Datatype, int, int, MPI_Comm) = dlsym(RTLD_DEFAULT, "PMPI_Send");
  unseen_send(two, 2, MPI_INT, other, 0, WORLD);
  if (setjmp(escape) == 0) MPI_Recv(two, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
  sleep(4);
  MPI_Barrier(WORLD);
}

static void slow_sum(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)count, (void)type;
  sleep(4);
  *(int*)inout += *(int*)in;
}

static void slow_operation(void) {
  MPI_Op op;
  MPI_Op_create(slow_sum, 1, &op);
  MPI_Allreduce(&rank, &cell, 1, MPI_INT, op, WORLD);
  MPI_Op_free(&op);
}

static void serve(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm client;
  if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &client);
}

static MPI_Comm doomed_comm;
static MPI_Datatype doomed_type;

static void* receive_on_doomed(void* nothing) {
  MPI_Recv(&cell, 1, doomed_type, 1, 0, doomed_comm, MPI_STATUS_IGNORE);
  return nothing;
}

/* A communicator and a type may be freed while another thread's receive uses them. */
static void free_under_receive(void) {
  MPI_Comm_dup(WORLD, &doomed_comm);
  MPI_Type_contiguous(1, MPI_INT, &doomed_type);
  MPI_Type_commit(&doomed_type);
  MPI_Comm comm = doomed_comm;
  MPI_Datatype type = doomed_type;
  if (rank == 0) {
    pthread_create(&worker, NULL, receive_on_doomed, NULL);
    sleep(1);
    MPI_Comm_free(&comm);
  }
  MPI_Type_free(&type);
  MPI_Barrier(WORLD);
  if (rank == 0) {
    pthread_join(worker, NULL);
  } else {
    MPI_Send(&rank, 1, MPI_INT, 0, 0, comm);
    MPI_Comm_free(&comm);
  }
}

/* One rank has made far more communicators than the other, when both make a window. */
static void many_groups(void) {
  const int tags = 16400;
  MPI_Group all;
  MPI_Group self;
  MPI_Comm comm;
  MPI_Win win;
  void* base;
  MPI_Comm_group(WORLD, &all);
  MPI_Comm_group(MPI_COMM_SELF, &self);
  for (int tag = 0; rank == 0 && tag < tags; tag++) {
    MPI_Comm_create_group(WORLD, self, tag, &comm);
    MPI_Comm_free(&comm);
  }
  MPI_Comm_create_group(WORLD, all, tags, &comm);
  MPI_Win_allocate(64, 4, MPI_INFO_NULL, comm, &base, &win);
  MPI_Win_free(&win);
  MPI_Comm_free(&comm);
}

/* MPICH has 2,048. */
static void many_communicators(void) {
  static MPI_Comm comms[2000];
  for (int i = 0; i < 2000; i++) MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
  for (int i = 0; i < 2000; i++) MPI_Comm_free(&comms[i]);
}

static void newer_calls(void) {
#if MPI_VERSION >= 4
  MPI_Datatype vector;
  MPI_Datatype inner;
  MPI_Count numbers[4];
  MPI_Count shape[3];
  int combiner = -1;
  MPI_Type_vector_c(2, 1, 3, MPI_INT, &vector);
  MPI_Type_get_envelope_c(vector, &numbers[0], &numbers[1], &numbers[2], &numbers[3], &combiner);
  MPI_Type_get_contents_c(vector, 0, 0, 3, 1, NULL, NULL, shape, &inner);
  if (combiner != MPI_COMBINER_VECTOR || shape[2] != 3 || inner != MPI_INT) MPI_Abort(WORLD, 3);
  MPI_Type_free(&vector);

  MPI_Request request;
  rank == 0 ? MPI_Psend_init(NULL, 1, 0, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request)
            : MPI_Precv_init(NULL, 1, 0, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (rank == 0) MPI_Pready(0, request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
#endif
}

static void* commit_nested_type(void* nothing) {
  MPI_Datatype type;
  MPI_Type_dup(MPI_INT, &type);
  for (int depth = 0; depth < 400; depth++) {
    MPI_Datatype inner = type;
    MPI_Type_contiguous(1, inner, &type);
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&type);
  MPI_Sendrecv_replace(&cell, 1, type, other, 0, other, 0, WORLD, MPI_STATUS_IGNORE);
  doomed_type = type;
  return nothing;
}

static void deep_type(void) {
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 96 << 10);
  pthread_create(&worker, &small_stack, commit_nested_type, NULL);
  pthread_join(worker, NULL);
  MPI_Type_free(&doomed_type);
}

static void exchange_with_self(int rounds, int (*wait_for_all)(int, MPI_Request*, MPI_Status*)) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  struct rusage before;
  struct rusage after;
  getrusage(RUSAGE_SELF, &before);
  for (int round = 0; round < rounds; round++) {
    MPI_Irecv(&cell, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
    wait_for_all(2, requests, statuses);
  }
  getrusage(RUSAGE_SELF, &after);
  printf("@grew %ld MiB\n", (after.ru_maxrss - before.ru_maxrss) / 1024);
}

/* No tool can see these waits. */
static void unseen_waits(void) { exchange_with_self(200000, dlsym(RTLD_DEFAULT, "PMPI_Waitall")); }

/* The MPI gives each freed handle out again. */
static void own_pmpi_calls(void) {
  MPI_Comm comm;
  MPI_Datatype type;
  MPI_Request request;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  PMPI_Comm_free(&comm);
  PMPI_Comm_dup(WORLD, &comm);
  MPI_Type_contiguous(1, MPI_CHAR, &type);
  MPI_Type_free(&type);
  PMPI_Type_contiguous(1, MPI_INT, &type);
  PMPI_Type_commit(&type);
  MPI_Irecv(&cell, 1, type, other, 0, comm, &request);
  PMPI_Send(&rank, 1, type, other, 0, comm);
  PMPI_Wait(&request, MPI_STATUS_IGNORE);
  rank == 0 ? PMPI_Barrier(WORLD) : MPI_Barrier(WORLD);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
}

/* Open MPI gives the request a new handle when it is started while its last message is still in the buffer. */
static void restart_buffered_send(void) {
  enum { kRounds = 4, kBytes = 1 << 20 };
  static char message[kBytes];
  static char space[kRounds * (kBytes + MPI_BSEND_OVERHEAD)];
  MPI_Request request;
  MPI_Buffer_attach(space, sizeof space);
  if (rank == 0) {
    MPI_Bsend_init(message, kBytes, MPI_CHAR, other, 0, WORLD, &request);
    for (int round = 0; round < kRounds; round++) {
      round % 2 == 0 ? MPI_Start(&request) : MPI_Startall(1, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
  }
  MPI_Bcast(message, 1, MPI_CHAR, 1, WORLD);
  MPI_Barrier(WORLD);
  for (int round = 0; rank == 1 && round < kRounds; round++)
    MPI_Recv(message, kBytes, MPI_CHAR, other, 0, WORLD, MPI_STATUS_IGNORE);
  void* detached = NULL;
  int detached_bytes = 0;
  MPI_Buffer_detach(&detached, &detached_bytes);
}

static void abort_alone(void) {
  if (rank == 0) MPI_Abort(MPI_COMM_SELF, 7);
  sleep(60);
}

/* Rank 1 is still polling when rank 0 has begun to finalize. */
static void poll_late(void) {
  int found = 0;
  MPI_Barrier(WORLD);
  for (const double start = MPI_Wtime(); rank == 1 && MPI_Wtime() < start + 1; usleep(1000))
    MPI_Iprobe(other, 0, WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  static const struct step kSteps[] = {{"early-thread", early_thread},
                                       {"jump", jump},
                                       {"slow-operation", slow_operation},
                                       {"serve", serve},
                                       {"free-under-receive", free_under_receive},
                                       {"many-groups", many_groups},
                                       {"many-communicators", many_communicators},
                                       {"newer-calls", newer_calls},
                                       {"deep-type", deep_type},
                                       {"unseen-waits", unseen_waits},
                                       {"own-pmpi-calls", own_pmpi_calls},
                                       {"restart-buffered-send", restart_buffered_send},
                                       {"abort-alone", abort_alone},
                                       {"poll-late", poll_late},
                                       {NULL, NULL}};
  pthread_t starter;
  if (argc > 1 && strcmp(argv[1], "early-thread") == 0) {
    pthread_create(&starter, NULL, start_worker_during_init, NULL);
    pthread_detach(starter);
  }
  return run_steps(argc, argv, kSteps);
}
