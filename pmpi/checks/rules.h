// The rules that one call's arguments must keep, on facts that a binding has read off them. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "common/finding.h"
#include "tracing/journal/record.h"

namespace mpitune {

// A value with the standard's name for its parameter. The name is null if the call has no such parameter.
template <class Value>
struct Named {
  const char* name = nullptr;
  Value value{};

  explicit operator bool() const { return name != nullptr; }
};

enum class BufferKind { kOrdinary, kNull, kInPlace };

// What a call sends, or what it receives.
struct SideFacts {
  Named<BufferKind> buffer;
  Named<int> count;
  Named<const int*> counts;
  Named<bool> type_is_null;
  bool type_is_predefined = false;  // asked only where a buffer is null or both are the same
  Named<int> peer;                  // kAny and kNoPeer for the wildcard and the null rank
  int given_peer = 0;
  Named<int> tag;
  bool tag_is_any = false;
};

struct CallFacts {
  Role role = Role::kOther;
  Named<bool> comm_is_null;
  bool is_inter = false;
  int rank = 0;
  int size = 1;
  SideFacts send;
  SideFacts recv;
  bool same_buffers = false;
  Named<bool> op_is_null;
  Named<int> root;
  Named<bool> base_is_null;
  Named<int64_t> window_size;
  Named<int> unit;
  Named<bool> result_is_null;  // a pointer through which the call returns something
};

// Which sides of a collective count on this rank, and how.
struct Shape {
  bool sends = false;
  bool receives = false;
  bool send_may_be_in_place = false;
  bool recv_may_be_in_place = false;
  bool sends_to_each = false;  // the count is for each rank, not in all
  bool receives_from_each = false;
};

constexpr Shape shape_of(Role role, int rank, int root) {
  const bool at_root = rank == root;
  switch (role) {
    case Role::kBroadcast:  // its one buffer stands on the sending side
      return {.sends = true};
    case Role::kGather:
      return {.sends = true, .receives = at_root, .send_may_be_in_place = at_root, .receives_from_each = true};
    case Role::kScatter:
      return {.sends = at_root, .receives = true, .recv_may_be_in_place = at_root, .sends_to_each = true};
    case Role::kAllgather:
      return {.sends = true, .receives = true, .send_may_be_in_place = true, .receives_from_each = true};
    case Role::kAlltoall:
      return {true, true, true, false, true, true};
    case Role::kReduce:
      return {.sends = true, .receives = at_root, .send_may_be_in_place = at_root};
    case Role::kExscan:
      return {.sends = true, .receives = rank > 0, .send_may_be_in_place = true};
    case Role::kAllreduce:
    case Role::kReduceScatter:
    case Role::kScan:
      return {.sends = true, .receives = true, .send_may_be_in_place = true};
    default:
      return {};
  }
}

// "count is -1, but it must not be negative", for the first rule that is broken.
std::optional<std::string> broken_rule(const CallFacts& call);

}  // namespace mpitune
