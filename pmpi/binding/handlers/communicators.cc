// The handlers of the calls that make, name and free communicators.
#include "pmpi/binding/recording/communicators.h"

#include "pmpi/binding/checking/balances.h"
#include "pmpi/binding/checking/by_kinds.h"
#include "pmpi/binding/checking/collective_arguments.h"
#include "pmpi/binding/checking/compare_collectives.h"
#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/handlers/collectives.h"
#include "pmpi/binding/handlers/handlers.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/binding/recording/communicator_count.h"
#include "pmpi/binding/state/gate.h"
#include "pmpi/binding/state/requests.h"
#include "pmpi/binding/workarounds/spawn.h"

namespace mpitune {
namespace {

void track_new_communicator(Call& call, const Communicator* parent) {
  const Arguments& arguments = call.arguments();
  auto handle = *arguments.get<MPI_Comm*>(Kind::kNewComm);
  if (handle == MPI_COMM_NULL) return;
  const auto made = describe_new(arguments, handle, parent);
  if (!arguments.has(Kind::kRequest)) start_comparing(handle, *made);
  made->made_by = arguments.function->name;
  made->made_at = arguments.caller;
  Communicators::put(word_of(handle), {.object = made});
  count_new_communicator();
  record_communicator(call, RecordKind::kCommunicatorMade, *made);
}

}  // namespace

int handle_new_communicator(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const Violation violation = check_by_kinds(arguments, call.thread());
  if (violation && violation.argument != Kind::kGroup) return call.pass_invalid(violation);
  const auto parent = arguments.has(Kind::kComm) ? call.thread().communicator(arguments).object : nullptr;
  const bool whole_parent = parent && (!is_made_by_tag(arguments) || arguments.is(id::MPI_Intercomm_create));
  if (violation) whole_parent ? report_collective(arguments, *parent, violation) : report(arguments, violation);
  const CommonArguments common{arguments.is(id::MPI_Comm_dup_with_info) ? uint16_t{id::MPI_Comm_dup}
                                                                        : arguments.function->family};
  prepare_for_another_job(arguments);
  if (!whole_parent) call.enter();
  const int status = whole_parent ? EnteredCollective(call, *parent, {common}).forward(call) : call.forward();
  if (status == MPI_SUCCESS) or_nothing([&] { track_new_communicator(call, parent.get()); });
  if (status == MPI_SUCCESS) let_children_catch_up(arguments);
  if (status == MPI_SUCCESS && arguments.has(Kind::kRequest)) {
    add_returned_request(arguments, {.owner = &call.thread(),
                                     .function = arguments.function,
                                     .site = arguments.caller,
                                     .communicator = parent,
                                     .collective = parent->collectives.get(),
                                     .active = true});
  }
  return call.leave(status);
}

int handle_comm_free(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(arguments.check_pointers())) return call.pass();
  auto handle = *arguments.get<MPI_Comm*>(Kind::kCommPointer);
  const auto found = Communicators::look_up(word_of(handle));
  if (call.check(check_handle(found.value.state, Kind::kCommPointer))) return call.pass();
  if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF)
    return call.pass_invalid({Rule::kPredefined, Kind::kCommPointer});
  const auto& communicator = found.value.object;
  call.enter(journal_number(*communicator));
  const int status = call.forward();
  if (status != MPI_SUCCESS) return call.leave(status);
  record_communicator(call, RecordKind::kCommunicatorFreed, *communicator);
  or_nothing([&] {
    stop_comparing_collectives(*communicator);
    keep_balance(*communicator);
    keep_while_in_use(communicator);
    found.retire();
    if (communicator->made_by != nullptr) count_freed_communicator();
  });
  return call.leave(status);
}

int handle_comm_set_name(Arguments arguments) {
  const int status = shared_plain(arguments);
  if (status != MPI_SUCCESS || !is_watching()) return status;
  or_nothing([&] {
    if (const auto communicator = Communicators::look_up(word_of(arguments.get<MPI_Comm>(Kind::kComm))).value.object)
      record_name(*communicator, from_word<const char*>(arguments.words[1]));
  });
  return status;
}

}  // namespace mpitune
