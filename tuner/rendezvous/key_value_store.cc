#include "tuner/rendezvous/key_value_store.h"

#include <fcntl.h>
#include <zlib.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/fd.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/held_file.h"

namespace mpitune {
namespace {

// Hosts' facts are nearly alike, so the gathered facts of many hosts fit in few pieces.
std::string deflated(const std::string& plain) {
  uLongf size = compressBound(plain.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
               plain.size()) != Z_OK) {
    throw Error("out of memory");
  }
  return packed.substr(0, size);
}

std::string inflated(const std::string& packed, uLongf size) {
  std::string plain(size, '\0');
  if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &size, reinterpret_cast<const Bytef*>(packed.data()),
                 packed.size()) != Z_OK) {
    throw Error("the launcher returned a damaged value");
  }
  return plain;
}

}  // namespace

void KeyValueStore::raise(const std::string& key, const std::string& value) {
  try {
    if (!peek(key)) post(key, value);
  } catch (const Error&) {
    if (!peek(key)) throw;
  }
}

std::optional<std::string> KeyValueStore::await(const std::string& key, const std::function<bool()>& keep_waiting,
                                                double longest_pause) {
  for (Backoff backoff(longest_pause);; backoff.pause()) {
    if (auto value = peek(key)) return value;
    if (!keep_waiting()) return std::nullopt;
  }
}

std::optional<std::string> MemoryStore::peek(const std::string& key) {
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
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

// The first piece is PIECES.SIZE.HEX, where a SIZE of 0 means not compressed. It is published last.
void NameServiceStore::post(const std::string& key, const std::string& value) {
  const bool compressed = value.size() > 200;
  const std::string hex = to_hex(compressed ? deflated(value) : value);
  const size_t room = longest_value_ - 24;
  const size_t pieces = hex.empty() ? 1 : (hex.size() + room - 1) / room;
  for (size_t piece = 1; piece < pieces; ++piece) publish(name_of_piece(key, piece), hex.substr(piece * room, room));
  publish(name_of_piece(key, 0), fmt::format("{}.{}.{}", pieces, compressed ? value.size() : 0, hex.substr(0, room)));
}

std::optional<std::string> NameServiceStore::peek(const std::string& key) {
  const auto first = look_up(name_of_piece(key, 0));
  if (!first) return std::nullopt;
  const Strings parts = split(*first, ".");
  const auto pieces = parts.size() >= 2 ? parse_integer(parts[0]) : std::nullopt;
  const auto size = parts.size() >= 2 ? parse_integer(parts[1]) : std::nullopt;
  if (!pieces || !size) throw Error("the launcher returned a damaged value");
  std::string hex = parts.size() > 2 ? parts[2] : "";
  for (size_t piece = 1; piece < static_cast<size_t>(*pieces); ++piece) {
    hex += look_up(name_of_piece(key, piece)).value_or("?");
  }
  return *size > 0 ? inflated(from_hex(hex), static_cast<uLongf>(*size)) : from_hex(hex);
}

}  // namespace mpitune
