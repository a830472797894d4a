#include "pmpi/binding/handlers/completions.h"

#include <optional>

#include "common/text.h"
#include "pmpi/binding/checking/compare_messages.h"
#include "pmpi/binding/checking/pending_memory.h"
#include "pmpi/binding/checking/point_to_point.h"
#include "pmpi/binding/recording/messages.h"

namespace mpitune {
namespace {

// The requests that a wait or test has completed, as indices into its array, with the status of each. It supplies the
// statuses if the program ignores them.
class Completed {
 public:
  Completed(const Arguments& arguments, int count) : arguments_(arguments), count_(count) {
    const bool has_one_status =
        !arguments.has(Kind::kSendCount) || (arguments.has(Kind::kIndex) && !arguments.has(Kind::kOutcount));
    if (arguments.get<MPI_Status*>(Kind::kStatus) != MPI_STATUS_IGNORE) return;
    if (!has_one_status && count > std::ssize(few_)) many_.reset(new (std::nothrow) MPI_Status[count]);
    arguments.set(Kind::kStatus, has_one_status || count <= std::ssize(few_) ? few_.data() : many_.get());
  }

  [[nodiscard]] bool has_statuses() const { return arguments_.get<Word>(Kind::kStatus) != 0; }
  [[nodiscard]] bool any() const {
    if (arguments_.has(Kind::kOutcount)) return *arguments_.get<const int*>(Kind::kOutcount) != 0;
    return *arguments_.get<const int*>(Kind::kFlag) != 0;
  }
  [[nodiscard]] int size() const {
    if (arguments_.has(Kind::kOutcount)) return std::clamp(*arguments_.get<const int*>(Kind::kOutcount), 0, count_);
    return arguments_.has(Kind::kIndex) ? std::min(count_, 1) : count_;
  }
  // Negative if all requests were null or inactive.
  [[nodiscard]] int place(int index) const {
    const int place = arguments_.has(Kind::kIndex) ? arguments_.get<const int*>(Kind::kIndex)[index] : index;
    return place < count_ ? place : -1;
  }
  [[nodiscard]] const MPI_Status& status(int index) const {
    return arguments_.get<const MPI_Status*>(Kind::kStatus)[index];
  }

 private:
  const Arguments& arguments_;
  int count_;
  std::array<MPI_Status, 16> few_;
  std::unique_ptr<MPI_Status[]> many_;
};

void finish_requests(const Call& call, const Completed& completed, size_t first, int result) {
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
    if (check_options.is_strict) [[unlikely]]
      release_pending_memory(handle);
    const auto request = take_request(handle, call.thread(), now[place] != MPI_REQUEST_NULL);
    if (request && request->active) finish_request(call, *request, completed.status(index), error);
  }
}

}  // namespace

void finish_request(const Call& call, const Request& request, const MPI_Status& status, int error) noexcept {
  if (!request.is_transfer()) return record_request_end(call, request);
  const MessageInfo arrived = record_transfer_end(call, request, status, error);
  if (request.receive && request.payload) finish_comparing_request(request, arrived, error);
}

int handle_completion(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const int count = request_count(arguments);
  if (const Violation violation = check_completion(arguments, count)) return call.pass_invalid(violation);
  const Completed completed(arguments, count);
  const auto first = call.thread().awaited.push(arguments.get<const MPI_Request*>(Kind::kRequest), count);
  if (!first || (count > 0 && !completed.has_statuses())) {
    arguments.set(Kind::kStatus,
                  completed.has_statuses() ? arguments.get<MPI_Status*>(Kind::kStatus) : MPI_STATUS_IGNORE);
    return call.pass_invalid({});
  }
  std::optional<int> status;
  if (arguments.function->polls) {
    status = call.poll(0, kNoPeer, 0, [&] { return completed.any(); });
  } else {
    call.enter();
    status = call.forward();
  }
  if (status) finish_requests(call, completed, *first, *status);
  call.thread().awaited.pop(*first);
  if (!status) return MPI_SUCCESS;
  call.leave(MPI_SUCCESS);  // the records of what has ended hold, whatever else failed
  if (*status != MPI_SUCCESS) after_failure(arguments);
  return *status;
}

int handle_cancel(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(check_one_request(arguments))) return call.pass();
  if (auto request = take_request(word_of(*arguments.get<MPI_Request*>(Kind::kRequest)), call.thread(), false)) {
    if (request->payload && request->send) stop_comparing_messages(*request->communicator);
    request->may_be_cancelled = true;
    add_request(std::move(*request));
  }
  return call.pass();
}

int handle_request_free(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(check_one_request(arguments))) return call.pass();
  const auto request = take_request(word_of(*arguments.get<MPI_Request*>(Kind::kRequest)), call.thread(), false);
  call.enter();
  const int status = call.forward();
  // Nobody learns how it ends: a send is taken to succeed, and a receive is given up.
  if (request && request->active) finish_request(call, *request, {}, MPI_ERR_PENDING);
  if (request && request->active && request->may_be_cancelled) lose_track();
  return call.leave(status);
}

}  // namespace mpitune
