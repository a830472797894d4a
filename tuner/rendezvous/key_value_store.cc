#include "tuner/rendezvous/key_value_store.h"

#include <fcntl.h>

#include "common/clock.h"
#include "common/compress.h"
#include "common/error.h"
#include "common/fd.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/held_file.h"

namespace mpitune {

void KeyValueStore::raise(const std::string& key, const std::string& value) {
  try {
    if (!peek(key)) post(key, value);
  } catch (const Error&) {
    if (!peek(key)) throw;
  }
}

FolderStore::FolderStore(std::string folder) : folder_(std::move(folder)) {
  make_folders(folder_, 0700);
  if (others_can_write(folder_)) throw Error("other users can write " + folder_);
}

void FolderStore::post(const std::string& key, const std::string& value) {
  replace_file(folder_ + "/" + digest(key), value);
}

std::optional<std::string> FolderStore::peek(const std::string& key) {
  // An NFS client remembers that a name was missing until the folder is opened again.
  const Fd refreshed(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const HeldFile file(folder_ + "/" + digest(key));
  if (!file) return std::nullopt;
  // The output folder may be another user's, who can then put a key-value store of their own in the place of ours.
  if (others_can_write(file.alias())) throw Error("other users can write " + folder_);
  return file.read(size_t{64} << 20U);
}

std::string NameServiceStore::name_of_piece(const std::string& key, size_t piece) const {
  return fmt::format("mpitune-{}-{}", digest(run_ + key), piece);
}

// The first piece is PIECES.HEX, and is published last. The first byte of the whole says whether the rest is
// compressed.
void NameServiceStore::post(const std::string& key, const std::string& value) {
  const size_t room = longest_value_ - 12;
  const std::string hex = to_hex(2 * value.size() + 2 > room ? "z" + compressed(value) : "=" + value);
  const size_t pieces = (hex.size() + room - 1) / room;
  for (size_t piece = 1; piece < pieces; ++piece) publish(name_of_piece(key, piece), hex.substr(piece * room, room));
  publish(name_of_piece(key, 0), fmt::format("{}.{}", pieces, hex.substr(0, room)));
}

std::optional<std::string> NameServiceStore::peek(const std::string& key) {
  const auto first = look_up(name_of_piece(key, 0));
  if (!first) return std::nullopt;
  const Strings parts = split(*first, ".");
  const auto pieces = parts.size() == 2 ? parse_integer(parts[0]) : std::nullopt;
  if (!pieces || parts[1].size() < 2) throw Error("the launcher returned a damaged value");
  std::string hex = parts[1];
  for (size_t piece = 1; piece < static_cast<size_t>(*pieces); ++piece) {
    const auto more = look_up(name_of_piece(key, piece));
    if (!more) throw Error("the launcher returned a damaged value");
    hex += *more;
  }
  const std::string bytes = from_hex(hex);
  return bytes[0] == 'z' ? decompressed(std::string_view(bytes).substr(1)) : bytes.substr(1);
}

}  // namespace mpitune
