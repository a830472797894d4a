/* Spawns one process on the host that its argument names. That sends rank 0 a message: bare Open MPI 4 hangs
   if a host with two networks opens the connection to one that has only the second. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  static char data[1024];
  MPI_Comm other = MPI_COMM_NULL;
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    MPI_Info where = MPI_INFO_NULL;
    MPI_Info_create(&where);
    MPI_Info_set(where, "host", argv[1]);
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, where, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&where);
    if (rank == 0) MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, other, MPI_STATUS_IGNORE);
    if (rank == 0) puts("@received");
  } else {
    MPI_Send(data, sizeof data, MPI_CHAR, 0, 0, other);
  }
  MPI_Comm_disconnect(&other);
  return MPI_Finalize();
}
