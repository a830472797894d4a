// Opens an OTF2 archive that several threads may write at once. Each location buffers only one chunk.
#pragma once

#include <memory>

#include "tracing/otf2/calls.h"

namespace mpitune {

using OwnedArchive = std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)>;

OwnedArchive open_archive(const std::string& folder, int ranks);
// Throws if any write has failed.
void close_archive(OwnedArchive archive);

}  // namespace mpitune
