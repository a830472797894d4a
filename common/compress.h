#pragma once

#include <string>
#include <string_view>

namespace mpitune {

// zlib's stream, after the length of the plain bytes as 32 bits.
std::string compressed(std::string_view plain);
// It throws if the bytes are damaged, or stand for more than `limit`.
std::string decompressed(std::string_view packed, size_t limit = size_t{1} << 30U);

}  // namespace mpitune
