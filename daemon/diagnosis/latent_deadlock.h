// Finds the deadlock that a completed job would have had if the MPI had not buffered standard sends, and if every
// collective had waited for all members. The standard allows both, and larger messages or jobs often bring them.
#pragma once

#include <optional>

#include "protocol/announcement.h"
#include "tracing/job/job.h"

namespace mpitune {

// From the events that were kept. Nothing in doubt, as where a receive could have taken another message instead.
std::optional<Announcement> find_latent_deadlock(const Job& job);

}  // namespace mpitune
