// Describes a wrapped function, as one row of functions.ini does: its role, and which parameter means what.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "tracing/journal/record.h"

namespace mpitune {

// What a parameter means, whatever its name and position in a particular function.
enum class Kind : uint8_t {
  kComm,
  kCommPointer,
  kNewComm,
  kGroup,
  kGroupPointer,
  kSendBuffer,
  kSendCount,
  kSendCounts,
  kSendType,
  kSendTypes,
  kDest,
  kSendTag,
  kRecvBuffer,
  kRecvCount,
  kRecvCounts,
  kRecvType,
  kRecvTypes,
  kSource,
  kRecvTag,
  kTypePointer,
  kNewType,
  kBlockLength,
  kBlockLengths,
  kTypes,
  kOp,
  kOpPointer,
  kRoot,
  kStringTag,
  kStatus,
  kRequest,
  kMessage,
  kFlag,
  kIndex,
  kOutcount,
  kBase,
  kSize,
  kUnit,
  kWindow,
  kWindowPointer,
  kTarget,
  kTargetDisp,
  kTargetCount,
  kTargetType,
  kAssertion,
  kLockType,
  kFile,
  kFilePointer,
  kFileName,
  kNone
};

// The kinds of the parameters that describe what a call sends, what it receives, or what it accesses in a window.
struct Side {
  Kind buffer, count, counts, type, types, peer, tag;
};
constexpr Side kSending = {Kind::kSendBuffer, Kind::kSendCount, Kind::kSendCounts, Kind::kSendType,
                           Kind::kSendTypes,  Kind::kDest,      Kind::kSendTag};
constexpr Side kReceiving = {Kind::kRecvBuffer, Kind::kRecvCount, Kind::kRecvCounts, Kind::kRecvType,
                             Kind::kRecvTypes,  Kind::kSource,    Kind::kRecvTag};
constexpr Side kTargeted = {Kind::kNone, Kind::kTargetCount, Kind::kNone, Kind::kTargetType,
                            Kind::kNone, Kind::kTarget,      Kind::kNone};

// For each kind, 1 + the place of its parameter, or 0.
using Places = std::array<uint8_t, static_cast<size_t>(Kind::kNone) + 1>;

constexpr Places places_of(std::initializer_list<std::pair<Kind, int>> given) {
  Places places{};
  for (const auto& [kind, place] : given) places[static_cast<size_t>(kind)] = static_cast<uint8_t>(place + 1);
  return places;
}

struct Function {
  const char* name;
  const char* parameters;
  uint16_t id;
  uint16_t family;  // the same for a call and its large-count form
  Role role;
  uint8_t arity;
  uint16_t needed;  // a bit for each parameter that must not be null
  bool large;
  bool polls;
  bool persistent;
  bool writes;           // to a file
  bool is_on_all_ranks;  // of a file access: it is collective
  Places places;

  [[nodiscard]] constexpr int place_of(Kind kind) const { return places[static_cast<size_t>(kind)] - 1; }
  [[nodiscard]] constexpr bool has(Kind kind) const { return place_of(kind) >= 0; }
};

}  // namespace mpitune
