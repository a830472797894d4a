// The reader of the event stream that writes an OTF2 archive.
#pragma once

#include <memory>
#include <string>

#include "tracing/events/stream.h"

namespace mpitune {

// It writes traces.otf2, traces.def, traces.marker and traces/ into `folder`, which must not have them yet. They are
// complete once the stream has been read. Any failure to write is thrown.
std::unique_ptr<events::Reader> make_otf2_writer(const events::Stream& stream, const std::string& folder);

}  // namespace mpitune
