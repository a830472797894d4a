#include "common/compress.h"

#include <zlib.h>

#include <cstdint>
#include <cstring>

#include "common/error.h"

namespace mpitune {

std::string compressed(std::string_view plain) {
  const auto length = static_cast<uint32_t>(plain.size());
  uLongf size = compressBound(length);
  std::string packed(sizeof length + size, '\0');
  std::memcpy(packed.data(), &length, sizeof length);
  if (length != plain.size() || compress2(reinterpret_cast<Bytef*>(&packed[sizeof length]), &size,
                                          reinterpret_cast<const Bytef*>(plain.data()), length, Z_BEST_SPEED) != Z_OK)
    throw Error("the data is too large to be compressed");
  packed.resize(sizeof length + size);
  return packed;
}

std::string decompressed(std::string_view packed, size_t limit) {
  constexpr size_t kBestRatio = 1032;  // that zlib can reach
  uint32_t length = 0;
  if (packed.size() > sizeof length) std::memcpy(&length, packed.data(), sizeof length);
  if (packed.size() <= sizeof length || length > limit || length > packed.size() * kBestRatio)
    throw Error("compressed data is damaged");
  std::string plain(length, '\0');
  uLongf size = length;
  if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &size, reinterpret_cast<const Bytef*>(&packed[sizeof length]),
                 packed.size() - sizeof length) != Z_OK ||
      size != length)
    throw Error("compressed data is damaged");
  return plain;
}

}  // namespace mpitune
