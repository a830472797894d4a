// The handlers of waits and tests, and of the other calls that end a request. The common ones are inlined.
#pragma once

#include <optional>

#include "pmpi/binding/checking/compare_messages.h"
#include "pmpi/binding/checking/pending_memory.h"
#include "pmpi/binding/checking/point_to_point.h"
#include "pmpi/binding/recording/messages.h"

namespace mpitune {

// Supplies the statuses if the program ignores them. The MPI gets their address, so they are an object of their own:
// the compiler would otherwise take everything beside them for changed.
class OwnStatuses {
 public:
  MPITUNE_HOT OwnStatuses(const Arguments& arguments, int count) {
    const bool has_one_status =
        !arguments.has(Kind::kSendCount) || (arguments.has(Kind::kIndex) && !arguments.has(Kind::kOutcount));
    if (arguments.get<MPI_Status*>(Kind::kStatus) != MPI_STATUS_IGNORE) return;
    if (!has_one_status && count > std::ssize(few_)) many_.reset(new (std::nothrow) MPI_Status[count]);
    arguments.set(Kind::kStatus, has_one_status || count <= std::ssize(few_) ? few_.data() : many_.get());
  }

 private:
  std::array<MPI_Status, 16> few_;
  std::unique_ptr<MPI_Status[]> many_;
};

// The requests that a wait or test has completed, as indices into its array, with the status of each.
class Completed {
 public:
  MPITUNE_HOT Completed(const Arguments& arguments, int count) : arguments_(arguments), count_(count) {}

  [[nodiscard]] MPITUNE_HOT bool has_statuses() const { return arguments_.get<Word>(Kind::kStatus) != 0; }
  [[nodiscard]] MPITUNE_HOT bool any() const {
    if (arguments_.has(Kind::kOutcount)) return *arguments_.get<const int*>(Kind::kOutcount) != 0;
    return *arguments_.get<const int*>(Kind::kFlag) != 0;
  }
  [[nodiscard]] MPITUNE_HOT int size() const {
    const int count = count_;  // a reference to a member would keep this object in memory
    if (arguments_.has(Kind::kOutcount)) return std::clamp(*arguments_.get<const int*>(Kind::kOutcount), 0, count);
    return arguments_.has(Kind::kIndex) ? std::min(count, 1) : count;
  }
  // Negative if all requests were null or inactive.
  [[nodiscard]] MPITUNE_HOT int place(int index) const {
    const int place = arguments_.has(Kind::kIndex) ? arguments_.get<const int*>(Kind::kIndex)[index] : index;
    return place < count_ ? place : -1;
  }
  [[nodiscard]] MPITUNE_HOT const MPI_Status& status(int index) const {
    return arguments_.get<const MPI_Status*>(Kind::kStatus)[index];
  }

 private:
  const Arguments& arguments_;
  int count_;
};

// Records and checks a request that has ended. `error` is that of this request alone.
MPITUNE_HOT void finish_request(const Call& call, const Request& request, const MPI_Status& status, int error) {
  if (!request.is_transfer()) return record_request_end(call, request);
  const MessageInfo arrived = record_transfer_end(call, request, status, error);
  if (call.is_strict() && request.receive && request.payload) finish_comparing_request(request, arrived, error);
}

MPITUNE_HOT void finish_requests(const Call& call, const Completed& completed, size_t first, uint64_t reuses,
                                 int result) {
  const int result_class = error_class_of(result);
  const auto* const now = call.arguments().get<const MPI_Request*>(Kind::kRequest);
  for (int index = 0; index < completed.size(); ++index) {
    const int place = completed.place(index);
    if (place < 0) continue;
    const Word handle = call.thread().awaited[first + place];
    const int error =
        result_class == MPI_ERR_IN_STATUS ? error_class_of(completed.status(index).MPI_ERROR) : result_class;
    const bool has_ended = error == MPI_SUCCESS || error == MPI_ERR_TRUNCATE || now[place] == MPI_REQUEST_NULL;
    if (handle == word_of(MPI_REQUEST_NULL) || !has_ended) continue;
    if (call.is_strict()) [[unlikely]]
      release_pending_memory(handle);
    const CompletedRequest ended = complete_request(handle, call.thread(), reuses, now[place] != MPI_REQUEST_NULL);
    if (ended.request != nullptr) finish_request(call, *ended.request, completed.status(index), error);
  }
}

MPITUNE_HOT int handle_completion(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const int count = request_count(arguments);
  if (const Violation violation = check_completion(arguments, count)) return call.pass_invalid(violation);
  OwnStatuses statuses(arguments, count);
  const Completed completed(arguments, count);
  const auto first = call.thread().awaited.push(arguments.get<const MPI_Request*>(Kind::kRequest), count);
  if (!first || (count > 0 && !completed.has_statuses())) {
    arguments.set(Kind::kStatus,
                  completed.has_statuses() ? arguments.get<MPI_Status*>(Kind::kStatus) : MPI_STATUS_IGNORE);
    return call.pass_invalid({});
  }
  const uint64_t reuses = reuses_so_far();
  std::optional<int> status;
  if (arguments.function->polls) {
    status = call.poll(0, kNoPeer, 0, [&] { return completed.any(); });
  } else {
    call.enter();
    status = call.forward();
  }
  if (status) finish_requests(call, completed, *first, reuses, *status);
  call.thread().awaited.pop(*first);
  if (!status) return MPI_SUCCESS;
  call.leave(MPI_SUCCESS);  // the records of what has ended hold, whatever else failed
  if (*status != MPI_SUCCESS) after_failure(arguments);
  return *status;
}

int handle_cancel(Arguments arguments);
int handle_request_free(Arguments arguments);

}  // namespace mpitune
