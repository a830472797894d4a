#include "pmpi/checks/call_kinds.h"

#include "pmpi/api/function_table.h"

namespace mpitune {

CallKind call_kind_of(const Function& function) {
  const auto is_one_of = [&](std::initializer_list<id::Function> families) { return has(families, function.family); };
  if (is_one_of({id::MPI_Bsend, id::MPI_Ibsend, id::MPI_Bsend_init})) return CallKind::kBufferedSend;
  if (is_one_of({id::MPI_Ssend, id::MPI_Issend, id::MPI_Ssend_init})) return CallKind::kSynchronousSend;
  if (is_one_of({id::MPI_Request_free, id::MPI_Request_get_status, id::MPI_Request_get_status_all,
                 id::MPI_Request_get_status_any, id::MPI_Request_get_status_some}))
    return CallKind::kFreesOrLooks;
  if (is_one_of({id::MPI_Waitany, id::MPI_Waitsome, id::MPI_Testany, id::MPI_Testsome})) return CallKind::kWaitsForAny;
  const bool waits_for_other_job =
      is_one_of({id::MPI_Comm_accept, id::MPI_Comm_connect, id::MPI_Comm_join, id::MPI_Comm_spawn,
                 id::MPI_Comm_spawn_multiple, id::MPI_Comm_disconnect, id::MPI_Lookup_name});
  return waits_for_other_job || function.role == Role::kFile ? CallKind::kWaitsElsewhere : CallKind::kOrdinary;
}

FunctionTable make_function_table() {
  FunctionTable table;
  for (const Function& function : kFunctions) {
    table.functions.push_back({function.name, function.role});
    table.kinds.push_back(call_kind_of(function));
  }
  return table;
}

}  // namespace mpitune
