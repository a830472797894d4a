// The journals of a running job's other hosts, as rank 0's daemon has last collected them, in one file. A host's own
// journal, where there is one, is always the later. docs/traces.md describes the format.
#pragma once

#include <map>
#include <string>

namespace mpitune {

// By the journal's file name. Each is compressed.
using PackedJournals = std::map<std::string, std::string>;

inline std::string checkpoint_path(const std::string& folder) { return folder + "/journals/checkpoint"; }
std::string pack_checkpoint(const PackedJournals& journals);
// It throws if the bytes are damaged, or of a later format.
PackedJournals unpack_checkpoint(std::string_view bytes);

}  // namespace mpitune
