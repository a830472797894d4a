// Finds the MPI call that a thread is in, from its latest records.
#pragma once

#include <span>
#include <vector>

#include "tracing/journal/record.h"

namespace mpitune {

// The innermost call that has not returned, from its kEnter on and without the calls inside it. None outside a call.
inline std::vector<Record> open_call(std::span<const Record> latest) {
  std::vector<Record> records;
  int closed = 0;
  for (auto record = latest.rbegin(); record != latest.rend(); ++record) {
    if (record->kind == RecordKind::kLeave) ++closed;
    if (closed == 0) records.push_back(*record);
    if (record->kind == RecordKind::kEnter && closed-- == 0) return {records.rbegin(), records.rend()};
  }
  return {};
}

}  // namespace mpitune
