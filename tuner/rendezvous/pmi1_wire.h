// PMI-1's wire format: one line of key=value words for each request and each reply.
#pragma once

#include <optional>
#include <string>

#include "common/environment.h"

namespace mpitune {

Variables parse_pmi_line(std::string_view line);
// The next line without its end, or nothing if none was complete in time. It reads no further, since the socket may
// belong to the MPI next. Throws when the other side has closed.
std::optional<std::string> read_pmi_line(int socket, double seconds);

constexpr std::string_view kPmiInitReply = "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n";

}  // namespace mpitune
