#include "pmpi/binding/checking/by_kinds.h"

namespace mpitune {
namespace {

// Only communication needs a type to be committed.
Violation check_component_type(const Datatype& type, Kind kind, int index = -1) {
  Violation violation = type.state == HandleState::kUncommitted ? Violation() : check_handle(type.state, kind);
  violation.detail = index + 1;
  return violation;
}

Violation check_blocks(const Arguments& arguments, Thread& thread, int64_t count) {
  for (const Kind kind : {Kind::kBlockLengths, Kind::kTypes}) {
    if (count > 0 && arguments.has(kind) && arguments.get<Word>(kind) == 0) return {Rule::kNullPointer, kind};
  }
  for (int index = 0; index < std::min<int64_t>(count, INT32_MAX); ++index) {
    const int64_t length = arguments.count(Kind::kBlockLengths, index);
    if (length < 0) return {Rule::kNegative, Kind::kBlockLengths, index + 1, length};
    if (!arguments.has(Kind::kTypes) || length == 0) continue;
    const Datatype& type = thread.datatypes[word_of(arguments.get<const MPI_Datatype*>(Kind::kTypes)[index])];
    if (const Violation violation = check_component_type(type, Kind::kTypes, index)) return violation;
  }
  return {};
}

}  // namespace

Violation check_data_by_kinds(Arguments arguments, Thread& thread) noexcept {
  if (arguments.has(Kind::kSendBuffer)) return check_data(thread.data(arguments, kSending), kSending);
  for (const Kind kind : {Kind::kSendCount, Kind::kBlockLength}) {
    if (arguments.has(kind) && arguments.count(kind) < 0) return {Rule::kNegative, kind, 0, arguments.count(kind)};
  }
  const int64_t count = arguments.has(Kind::kSendCount) ? arguments.count(Kind::kSendCount) : 1;
  if (arguments.has(Kind::kSendType) && count > 0) {
    if (const Violation violation = check_component_type(thread.datatype(arguments, Kind::kSendType), Kind::kSendType))
      return violation;
  }
  if (arguments.has(Kind::kOp)) {
    const Data data = thread.data(arguments, kSending);
    return check_operation(thread.operation(arguments), data, data.type->reductions);
  }
  return arguments.has(Kind::kBlockLengths) ? check_blocks(arguments, thread, count) : Violation();
}

}  // namespace mpitune
