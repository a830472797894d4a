// In MPI_Finalize, MPICH before 4.2 closes its UCX endpoints and then blocks in the launcher's barrier. Over TCP a
// close needs the peer's answer, so a rank that begins later waits for ever for one that is in the barrier already.
// That happens whenever the later rank was still inside an MPI call, as it is after any message that mpitune sends in
// MPI_Finalize.
#pragma once

namespace mpitune {

// For the thread in MPI_Finalize. While MPICH waits for the launcher, this thread then keeps UCX's workers progressing.
void progress_ucx_in_last_barrier();

}  // namespace mpitune
