! One program for each of the three bindings. The binding of MPI_Gatherv calls MPI_Comm_size for its own needs.
program app
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MODULE)
  use mpi
#endif
  implicit none
#if defined(USE_HEADER)
  include 'mpif.h'
#endif
#if defined(USE_F08)
  type(MPI_Request) :: requests(2)
#else
  integer :: requests(2)
#endif
  integer :: rank, ranks, error, i, one(1) = 1, total(1), gathered(2)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  do i = 1, 5
    call MPI_Allreduce(one, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  call MPI_Gatherv(one, 1, MPI_INTEGER, gathered, [1, 1], [0, 1], MPI_INTEGER, 0, MPI_COMM_WORLD, error)
  call MPI_Irecv(gathered, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1), error)
  call MPI_Isend(total, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Finalize(error)
  if (total(1) /= ranks) error stop 9
  print '(a,i0,a,i0)', '@done ', rank, '/', ranks
end program
