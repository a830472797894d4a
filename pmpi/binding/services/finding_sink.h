// Where findings go, and how a check ends the job. All of it works without a daemon, and on any thread.
#pragma once

#include "protocol/announcement.h"
#include "protocol/buffer_use.h"

namespace mpitune {

namespace finding_sink {

// Records the finding, and prints it unless another rank has. Returns whether this rank printed it.
bool announce(const Announcement& announcement);
// Whether a [[suppress]] table describes it.
bool is_suppressed(const Announcement& announcement);

// Has the buffer compared with its variable, and a finding printed if it does not fit.
void check_buffer(const BufferUse& use);

// Must come before a finding about a call outside MPI_Init and MPI_Finalize. Returns false, and does nothing, while
// MPI_Init is in progress: such a call is not the program's mistake.
bool prepare_outside_mpi();
// Ends the job with mpitune's error status, once the report is written.
[[noreturn]] void end_job();
// Waits for another rank to do so.
[[noreturn]] void await_end_of_job();

}  // namespace finding_sink

}  // namespace mpitune
