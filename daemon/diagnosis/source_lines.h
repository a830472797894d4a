// Puts source lines into a finding. Ranks do not read debug information, so they name modules and offsets.
#pragma once

#include "platform/inspect/symbols.h"
#include "protocol/announcement.h"

namespace mpitune {

// A site without debug information keeps its module and offset.
Finding with_source_lines(const Announcement& announcement, Symbols& symbols);

}  // namespace mpitune
