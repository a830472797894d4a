// Compresses records for the journal, without loss. A program repeats its calls, so each record is stored as its
// difference from a recent similar one: a byte that names the slot of that one, a byte with a bit for each field that
// differs, and then the differences, as signed numbers of seven bits a byte.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "common/hash.h"
#include "tracing/journal/record.h"

namespace mpitune {

class Packer {
 public:
  static constexpr size_t kSlots = 256;
  static constexpr size_t kMostBytes = 2 + 3 * 10 + 4 * 5;  // for one record

  explicit Packer(char* out) : out_(out) {}

  void add(const Record& record, uint64_t time) {
    const uint32_t sort = sort_of(record);
    const uint64_t place = record.kind == RecordKind::kEnter ? record.first : static_cast<uint32_t>(record.peer);
    const size_t slot = ((place << 32U | sort) * kHashFactor) >> 56U;
    Fields& recent = recent_[slot];
    char* const head = out_;
    char* out = put(head + 2, static_cast<int64_t>(time - time_));
    unsigned mask = 0;
    const auto compare = [&]<class Field>(Field& known, Field value, unsigned bit) {
      if (known == value) return;
      out = put(out, static_cast<std::make_signed_t<Field>>(value - known));
      known = value;
      mask |= bit;
    };
    compare(recent.sort, sort, 1);
    compare(recent.communicator, record.communicator, 2);
    compare(recent.peer, static_cast<uint32_t>(record.peer), 4);
    compare(recent.tag, static_cast<uint32_t>(record.tag), 8);
    compare(recent.first, record.first, 16);
    compare(recent.second, record.second, 32);
    head[0] = static_cast<char>(slot);
    head[1] = static_cast<char>(mask);
    time_ = time;
    out_ = out;
  }
  [[nodiscard]] const char* end() const { return out_; }

  // Appends the records. Throws if the bytes end inside one.
  static void unpack(std::string_view bytes, std::vector<Record>& records);

 private:
  struct Fields {
    uint32_t sort, communicator, peer, tag;
    uint64_t first, second;
  };

  static uint32_t sort_of(const Record& record) {
    return static_cast<uint32_t>(record.kind) | uint32_t{record.function} << 16U;
  }
  static char* put(char* out, int64_t difference) {
    uint64_t bits = static_cast<uint64_t>(difference) << 1U ^ static_cast<uint64_t>(difference >> 63U);
    for (; bits >= 128; bits >>= 7U) *out++ = static_cast<char>(bits | 128U);
    *out++ = static_cast<char>(bits);
    return out;
  }

  char* out_;
  uint64_t time_ = 0;
  std::array<Fields, kSlots> recent_{};
};

}  // namespace mpitune
