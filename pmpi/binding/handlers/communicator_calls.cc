#include "pmpi/binding/handlers/communicator_calls.h"

#include <map>

#include "pmpi/binding/handlers/collectives.h"
#include "pmpi/binding/handlers/plain.h"

namespace mpitune {
namespace {

bool is_dup(const Arguments& arguments) {
  return has(std::array<uint16_t, 4>{id::MPI_Comm_dup, id::MPI_Comm_dup_with_info, id::MPI_Comm_idup,
                                     id::MPI_Comm_idup_with_info},
             arguments.function->id);
}

// These are collective over the new communicator alone, and a tag tells them apart.
bool is_made_by_tag(const Arguments& arguments) {
  return arguments.has(Kind::kSendTag) || arguments.has(Kind::kStringTag);
}

// Calls with the same groups and tag come in the same order on all members.
void count_among_its_like(Communicator& made) {
  constexpr size_t kMostKinds = 16384;
  static auto* const lock = new std::mutex;
  static auto* const made_so_far = new std::map<uint64_t, uint64_t>;
  const std::lock_guard held(*lock);
  if (made_so_far->size() >= kMostKinds && !made_so_far->contains(made.id)) {
    made.lacks_global_id = true;
    made.is_balanced = false;
    lose_track();  // other members may still count
    return;
  }
  made.id = scramble(made.id + ++(*made_so_far)[made.id]);
}

std::shared_ptr<Communicator> describe_new(const Arguments& arguments, MPI_Comm handle, const Communicator* parent) {
  if (is_dup(arguments)) return copy_communicator(*parent, parent->collectives.get());
  std::string origin;
  if (is_made_by_tag(arguments)) {
    // Only the leaders of MPI_Intercomm_create need give the same tag.
    origin = arguments.has(Kind::kStringTag) ? fmt::format("name {}", arguments.get<const char*>(Kind::kStringTag))
             : arguments.is(id::MPI_Comm_create_group)
                 ? fmt::format("tag {} of {}", arguments.get<int>(Kind::kSendTag), parent->id)
                 : "two groups";
  } else if (parent != nullptr && !parent->lacks_global_id && !arguments.has(Kind::kRoot)) {
    origin = fmt::format("{}/{}", parent->id, parent->collectives.get());
  }
  auto made = describe_communicator(handle, origin);
  if (parent != nullptr && !arguments.is(id::MPI_Intercomm_create)) made->parent = parent->id;
  if (is_made_by_tag(arguments) && !made->lacks_global_id) count_among_its_like(*made);
  return made;
}

void track_new(Call& call, const Communicator* parent) {
  const Arguments& arguments = call.arguments();
  auto handle = *arguments.get<MPI_Comm*>(Kind::kNewComm);
  if (handle == MPI_COMM_NULL) return;
  const auto made = describe_new(arguments, handle, parent);
  if (!arguments.has(Kind::kRequest)) start_comparing(handle, *made);
  Communicators::table().put(word_of(handle), {.object = made});
  call.record(RecordKind::kCommunicatorMade, journal_number(*made), kNoPeer, 0, 0, 0);
}

}  // namespace

int handle_new_communicator(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const Violation violation = check_plainly(arguments, call.thread());
  if (violation && violation.argument != Kind::kGroup) return call.pass_invalid(violation);
  const auto parent = arguments.has(Kind::kComm) ? call.thread().communicator(arguments).object : nullptr;
  const bool whole_parent = parent && (!is_made_by_tag(arguments) || arguments.is(id::MPI_Intercomm_create));
  if (violation) whole_parent ? report_collective(arguments, *parent, violation) : report(arguments, violation);
  const Terms terms{arguments.is(id::MPI_Comm_dup_with_info) ? uint16_t{id::MPI_Comm_dup} : arguments.function->family};
  if (!whole_parent) call.enter();
  const int status = whole_parent ? Turn(call, *parent, {terms}).forward(call) : call.forward();
  if (status == MPI_SUCCESS) or_nothing([&] { track_new(call, parent.get()); });
  if (status == MPI_SUCCESS && arguments.has(Kind::kRequest)) {
    add_returned_request(arguments, {.owner = &call.thread(),
                                     .function = arguments.function,
                                     .site = arguments.caller,
                                     .communicator = parent,
                                     .active = true,
                                     .collective = parent->collectives.get()});
  }
  return call.leave(status);
}

int handle_comm_free(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(arguments.check_pointers())) return call.pass();
  auto handle = *arguments.get<MPI_Comm*>(Kind::kCommPointer);
  const auto& entry = Communicators::table().find(word_of(handle));
  if (call.check(check_handle(entry.value.state, Kind::kCommPointer))) return call.pass();
  if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF)
    return call.pass_invalid({Rule::kPredefined, Kind::kCommPointer});
  const auto communicator = entry.value.object;
  const uint64_t generation = entry.generation;
  call.enter(journal_number(*communicator));
  const int status = call.forward();
  if (status != MPI_SUCCESS) return call.leave(status);
  call.record(RecordKind::kCommunicatorFreed, journal_number(*communicator), kNoPeer, 0, 0, 0);
  or_nothing([&] {
    stop_comparing_collectives(*communicator);
    settle(*communicator);
    keep_while_in_use(communicator);
    Communicators::table().retire(word_of(handle), generation);
  });
  return call.leave(status);
}

int handle_comm_set_name(Arguments arguments) {
  const int status = shared_plain(arguments);
  if (status != MPI_SUCCESS || !watch.on) return status;
  or_nothing([&] {
    const auto communicator = Communicators::table().find(word_of(arguments.get<MPI_Comm>(Kind::kComm))).value.object;
    if (!communicator) return;
    communicator->name = from_word<const char*>(arguments.words[1]);
    define_in_journal(*communicator);
  });
  return status;
}

}  // namespace mpitune
