#include "common/hash.h"

#include <fmt/format.h>
#include <sys/random.h>

#include "common/error.h"
#include "common/text.h"

namespace mpitune {

uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

std::string digest(std::string_view text) { return fmt::format("{:016x}", stable_hash(text)); }

std::string random_token() {
  std::string bytes(8, '\0');
  if (getrandom(bytes.data(), bytes.size(), 0) < 0) throw_errno("getrandom");
  return to_hex(bytes);
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const char byte : bytes) {
    hex += kDigits[static_cast<unsigned char>(byte) >> 4U];
    hex += kDigits[static_cast<unsigned char>(byte) & 15U];
  }
  return hex;
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    const auto byte = parse_integer(hex.substr(i, 2), 16);
    if (!byte || i + 1 == hex.size()) throw Error("bad hexadecimal text");
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

}  // namespace mpitune
