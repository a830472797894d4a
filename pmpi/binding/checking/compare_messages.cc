#include "pmpi/binding/checking/compare_messages.h"

#include <fmt/format.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "common/clock.h"
#include "common/text.h"
#include "pmpi/binding/checking/comparison.h"
#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/checking/private_messages.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/services/rank.h"
#include "pmpi/binding/state/mpi_state.h"
#include "pmpi/binding/state/tracking.h"
#include "protocol/announcement.h"

namespace mpitune {

// What a request sends and expects, kept until it ends.
struct Payload {
  Contents sent;
  Contents received;
  uintptr_t receive_buffer = 0;    // where it is received, if that has no gaps
  bool errors_were_fatal = false;  // when the request was made
};

namespace {

Contents contents_of(const Data& data) { return {data.type->signature, data.count, data.bytes(), data.type->name}; }

std::string text_of(const Contents& contents) {
  return contents.count > 0 ? fmt::format("{} x {}", contents.count, contents.type.data()) : "no data";
}

// It is sent as it is in memory, followed by the path of the caller's module.
struct Description {
  uint64_t communicator = 0;
  int tag = 0;
  Contents contents;
  uint64_t offset = 0;
  uint16_t function = 0;
  bool in_order = false;
};

Description description_in(const std::string& bytes) {
  Description description;
  std::memcpy(&description, bytes.data(), sizeof description);
  return description;
}

// Descriptions that have come before their messages were received.
class EarlyDescriptions {
 public:
  using Key = std::tuple<uint64_t, int, int>;  // the communicator, the sender in MPI_COMM_WORLD, and the tag

  void add(PrivateMessage message) {
    constexpr size_t kMostKept = 65536;
    const Description description = description_in(message.bytes);
    const std::lock_guard held(lock_);
    if (waiting_.size() >= kMostKept) has_overflowed_ = true;
    if (has_overflowed_) return waiting_.clear();
    waiting_.emplace(Key(description.communicator, message.source, description.tag), std::move(message.bytes));
  }
  std::optional<std::string> take(const Key& envelope) {
    const std::lock_guard held(lock_);
    const auto oldest = waiting_.lower_bound(envelope);
    if (oldest == waiting_.end() || oldest->first != envelope) return std::nullopt;
    return std::move(waiting_.extract(oldest).mapped());
  }
  void forget(uint64_t communicator) {
    const std::lock_guard held(lock_);
    waiting_.erase(waiting_.lower_bound({communicator, 0, 0}), waiting_.upper_bound({communicator, INT32_MAX, 0}));
  }
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

