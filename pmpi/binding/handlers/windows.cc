// The handlers of the calls that make, query and free windows.
#include "pmpi/binding/checking/windows.h"

#include "pmpi/binding/checking/balances.h"
#include "pmpi/binding/checking/collective_arguments.h"
#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/handlers/collectives.h"
#include "pmpi/binding/handlers/handlers.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/binding/recording/windows.h"
#include "pmpi/binding/state/gate.h"
#include "pmpi/binding/state/windows.h"
#include "pmpi/binding/workarounds/empty_windows.h"

namespace mpitune {

int handle_window_create(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (const Violation violation = check_window_communicator(arguments, call.thread()))
    return call.pass_invalid(violation);
  const auto window = or_nothing([] { return std::make_shared<Window>(); });
  if (!window) return call.pass_invalid({});
  window->communicator = call.thread().communicator(arguments).object;
  window->function = arguments.function;
  window->site = arguments.caller;
  Communicator& communicator = *window->communicator;
  const Window::Extent own = extent_argument(arguments);
  if (const Violation violation = check_window_extent(arguments, own))
    report_collective(arguments, communicator, violation);
  work_round_window_faults(arguments, *window, own);
  const EnteredCollective entered(
      call, communicator, {{arguments.function->family, kNoPeer, Op::kNone, {hash_of_info_promises(arguments, own)}}});
  window->made_by = entered.number();
  const int status = entered.forward(call);
  if (status != MPI_SUCCESS) return call.leave(status);
  gather_extents(arguments, *window, own);
  or_nothing([&] {
    track_window(window_argument(arguments), window);
    catch_errors_in(window_argument(arguments));
    record_window(call, RecordKind::kWindowMade, *window);
  });
  return call.leave(status);
}

int handle_window_free(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(arguments.check_pointers())) return call.pass();
  const auto found = Windows::look_up(word_of(window_argument(arguments)));
  const auto& window = found.value.object;
  if (call.check(check_handle(found.value.state, Kind::kWindowPointer)) || !window) return call.pass();
  check_epoch(call, *window, Sync::kFree, kNoPeer);
  const int status = EnteredCollective(call, *window->collectives, {{arguments.function->family}}).forward(call);
  if (status != MPI_SUCCESS) return call.leave(status);
  record_window(call, RecordKind::kWindowFreed, *window);
  or_nothing([&] {
    keep_balance(*window->collectives);
    found.retire();
  });
  return call.leave(status);
}

int handle_win_get_attr(Arguments arguments) {
  const int status = shared_plain(arguments);
  if (status == MPI_SUCCESS && is_watching()) hide_window_padding(arguments);
  return status;
}

}  // namespace mpitune
