// Digests, tokens and their hexadecimal spelling.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mpitune {

// 2^64 over the golden ratio. The high bits of a product with it depend on all bits of the other factor.
constexpr uint64_t kHashFactor = 0x9E3779B97F4A7C15U;

// The same in every release and on every machine, since it names stored files.
uint64_t stable_hash(std::string_view text);
std::string digest(std::string_view text);
std::string random_token();

std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view hex);

}  // namespace mpitune