 private:
  std::mutex lock_;
  std::multimap<Key, std::string> waiting_;
  std::atomic<bool> has_overflowed_ = false;
};

EarlyDescriptions& early_descriptions() {
  static auto* const only = new EarlyDescriptions;
  return *only;
}

bool threads_may_interleave() { return mpi_state.thread_level == MPI_THREAD_MULTIPLE && has_several_threads(); }

void send_description(const Communicator& communicator, const MessageInfo& send, const Contents& contents,
                      const Function& function, const void* site) {
  const CodeAddress place = site_of(site);
  const bool in_order = communicator.comparison->compares_messages && !threads_may_interleave();
  const Description description{communicator.id, send.tag, contents, place.offset, function.id, in_order};
  send_in_background(std::string(reinterpret_cast<const char*>(&description), sizeof description) + place.module,
                     communicator.world_ranks[send.peer], kDescriptionTag);
}

// It was sent before the message. If it does not come, the send was not a wrapped call.
std::optional<std::string> await_description(const Communicator& communicator, const MessageInfo& arrived) {
  constexpr double kSecondsToWait = 2;
  const int sender = communicator.world_ranks[arrived.peer];
  EarlyDescriptions& early = early_descriptions();
  for (const double end = now_seconds() + kSecondsToWait;;) {
    if (auto found = early.take({communicator.id, sender, arrived.tag})) return found;
    if (auto message = receive_description(sender)) {
      early.add(std::move(*message));
    } else if (now_seconds() >= end || early.has_overflowed() || private_communicator() == MPI_COMM_NULL) {
      return std::nullopt;
    }
  }
}

// Senders go on describing their messages, and those descriptions must not pile up inside the MPI.
void discard_descriptions(const Communicator& communicator) {
  while (auto message = receive_description(MPI_ANY_SOURCE)) early_descriptions().add(std::move(*message));
  early_descriptions().forget(communicator.id);
}

bool could_match(const MessageInfo& wanted, const MessageInfo& message) {
  return (wanted.peer == kAny || wanted.peer == message.peer) && (wanted.tag == kAny || wanted.tag == message.tag);
}

// Descriptions are taken in the order in which receives complete, and belong to them in the order of their posting.
bool leave_queue(Comparison& comparison, uint64_t number, const MessageInfo& arrived) {
  const std::lock_guard held(comparison.lock);
  bool in_order = !threads_may_interleave();
  for (auto receive = comparison.posted.begin(); receive != comparison.posted.end(); ++receive) {
    if (receive->number == number) {
      in_order &= !receive->overtaken;
      comparison.posted.erase(receive);
      break;
    }
    if (!arrived || !could_match(receive->wanted, arrived)) continue;
    receive->overtaken = true;
    in_order = false;
  }
  return in_order;
}

// A receive that has ended.
struct Receipt {
  uint64_t request;  // 0 for a blocking call
  MessageInfo arrived;
  bool knows_size;  // of the message that has arrived
  const Contents& expected;
  const Function& function;
  const void* site;
  bool ends_job;
};

void report_mismatch(const Communicator& communicator, const Receipt& receipt, const std::string& described) {
  const Description sent = description_in(described);
  const int sender = communicator.world_ranks[receipt.arrived.peer];
  const int receiver = own_world_rank();
  const bool fits = sent.contents.bytes <= receipt.expected.bytes;
  Announcement announcement{
      {.id = "message-mismatch",
       .message =
           fmt::format("a message from rank {} to rank {} with tag {} {}", sender, receiver, sent.tag,
                       fits ? "does not match the type signature of its receive" : "is longer than its receive buffer"),
       .remedy = "use matching datatypes in both calls, and a receive buffer that is large enough",
       .ranks = {std::min(sender, receiver), std::max(sender, receiver)}}};
  announcement.finding.evidence = {
      fmt::format("rank {}: {} of {}, at {}", sender, kFunctions.at(sent.function).name, text_of(sent.contents),
                  announcement.mention({described.substr(sizeof sent), sent.offset})),
      fmt::format("rank {}: {} of {}, at {}", receiver, receipt.function.name, text_of(receipt.expected),
                  announcement.mention(site_of(receipt.site)))};
  raise_suppressible(std::move(announcement), receipt.site, receipt.ends_job);
}

void compare_message(Communicator& communicator, const Receipt& receipt) {
  if (!communicator.comparison->compares_messages) return discard_descriptions(communicator);
  const MessageInfo& arrived = receipt.arrived;
  const bool in_order = leave_queue(*communicator.comparison, receipt.request, arrived);
  if (arrived.peer < 0 || arrived.peer >= communicator.peers || arrived.tag < 0) return;
  const auto described = await_description(communicator, arrived);
  if (!described) return stop_comparing_messages(communicator);
  const Description sent = description_in(*described);
  if (!in_order || !sent.in_order) return;
  // It then belongs to a message that was refused, cancelled, or received by an unwrapped call.
  if (receipt.knows_size && sent.contents.bytes != arrived.bytes) return stop_comparing_messages(communicator);
  if (sent.contents.bytes > receipt.expected.bytes ||
      !can_receive(sent.contents.signature, sent.contents.count, receipt.expected.signature))
    report_mismatch(communicator, receipt, *described);
}

// It is read again here, so that the hot path need not keep it.
Data data_on(const Arguments& arguments, const Side& side) {
  const bool is_matched = arguments.has(Kind::kMessage) && side.peer == Kind::kSource;
  if (!arguments.has(side.type) || (arguments.peer(side.peer) == kNoPeer && !is_matched))
    return data_at(0, 0, &kNoDatatype);
  return this_thread->data(arguments, side);
}

bool has_message(int error) {
  const int error_class = error_class_of(error);
  return error_class == MPI_SUCCESS || error_class == MPI_ERR_TRUNCATE;
}

// A receive that is being posted, into the buffer of one that seems to be pending.
struct Overlap {
  const Function* function = nullptr;
  const void* site = nullptr;
  const void* other_site = nullptr;
};
constinit thread_local Overlap suspected_overlap;

// Benchmarks do this on purpose, so it never ends the job.
void warn_of_overlap(const Overlap& overlap) {
  Announcement announcement{{.id = "invalid-argument", .remedy = "give each pending receive a buffer of its own"}};
  const std::string here = announcement.mention(site_of(overlap.site));
  announcement.finding.message =
      fmt::format("{} on rank {}: its buffer overlaps that of a pending receive (posted at {}), at {}",
                  overlap.function->name, own_world_rank(), announcement.mention(site_of(overlap.other_site)), here);
  raise_finding(std::move(announcement), overlap.site, false);
}

void join_queue(const Request& request) {
  constexpr ptrdiff_t kLatestCompared = 32;
  constexpr size_t kMostPosted = 4096;  // each completion may walk through all of them
  const Payload& payload = *request.payload;
  const PostedReceive own{request.number, request.receive, payload.receive_buffer,
                          payload.receive_buffer == 0 ? 0 : payload.receive_buffer + payload.received.bytes,
                          request.site};
  Comparison& comparison = *request.communicator->comparison;
  // Its end may not be seen, so it cannot be left to that.
  if (!comparison.compares_messages) return discard_descriptions(*request.communicator);
  std::unique_lock held(comparison.lock);
  auto& posted = comparison.posted;
  const auto other = std::find_if(posted.end() - std::min(kLatestCompared, std::ssize(posted)), posted.end(),
                                  [&](const PostedReceive& earlier) {
                                    return std::max(earlier.first, own.first) < std::min(earlier.end, own.end);
                                  });
  if (other != posted.end()) suspected_overlap = {request.function, request.site, other->site};
  posted.push_back(own);
  const bool is_full = posted.size() > kMostPosted;
  held.unlock();
  if (is_full) stop_comparing_messages(*request.communicator);
}

}  // namespace

void describe_message(Arguments arguments, Communicator& communicator, int peer, int tag) noexcept {
  or_nothing([&] {
    send_description(communicator, {peer, tag}, contents_of(data_on(arguments, kSending)), *arguments.function,
                     arguments.caller);
  });
}

Contents expected_contents(Arguments arguments) noexcept { return contents_of(data_on(arguments, kReceiving)); }

void check_received(Arguments arguments, Communicator& communicator, const Contents& expected, const MPI_Status& status,
                    int error) noexcept {
  if (!has_message(error)) return stop_comparing_messages(communicator);
  or_nothing([&] {
    compare_message(communicator, {0,
                                   {status.MPI_SOURCE, status.MPI_TAG, bytes_in(status)},
                                   error == MPI_SUCCESS,
                                   expected,
                                   *arguments.function,
                                   arguments.caller,
                                   ends_job_at(communicator)});
  });
}

std::shared_ptr<const Payload> make_payload(Arguments arguments, const Communicator& communicator) noexcept {
  const Data sent = data_on(arguments, kSending);
  const Data received = data_on(arguments, kReceiving);
  return or_nothing([&] {
    return std::make_shared<const Payload>(Payload{contents_of(sent), contents_of(received),
                                                   received.type->predefined ? received.buffer : 0,
                                                   errors_are_fatal(communicator)});
  });
}

void begin_comparing_request(const Request& request) noexcept {
  or_nothing([&] {
    if (request.send)
      send_description(*request.communicator, request.send, request.payload->sent, *request.function, request.site);
    if (request.receive) join_queue(request);
  });
}

void after_posting_receives() noexcept {
  const Overlap overlap = std::exchange(suspected_overlap, {});
  if (overlap.function != nullptr && !has_lost_track()) or_nothing([&] { warn_of_overlap(overlap); });
}

void finish_comparing_request(const Request& request, MessageInfo arrived, int error) noexcept {
  Communicator& communicator = *request.communicator;
  or_nothing([&] {
    if (!has_message(error) || (arrived && (arrived.peer < 0 || arrived.tag < 0)))
      stop_comparing_messages(communicator);
    const bool knows_size = error == MPI_SUCCESS && !request.function->has(Kind::kDest);
    compare_message(communicator, {request.number, arrived, knows_size, request.payload->received, *request.function,
                                   request.site, request.payload->errors_were_fatal && ends_job_at(communicator)});
  });
}

void stop_comparing_messages(Communicator& communicator) noexcept {
  if (!communicator.comparison) return;
  const std::lock_guard held(communicator.comparison->lock);
  communicator.comparison->compares_messages = false;
  communicator.comparison->posted.clear();
}

}  // namespace mpitune
