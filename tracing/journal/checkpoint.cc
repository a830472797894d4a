#include "tracing/journal/checkpoint.h"

#include "common/error.h"
#include "common/files.h"

namespace mpitune {

constexpr std::string_view kCheckpointMagic = "mpitune checkpoint ";
constexpr std::string_view kCheckpointFormat = "1\n";

std::string pack_checkpoint(const PackedJournals& journals) {
  std::string bytes = std::string(kCheckpointMagic).append(kCheckpointFormat);
  for (const auto& [name, packed] : journals) bytes += fmt::format("{} {}\n", name, packed.size()) + packed;
  return bytes;
}

PackedJournals unpack_checkpoint(std::string_view bytes) {
  if (!bytes.starts_with(kCheckpointMagic)) throw Error("it is not a checkpoint");
  bytes.remove_prefix(kCheckpointMagic.size());
  if (!bytes.starts_with(kCheckpointFormat)) throw Error("it is of a later format");
  bytes.remove_prefix(kCheckpointFormat.size());
  PackedJournals journals;
  while (!bytes.empty()) {
    const size_t end = bytes.find('\n');
    const Strings words = split(bytes.substr(0, std::min<size_t>(end, 512)), " ");
    const auto size = static_cast<size_t>(words.size() == 2 ? parse_integer(words[1]).value_or(-1) : -1);
    if (end == std::string_view::npos || size >= bytes.size() - end || contains(words[0], "/") ||
        !words[0].ends_with(".journal"))
      throw Error("it is damaged");
    journals[words[0]] = bytes.substr(end + 1, size);
    bytes.remove_prefix(end + 1 + size);
  }
  return journals;
}

}  // namespace mpitune
