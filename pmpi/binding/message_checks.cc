#include "pmpi/binding/message_checks.h"

#include <list>

#include "common/clock.h"
#include "pmpi/binding/callers.h"
#include "pmpi/binding/shadow.h"
#include "pmpi/binding/validation.h"
#include "pmpi/lifecycle/lifecycle.h"

namespace mpitune {

struct Contents {
  Signature signature;
  int64_t count = 0;
  uint64_t bytes = 0;
  TypeName type{};

  static Contents of(const Data& data) { return {data.type->signature, data.count, data.bytes(), data.type->name}; }
  [[nodiscard]] std::string text() const { return count > 0 ? fmt::format("{} x {}", count, type.data()) : "no data"; }
};

struct Payload {
  Contents sent;
  Contents received;
  uintptr_t room = 0;  // where it is received, if that has no gaps
};

namespace {

struct MessageNote {
  uint64_t communicator = 0;
  Contents contents;
  uint64_t offset = 0;
  uint16_t function = 0;
  bool in_order = false;
  std::array<char, 1024> module{};  // sent only as far as it is used
};

struct Outbox {
  std::mutex lock;
  std::list<std::pair<MessageNote, MPI_Request>> notes;
};

Outbox& outbox() {
  static auto* const only = new Outbox;
  return *only;
}

bool threads_may_interleave() { return watch.thread_level == MPI_THREAD_MULTIPLE && has_several_threads(); }

void send_note(Communicator& communicator, const Half& send, const Contents& contents, const Function& function,
               const void* site) {
  Shadow& shadow = *communicator.shadow;
  const CodeAddress place = site_of(site);
  decltype(Outbox::notes) notes;
  auto& [note, request] =
      notes.emplace_back(MessageNote{communicator.id, contents, place.offset, function.id}, MPI_REQUEST_NULL);
  const size_t size = offsetof(MessageNote, module) + place.module.copy(note.module.data(), note.module.size() - 1);
  note.in_order = shadow.compares_messages && !threads_may_interleave();
  if (shadow.comm == MPI_COMM_NULL) return;
  PMPI_Isend(&note, static_cast<int>(size), MPI_BYTE, send.peer, send.tag, shadow.comm, &request);
  if (const std::lock_guard held(outbox().lock); !outbox().notes.empty())
    notes.splice(notes.end(), outbox().notes, outbox().notes.begin());
  notes.remove_if([](auto& sent) {
    int done = 0;
    return PMPI_Test(&sent.second, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0;
  });
  const std::lock_guard held(outbox().lock);
  outbox().notes.splice(outbox().notes.end(), notes);
}

// It was sent before the message. If it does not come, the send went past the wrappers.
std::optional<MessageNote> receive_note(Communicator& communicator, const Half& arrived, double patience) {
  const double end = now_seconds() + patience;
  for (int found = 0; communicator.shadow->comm != MPI_COMM_NULL;) {
    MPI_Message message = MPI_MESSAGE_NULL;
    if (PMPI_Improbe(arrived.peer, arrived.tag, communicator.shadow->comm, &found, &message, MPI_STATUS_IGNORE) !=
        MPI_SUCCESS)
      break;
    if (found == 0 && now_seconds() >= end) break;
    if (found == 0) continue;
    MessageNote note;
    PMPI_Mrecv(&note, sizeof note, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    if (note.communicator == communicator.id) return note;  // or else a freed communicator left it
  }
  return std::nullopt;
}

bool could_take(const Half& wanted, const Half& message) {
  return (wanted.peer == kAny || wanted.peer == message.peer) && (wanted.tag == kAny || wanted.tag == message.tag);
}

// Notes are taken in the order in which receives complete, and belong to them in the order in which they were posted.
bool leave_queue(Shadow& shadow, uint64_t number, const Half& arrived) {
  bool in_order = !threads_may_interleave();
  for (auto receive = shadow.posted.begin(); receive != shadow.posted.end(); ++receive) {
    if (receive->number == number) {
      in_order &= !receive->overtaken;
      shadow.posted.erase(receive);
      break;
    }
    if (!arrived || !could_take(receive->wanted, arrived)) continue;
    receive->overtaken = true;
    in_order = false;
  }
  return in_order;
}

void compare_message(Communicator& communicator, uint64_t number, const Half& arrived, const Contents& room,
                     const Function& function, const void* site, bool stops) {
  Shadow& shadow = *communicator.shadow;
  std::unique_lock held(shadow.lock);
  const bool in_order = leave_queue(shadow, number, arrived);
  held.unlock();
  const bool compares = shadow.compares_messages;
  if (arrived.peer < 0 || arrived.peer >= communicator.peers || arrived.tag < 0) return;
  const auto note = receive_note(communicator, arrived, compares ? 2 : 0);
  if (!note) return stop_comparing_messages(communicator);
  if (!compares || !in_order || !note->in_order) return;
  const Contents& sent = note->contents;
  const bool fits = sent.bytes <= room.bytes;
  if (fits && can_receive(sent.signature, sent.count, room.signature)) return;
  const int sender = communicator.world_ranks[arrived.peer];
  const int receiver = watch.lifecycle->rank();
  Announcement announcement{
      {.id = "message-mismatch",
       .message = fmt::format("a message from rank {} to rank {} with tag {} {}", sender, receiver, arrived.tag,
                              fits ? "has another type signature than its receive" : "is longer than its receive"),
       .remedy = "give both calls the same basic types, and the receive enough room",
       .ranks = {std::min(sender, receiver), std::max(sender, receiver)}}};
  announcement.finding.evidence = {fmt::format("rank {}: {} of {}, at {}", sender, kFunctions.at(note->function).name,
                                               sent.text(), announcement.mention({note->module.data(), note->offset})),
                                   fmt::format("rank {}: {} of {}, at {}", receiver, function.name, room.text(),
                                               announcement.mention(site_of(site)))};
  raise_finding(std::move(announcement), site, stops);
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

// Benchmarks do this on purpose, so it never ends the job.
void warn_of_overlap(const Request& request, const void* other) {
  Announcement announcement{{.id = "invalid-argument", .remedy = "give each pending receive memory of its own"}};
  const std::string here = announcement.mention(site_of(request.site));
  announcement.finding.message =
      fmt::format("{} on rank {}: its buffer overlaps that of a pending receive from {}, at {}", request.function->name,
                  watch.lifecycle->rank(), announcement.mention(site_of(other)), here);
  raise_finding(std::move(announcement), request.site, false);
}

void join_queue(const Request& request) {
  constexpr ptrdiff_t kLookedAt = 32;
  const Payload& payload = *request.payload;
  const PostedReceive own{request.number, request.receive, payload.room,
                          payload.room == 0 ? 0 : payload.room + payload.received.bytes, request.site};
  Shadow& shadow = *request.communicator->shadow;
  std::unique_lock held(shadow.lock);
  const auto other = std::find_if(
      shadow.posted.end() - std::min(kLookedAt, std::ssize(shadow.posted)), shadow.posted.end(),
      [&](const PostedReceive& posted) { return std::max(posted.first, own.first) < std::min(posted.end, own.end); });
  const void* const overlapped = other != shadow.posted.end() ? other->site : nullptr;
  shadow.posted.push_back(own);
  held.unlock();
  if (overlapped != nullptr) warn_of_overlap(request, overlapped);
}

}  // namespace

void announce_message(Arguments arguments, Communicator& communicator, int peer, int tag) noexcept {
  or_nothing([&] {
    send_note(communicator, {peer, tag}, Contents::of(data_on(arguments, kSending)), *arguments.function,
              arguments.caller);
  });
}

void check_received(Arguments arguments, Communicator& communicator, const MPI_Status& status, int error) noexcept {
  if (!has_message(error)) return;
  or_nothing([&] {
    compare_message(communicator, 0, {status.MPI_SOURCE, status.MPI_TAG}, Contents::of(data_on(arguments, kReceiving)),
                    *arguments.function, arguments.caller, stops_at(arguments));
  });
}

std::shared_ptr<const Payload> make_payload(Arguments arguments) noexcept {
  const Data sent = data_on(arguments, kSending);
  const Data received = data_on(arguments, kReceiving);
  return or_nothing([&] {
    return std::make_shared<const Payload>(
        Payload{Contents::of(sent), Contents::of(received), received.type->predefined ? received.buffer : 0});
  });
}

void begin_checked(const Request& request) noexcept {
  or_nothing([&] {
    if (request.send)
      send_note(*request.communicator, request.send, request.payload->sent, *request.function, request.site);
    if (request.receive) join_queue(request);
  });
}

void end_checked(const Request& request, Half arrived, int error) noexcept {
  Communicator& communicator = *request.communicator;
  or_nothing([&] {
    if (!has_message(error) || (arrived && (arrived.peer < 0 || arrived.tag < 0)))
      stop_comparing_messages(communicator);
    compare_message(communicator, request.number, has_message(error) ? arrived : Half(), request.payload->received,
                    *request.function, request.site, communicator.errors_are_fatal);
  });
}

void stop_comparing_messages(Communicator& communicator) { communicator.shadow->compares_messages = false; }

void release_notes() {
  const std::lock_guard held(outbox().lock);
  for (auto& sent : outbox().notes) PMPI_Request_free(&sent.second);
}

}  // namespace mpitune
