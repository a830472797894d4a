// The kinds of network. Their names appear in site rules and stored files, and so cannot change.
#pragma once

#include "common/fields.h"

namespace mpitune {

// A kind of network, by the name that rules and reports give it.
enum class Fabric { kEthernet, kInfiniBand, kRoce, kOmniPath, kEfa, kSlingshot };
MPITUNE_ENUM_NAMES(Fabric, "ethernet", "infiniband", "roce", "omni-path", "efa", "slingshot")

}  // namespace mpitune
