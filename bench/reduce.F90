! Prints the ns of an Allreduce on MPI_COMM_SELF, as the median of 15 batches.
program reduce
  use MODULE
  implicit none
  integer, parameter :: batches = 15, calls = 200000
  double precision :: out = 1, in, start, ns(batches)
  integer :: batch, i, error

  call MPI_Init(error)
  do batch = 1, batches
    start = MPI_Wtime()
    do i = 1, calls
      call MPI_Allreduce(out, in, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_SELF, error)
    end do
    ns(batch) = (MPI_Wtime() - start) * 1d9 / calls
  end do
  do i = 1, batches / 2
    ns(maxloc(ns, 1)) = 0
  end do
  print '(a, f0.3)', 'figures: ', maxval(ns)
  call MPI_Finalize(error)
end program
