#include "tracing/journal/packing.h"

#include "common/error.h"

namespace mpitune {

void Packer::unpack(std::string_view bytes, std::vector<Record>& records) {
  const char* next = bytes.data();
  const char* const end = next + bytes.size();
  const auto byte = [&]() -> uint64_t {
    if (next == end) throw Error("a record is cut short");
    return static_cast<uint8_t>(*next++);
  };
  const auto difference = [&] {
    uint64_t bits = 0;
    for (unsigned shift = 0, more = 128; more != 0; shift += 7) {
      const uint64_t part = byte();
      bits |= (part & 127U) << (shift & 63U);
      more = part & 128U;
    }
    return bits >> 1U ^ (0 - (bits & 1U));
  };
  std::array<Fields, kSlots> recent{};
  uint64_t time = 0;
  while (next != end) {
    Fields& fields = recent[byte()];
    const uint64_t mask = byte();
    time += difference();
    if ((mask & 1U) != 0) fields.sort += difference();
    if ((mask & 2U) != 0) fields.communicator += difference();
    if ((mask & 4U) != 0) fields.peer += difference();
    if ((mask & 8U) != 0) fields.tag += difference();
    if ((mask & 16U) != 0) fields.first += difference();
    if ((mask & 32U) != 0) fields.second += difference();
    // Field by field: a record that is put together and then copied stalls the processor.
    Record& record = records.emplace_back();
    record.time = time;
    record.kind = static_cast<RecordKind>(fields.sort & 0xFFFFU);
    record.function = static_cast<uint16_t>(fields.sort >> 16U);
    record.communicator = fields.communicator;
    record.peer = static_cast<int32_t>(fields.peer);
    record.tag = static_cast<int32_t>(fields.tag);
    record.first = fields.first;
    record.second = fields.second;
  }
}

}  // namespace mpitune
