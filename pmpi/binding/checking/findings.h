// The findings that a call itself gives rise to. In `strict` each of these may end the job.
#pragma once

#include <string>

#include "pmpi/binding/arguments.h"

namespace mpitune {

struct Announcement;
struct Communicator;

MPITUNE_COLD void report(Arguments arguments, Violation violation) noexcept;
// `fault` is a clause, such as "the target is not locked".
MPITUNE_COLD void object(Arguments arguments, const std::string& fault) noexcept;
// For a call that is not watched, since it comes before the init or after the finalize.
void check_timing(const Arguments& arguments);

// Whether `strict` ends the job at an error in this call, or on this communicator.
bool stops_at(const Arguments& arguments);
bool stops_at(const Communicator& communicator);
// Prints it once for each `site`, as an error if it ends the job. It does neither if has_unseen_calls().
void raise_finding(Announcement announcement, const void* site, bool stops);

MPITUNE_COLD void after_failure(Arguments arguments) noexcept;

}  // namespace mpitune
