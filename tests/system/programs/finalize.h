#pragma once

#include <mpi.h>
#include <unistd.h>

/* Bare MPICH 4 over TCP hangs if one rank finalizes while another is still inside its last call. */
static inline void finalize_when_settled(void) {
#ifdef MPICH
  usleep(50000);
#endif
  MPI_Finalize();
}
