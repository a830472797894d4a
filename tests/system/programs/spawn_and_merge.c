/* Spawns one process, on the host in SPAWN_HOST if that is set, and works with it on a merged communicator: a large
   reduction, and the window that its argument names. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void use_window(MPI_Comm all, int allocates) {
  static int cell;
  int* base = &cell;
  MPI_Win window;
  allocates ? MPI_Win_allocate(sizeof cell, sizeof cell, MPI_INFO_NULL, all, (void*)&base, &window)
            : MPI_Win_create(base, sizeof cell, sizeof cell, MPI_INFO_NULL, all, &window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  static int cells[1 << 18];
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm all = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_parent(&other);
  const int is_child = other != MPI_COMM_NULL;
  if (!is_child) {
    MPI_Info where = MPI_INFO_NULL;
    MPI_Info_create(&where);
    if (getenv("SPAWN_HOST")) MPI_Info_set(where, "host", getenv("SPAWN_HOST"));
    MPI_Comm_spawn(argv[0], argv + 1, 1, where, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&where);
  }
  MPI_Intercomm_merge(other, is_child, &all);
  MPI_Allreduce(MPI_IN_PLACE, cells, 1 << 18, MPI_INT, MPI_SUM, all);
  if (argc > 1) use_window(all, strcmp(argv[1], "allocate") == 0);
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&other);
  MPI_Finalize();
  if (!is_child) printf("@done %d/%d\n", rank, size);
  return 0;
}
