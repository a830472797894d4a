#include "pmpi/binding/validation.h"

#include <set>

namespace mpitune {
namespace {

// So that a mistake in a loop costs one message to the helper, not one each turn.
bool is_first_time(const void* subject) {
  static auto* const lock = new std::mutex;
  static auto* const seen = new std::set<const void*>;
  const std::lock_guard held(*lock);
  return seen->insert(subject).second;
}

bool is_predefined(const Named<MPI_Datatype>& type) {
  if (!type || type.value == MPI_DATATYPE_NULL || type.value == MPI_Datatype{}) return false;
  std::array<int, 3> sizes{};
  int combiner = 0;
  return PMPI_Type_get_envelope(type.value, sizes.data(), &sizes[1], &sizes[2], &combiner) == MPI_SUCCESS &&
         combiner == MPI_COMBINER_NAMED;
}

// A side that does not count on this rank may hold anything, and its type must not be shown to the MPI.
SideFacts facts_of(const Side& side, bool counts_here, bool same_buffers) {
  const void* const buffer = side.buffer.value;
  const BufferKind kind = buffer == MPI_IN_PLACE             ? BufferKind::kInPlace
                          : side.buffer && buffer == nullptr ? BufferKind::kNull
                                                             : BufferKind::kOrdinary;
  const bool has_data = side.count.value > 0 || side.counts;
  return {.buffer = {side.buffer.name, kind},
          .count = side.count,
          .counts = side.counts,
          .type_is_null = {side.type.name, side.type && side.type.value == MPI_DATATYPE_NULL},
          .type_is_predefined =
              counts_here && has_data && (kind == BufferKind::kNull || same_buffers) && is_predefined(side.type),
          .peer = {side.peer.name, neutral_peer(side.peer.value)},
          .given_peer = side.peer.value,
          .tag = side.tag,
          .tag_is_any = side.tag.value == MPI_ANY_TAG};
}

CallFacts facts_of(const Arguments& call, const Communicator* communicator) {
  CallFacts facts{.role = call.role(), .comm_is_null = {call.comm.name, call.comm && call.comm.value == MPI_COMM_NULL}};
  const auto note_result = [&](const auto& result) {
    if (result && result.value == nullptr) facts.result_is_null = {result.name, true};
  };
  note_result(call.new_comm);
  note_result(call.window_pointer);
  note_result(call.base_pointer);
  if (communicator == nullptr) {
    facts.role = Role::kOther;
    return facts;
  }
  facts.is_inter = communicator->is_inter;
  facts.rank = communicator->rank;
  facts.size = communicator->size;
  const Shape shape = facts.is_inter ? Shape() : shape_of(facts.role, facts.rank, call.root.value);
  facts.same_buffers = shape.sends && shape.receives && call.send.buffer.value == call.recv.buffer.value &&
                       call.send.buffer.value != MPI_IN_PLACE;
  facts.send = facts_of(call.send, shape.sends, facts.same_buffers);
  facts.recv = facts_of(call.recv, shape.receives, facts.same_buffers);
  facts.op_is_null = {call.op.name, call.op && call.op.value == MPI_OP_NULL};
  facts.root = call.root;
  facts.base_is_null = {call.base.name, call.base && call.base.value == nullptr};
  facts.window_size = {call.size.name, call.size.value};
  facts.unit = call.unit;
  return facts;
}

bool errors_are_fatal(const Arguments& call, const Communicator* communicator) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (PMPI_Comm_get_errhandler(communicator != nullptr ? call.comm.value : MPI_COMM_WORLD, &handler) != MPI_SUCCESS)
    return true;
  // MPICH gives no handler where the default one is in force.
  const bool fatal = handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRHANDLER_NULL;
  if (handler != MPI_ERRHANDLER_NULL) PMPI_Errhandler_free(&handler);
  return fatal;
}

bool lies_on_one_of_several_hosts(const Communicator& communicator, const Roster& roster) {
  const std::vector<int> members = parse_ranges(communicator.members);
  return roster.hosts.size() > 1 && !members.empty() && any(roster.hosts, [&](const HostRanks& host) {
           return all(members,
                      [&](int member) { return std::binary_search(host.ranks.begin(), host.ranks.end(), member); });
         });
}

}  // namespace

void validate(Lifecycle& lifecycle, const Arguments& arguments, const Communicator* communicator) noexcept {
  try {
    const auto broken = broken_rule(facts_of(arguments, communicator));
    if (!broken) return;
    const Settings& settings = lifecycle.settings();
    const bool stops =
        settings.check == Check::kStrict && settings.mode == Mode::kOn && errors_are_fatal(arguments, communicator);
    if (is_first_time(arguments.caller)) {
      const CodeAddress site = locate(map_code(), reinterpret_cast<uintptr_t>(arguments.caller));
      lifecycle.announce(
          {{.id = "invalid-argument",
            .severity = stops ? Severity::kError : Severity::kWarning,
            .message = fmt::format("{} on rank {}: {}", kFunctions[arguments.function].name, lifecycle.rank(), *broken),
            .remedy = "correct the call",
            .ranks = {lifecycle.rank()},
            .subject = site.text()},
           site});
    }
    if (stops) lifecycle.end_job(kExitError);
  } catch (const std::exception&) {
    // Out of memory: the call goes on unchecked.
  }
}

void announce_window_findings(Lifecycle& lifecycle, const Arguments& arguments,
                              const Communicator& communicator) noexcept {
  try {
    for (Finding const& stored : lifecycle.decision().window_findings) {
      Finding finding = stored;
      const bool about_empty = finding.id == "empty-window";
      const bool concerns_this = about_empty
                                     ? arguments.role() == Role::kWindowCreate && arguments.size.value == 0
                                     : communicator.rank == 0 && arguments.function != id::MPI_Win_allocate_shared &&
                                           !lies_on_one_of_several_hosts(communicator, *lifecycle.roster());
      if (about_empty) finding.ranks = {lifecycle.rank()};
      if (concerns_this && is_first_time(&stored)) lifecycle.announce({finding});
    }
  } catch (const std::exception&) {
    // Out of memory: the mend holds, untold.
  }
}

}  // namespace mpitune
