// Checksums of collective calls. Summed over a communicator's members they give zero if the calls match, and almost
// certainly not if they differ. Nothing here calls the MPI.
#pragma once

#include "common/hash.h"
#include "pmpi/checks/rules.h"

namespace mpitune {

constexpr uint64_t scramble(uint64_t value) {
  value = (value ^ (value >> 32U)) * kHashFactor;
  return value ^ (value >> 29U);
}

// An amount of data, as two ranks must agree on it.
struct Block {
  uint64_t bytes = 0;
  uint64_t pattern = 1;  // 0 matches any other

  [[gnu::always_inline]] static constexpr Block of(const Data& data) {
    return data.bytes() == 0 ? Block() : Block{data.bytes(), data.type->signature.pattern};
  }
  [[nodiscard]] constexpr bool matches(const Block& other) const {
    return bytes == other.bytes && (pattern == other.pattern || pattern == 0 || other.pattern == 0);
  }
};

// The arguments of a collective call that must be the same on every member.
struct CommonArguments {
  uint16_t family = 0;
  int root = kNoPeer;
  Op op = Op::kNone;
  Block block;

  // For a kEnter record.
  [[nodiscard, gnu::always_inline]] constexpr int32_t brief() const {
    constexpr uint32_t kBits = CollectiveBrief::kHashBits;
    return CollectiveBrief{op, static_cast<uint32_t>(scramble(block.bytes) & kBits),
                           static_cast<uint32_t>(block.pattern == 0 ? 0 : (block.pattern & kBits) | 1U)}
        .pack();
  }
};

// What one rank adds to its Balance for one call.
struct Checksum {
  uint64_t shape = 0;
  uint64_t types = 0;

  // Rank 0 adds the hash size - 1 times and each other rank subtracts it once, so equal arguments cancel.
  [[gnu::always_inline]] static constexpr Checksum of(const CommonArguments& common, uint64_t number, int rank,
                                                      int size) {
    const uint64_t weight = rank == 0 ? static_cast<uint64_t>(size) - 1 : UINT64_MAX;
    const uint64_t call = scramble(number << 16U | uint64_t{common.family} << 4U | static_cast<uint64_t>(common.op));
    return {weight * scramble(call + (static_cast<uint64_t>(common.root) << 40U) + common.block.bytes),
            weight * scramble(call + common.block.pattern)};
  }
  // For a call with a count for each rank: the sender of a block adds its hash, and the receiver subtracts it.
  constexpr void add(const Block& block, uint64_t number, int from, int to, bool sends) {
    if (block.bytes == 0) return;
    const uint64_t route =
        scramble(scramble(number) + (static_cast<uint64_t>(from) << 32U) + static_cast<uint64_t>(to));
    const uint64_t sign = sends ? 1 : UINT64_MAX;
    shape += sign * scramble(route + block.bytes);
    types += sign * scramble(route + block.pattern);
  }
};

}  // namespace mpitune
