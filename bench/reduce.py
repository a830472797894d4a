"""Prints the ns of mpi4py's Allreduce on MPI_COMM_SELF, as the median of 15 batches."""

import array
import statistics
import timeit

from mpi4py import MPI

CALLS = 30000
out, into = array.array("d", [1]), array.array("d", [0])
seconds = timeit.repeat(lambda: MPI.COMM_SELF.Allreduce(out, into), number=CALLS, repeat=15)
print("figures:", statistics.median(seconds) * 1e9 / CALLS)
