// The handlers of the calls on datatypes, reduction operations and error handlers.
#include "pmpi/binding/checking/by_kinds.h"
#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/handlers/handlers.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/binding/state/gate.h"

namespace mpitune {
namespace {

template <class Table, class Handle, class Permanent>
int free_object(Call& call, Kind kind, Permanent is_permanent) {
  const auto found = Table::look_up(word_of(*call.arguments().get<Handle*>(kind)));
  if (found.value.state != HandleState::kUncommitted) call.check(check_handle(found.value.state, kind));
  const bool stays = is_permanent(found.value);
  const int status = call.pass();
  if (status == MPI_SUCCESS && !stays) or_nothing([&] { found.retire(); });
  return status;
}

int commit_type(Call& call) {
  auto type = *call.arguments().get<MPI_Datatype*>(Kind::kTypePointer);
  const Datatype made = call.thread().datatypes[word_of(type)];
  const HandleState state = made.state;
  if (state != HandleState::kUncommitted) call.check(check_handle(state, Kind::kTypePointer));
  const int status = call.pass();
  if (status == MPI_SUCCESS && state != HandleState::kUsable) or_nothing([&] { track_commit(type, made); });
  return status;
}

}  // namespace

int handle_object(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(check_by_kinds(arguments, call.thread())) && arguments.check_pointers()) return call.pass();
  if (arguments.is(id::MPI_Type_commit)) return commit_type(call);
  if (arguments.is(id::MPI_Type_free)) {
    return free_object<Datatypes, MPI_Datatype>(call, Kind::kTypePointer, [&](const Datatype& type) {
      if (type.predefined) call.check({Rule::kPredefined, Kind::kTypePointer});
      return type.predefined || type.shared;
    });
  }
  if (arguments.is(id::MPI_Op_free)) {
    return free_object<Operations, MPI_Op>(call, Kind::kOpPointer, [&](const Operation& operation) {
      if (operation.op != Op::kUser) call.check({Rule::kPredefined, Kind::kOpPointer});
      return operation.op != Op::kUser;
    });
  }
  const int status = call.pass();
  if (status == MPI_SUCCESS) or_nothing([&] { track_returned_handles(arguments, call.thread()); });
  return status;
}

int handle_get_errhandler(Arguments arguments) {
  const int status = shared_plain(arguments);
  if (status == MPI_SUCCESS) hide_our_error_handler(arguments);
  return status;
}

int handle_set_errhandler(Arguments arguments) {
  if (is_watching()) substitute_our_error_handler(arguments);
  const int status = shared_plain(arguments);
  if (status == MPI_SUCCESS && is_watching()) track_error_handler(arguments);
  return status;
}

}  // namespace mpitune
