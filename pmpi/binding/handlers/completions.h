// Waits and tests, and the other ways in which a request ends.
#pragma once

#include "pmpi/binding/handlers/transfers.h"

namespace mpitune {

MPITUNE_HOT int request_count(const Arguments& arguments) {
  return arguments.has(Kind::kSendCount) ? arguments.get<int>(Kind::kSendCount) : 1;
}

MPITUNE_HOT Violation check_requests(const Arguments& arguments, int count) {
  if (count < 0) return {Rule::kNegative, Kind::kSendCount, 0, count};
  if (const Violation violation = arguments.check_pointers()) return violation;
  if (count == 0) return {};
  if (arguments.get<Word>(Kind::kRequest) == 0) return {Rule::kNullPointer, Kind::kRequest};
  if (arguments.has(Kind::kIndex) && arguments.get<Word>(Kind::kIndex) == 0) return {Rule::kNullPointer, Kind::kIndex};
  return check_status(arguments);
}

// `error` is of this request alone.
[[gnu::noinline]] void record_completion(const Call& call, const Request& request, const MPI_Status& status,
                                         int error) noexcept;

[[gnu::noinline]] int handle_completion(Arguments arguments);
int handle_cancel(Arguments arguments);
int handle_request_free(Arguments arguments);

}  // namespace mpitune
