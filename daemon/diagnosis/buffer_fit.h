// Compares a call's buffer with the variable that it lies in.
#pragma once

#include "platform/inspect/variables.h"
#include "protocol/announcement.h"
#include "protocol/buffer_use.h"

namespace mpitune {

// A warning if the variable is too small, or of another type.
std::optional<Announcement> explain_misfit(const BufferUse& use, const Variable& variable, int rank);

}  // namespace mpitune
