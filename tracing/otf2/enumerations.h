// OTF2's names for the stream's operations and roots.
#pragma once

#include <otf2/otf2.h>

#include "tracing/events/events.h"

namespace mpitune {

OTF2_CollectiveOp otf2_operation(events::Operation operation);
OTF2_CollectiveOp otf2_operation(const events::WindowCollective& collective);
uint32_t otf2_root(int root);
// For an access that is neither a put nor a get.
OTF2_RmaAtomicType otf2_atomic_type(events::AccessKind kind);

}  // namespace mpitune
