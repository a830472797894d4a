/* Programs that handle MPI's errors themselves. Each prints what it was told, to be compared with a bare run. */
#include "steps.h"

static int cells[4];

static void show(const char* call, int code) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(code, &error_class);
  if (rank == 0) printf("@told %s: %d\n", call, error_class);
}

static void own_handler(MPI_Comm* comm, int* code, ...) { show(*comm == WORLD ? "world's handler" : "handler", *code); }

/* The MPICH family gives the world's handler to whatever has none of its own, also later. */
static void fallback(void) {
  int dimensions[] = {-1};
  void* base;
  MPI_Comm copy;
  MPI_Win win;
  MPI_Errhandler handler;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Win_allocate(4, 4, MPI_INFO_NULL, WORLD, &base, &win);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  show("no object", MPI_Dims_create(4, 1, dimensions));
  show("self", MPI_Send(cells, 1, MPI_INT, 5, 0, MPI_COMM_SELF));
  show("copy", MPI_Send(cells, 1, MPI_INT, 5, 0, copy));
  show("window", MPI_Win_lock(99, 0, 0, win));
  MPI_Comm_create_errhandler(own_handler, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  MPI_Errhandler_free(&handler);
  show("copy again", MPI_Send(cells, 1, MPI_INT, 5, 0, copy));
  MPI_Win_free(&win);
  MPI_Comm_free(&copy);
}

static void truncation(void) {
  MPI_Request request;
  MPI_Status status;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 1) MPI_Send(cells, 3, MPI_INT, 0, 0, WORLD);
  if (rank != 0) return;
  MPI_Irecv(cells, 2, MPI_INT, 1, 0, WORLD, &request);
  show("truncation", MPI_Waitall(1, &request, &status));
}

/* The MPI refuses the call before anything is sent, so the others need not make it. */
static void refused_collective(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  if (rank == 0) show("negative count", MPI_Bcast(cells, -1, MPI_INT, 0, copy));
  if (rank == 0) MPI_Send(cells, 1, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(cells, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  for (int round = 0; round < 2; round++) show("barrier", MPI_Barrier(copy));
  MPI_Comm_free(&copy);
}

/* The send that follows has the same envelope and another type. */
static void refused_send(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 0) show("null buffer", MPI_Send(NULL, 1, MPI_FLOAT, 1, 3, WORLD));
  if (rank == 0) MPI_Send(cells, 1, MPI_INT, 1, 3, WORLD);
  if (rank == 1) MPI_Recv(cells, 1, MPI_INT, 0, 3, WORLD, MPI_STATUS_IGNORE);
}

/* The synchronous send shows that the freed receive was matched. */
static void freed_receive(void) {
  MPI_Comm copy;
  MPI_Request request;
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 0) MPI_Irecv(NULL, 0, MPI_INT, 1, 1, copy, &request);
  if (rank == 0) MPI_Request_free(&request);
  if (rank == 1) MPI_Ssend(NULL, 0, MPI_INT, 0, 1, copy);
  MPI_Barrier(copy);
  show("free", MPI_Comm_free(&copy));
}

/* Only the handler at the time of the mistake counts. */
static void handler_changes(void) {
  MPI_Comm copy;
  MPI_Request request;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  MPI_Iallreduce(cells, cells + 2, 1, MPI_INT, rank == 0 ? MPI_SUM : MPI_MAX, copy, &request);
  show("wait", MPI_Wait(&request, MPI_STATUS_IGNORE));
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
  MPI_Barrier(copy);
  MPI_Comm_free(&copy);
}

/* An error that is not in the program's arguments. */
static void fatal(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Lookup_name("not-there", MPI_INFO_NULL, port);
}

int main(int argc, char** argv) {
  static const struct step kSteps[] = {{"fallback", fallback},
                                       {"truncation", truncation},
                                       {"refused-collective", refused_collective},
                                       {"refused-send", refused_send},
                                       {"freed-receive", freed_receive},
                                       {"handler-changes", handler_changes},
                                       {"fatal", fatal},
                                       {NULL, NULL}};
  return run_steps(argc, argv, kSteps);
}
