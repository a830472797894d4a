/* Starts MPI in the ways that its arguments name, in their order. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "finalize.h"

static void reduce_much(MPI_Comm comm) {
  static int cells[1 << 18];
  MPI_Allreduce(MPI_IN_PLACE, cells, 1 << 18, MPI_INT, MPI_SUM, comm);
}

static void use_world(void) {
  MPI_Init(NULL, NULL);
  reduce_much(MPI_COMM_WORLD);
  finalize_when_settled();
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
/* With a null `processes`, the world model is used while the session is open. */
static void use_session(const char* processes) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  if (processes) {
    MPI_Group_from_session_pset(session, processes, &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    reduce_much(comm);
    usleep(200000); /* as in finalize.h */
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
  } else {
    use_world();
  }
  MPI_Session_finalize(&session);
}
#else
static void use_session(const char* processes) { exit(processes ? 2 : 3); }
#endif

static const char* either(const char* name, const char* other) { return getenv(name) ? getenv(name) : getenv(other); }

int main(int argc, char** argv) {
  int provided = 0;
  for (int arg = 1; arg < argc; arg++) {
    if (strcmp(argv[arg], "tool") == 0) MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    if (strcmp(argv[arg], "sleep") == 0) sleep(7);
    while (strcmp(argv[arg], "await-signal") == 0 && access(getenv("SIGNAL_FILE"), F_OK) != 0) usleep(10000);
    if (strcmp(argv[arg], "world") == 0) use_world();
    if (strcmp(argv[arg], "session") == 0) use_session("mpi://WORLD");
    if (strcmp(argv[arg], "own-session") == 0) use_session("mpi://SELF");
    if (strcmp(argv[arg], "session-and-world") == 0) use_session(NULL);
  }
  printf("@done %s/%s\n", either("OMPI_COMM_WORLD_RANK", "PMI_RANK"), either("OMPI_COMM_WORLD_SIZE", "PMI_SIZE"));
  return 0;
}
