// Finds one-sided accesses of different ranks that conflict between the same two fences.
#pragma once

#include "protocol/announcement.h"
#include "tracing/job/job.h"

namespace mpitune {

// One for each pair of call sites, up to a few.
std::vector<Announcement> find_fenced_races(const Job& job);

}  // namespace mpitune
