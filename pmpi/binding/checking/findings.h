// Turns a mistake in a call into a finding, once for each call site. In strict mode the finding ends the job if the
// error would have been fatal to the program; otherwise the call always goes on to the MPI.
#pragma once

#include <string>

#include "pmpi/binding/arguments.h"

namespace mpitune {

struct Announcement;
struct Communicator;

MPITUNE_COLD void report(Arguments arguments, Violation violation) noexcept;
// `fault` is a clause, such as "this rank holds no lock on the target".
MPITUNE_COLD void report_misuse(Arguments arguments, const std::string& fault) noexcept;
// For a call that is not watched, since it comes before the init or after the finalize.
void check_outside_mpi(const Arguments& arguments);

// Whether an error in this call, or on this communicator, ends the job. Only in strict mode can it.
bool ends_job_at(const Arguments& arguments);
bool ends_job_at(const Communicator& communicator);
// Prints it once for each `site`, as an error if it ends the job. It does neither if has_unseen_calls().
void raise_finding(Announcement announcement, const void* site, bool ends_job);

// The same where this rank alone can go on. A finding that is suppressed then does not end the job.
void raise_suppressible(Announcement announcement, const void* site, bool ends_job);

// For a call that has returned an error. It ends the job if strict mode has held back a fatal truncation.
MPITUNE_COLD void after_failure(Arguments arguments) noexcept;

}  // namespace mpitune
