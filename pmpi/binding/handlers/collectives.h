// The handler of collective calls, blocking, non-blocking and persistent. The common ones are inlined.
#pragma once

#include "pmpi/binding/checking/balances.h"
#include "pmpi/binding/checking/collective_arguments.h"
#include "pmpi/binding/checking/compare_collectives.h"
#include "pmpi/binding/collectives/redirect.h"
#include "pmpi/binding/recording/communicators.h"
#include "pmpi/binding/recording/messages.h"
#include "pmpi/binding/state/requests.h"

namespace mpitune {

// Whether the other members have counted a call that failed cannot be known, so nothing more is compared.
MPITUNE_COLD void after_failed_collective(Communicator& communicator, int error) noexcept;

// A collective call that has been numbered on its communicator, entered, and in strict mode compared with the other
// members' calls. Calls that make communicators and windows, and fences, are collective in this sense too.
class EnteredCollective {
 public:
  MPITUNE_HOT EnteredCollective(Call& call, Communicator& communicator, const Collective& collective,
                                RouteFinder routes = nullptr)
      : communicator_(communicator),
        number_(communicator.collectives.get() + 1),
        journal_(journal_number(communicator)) {
    communicator.collectives.set(number_);
    add_to_balance(communicator, collective, number_);
    call.enter(journal_, collective.common.root, collective.common.brief(), communicator.lacks_global_id ? 0 : number_);
    depend_on_collective(call, call.function().role, communicator, collective.common.root,
                         collective.sent + collective.received);
    if (call.is_strict() && communicator.comparison && communicator.is_balanced) [[unlikely]] {
      compare_collectives(call.arguments(), communicator,
                          {&call.function(), call.arguments().caller, number_, collective.common, collective.count,
                           collective.type->name},
                          routes);
    }
  }

  [[nodiscard]] MPITUNE_HOT int forward(Call& call) const {
    const int status = call.forward();
    if (status != MPI_SUCCESS) [[unlikely]] {
      after_failed_collective(communicator_, status);
    }
    return status;
  }
  [[nodiscard]] uint64_t number() const { return number_; }
  // The communicator's number in the journal.
  [[nodiscard]] uint32_t journal() const { return journal_; }

 private:
  Communicator& communicator_;
  uint64_t number_;
  uint32_t journal_;
};

MPITUNE_HOT int run_collective(Call& call, Arguments& arguments, const CommunicatorEntry& entry,
                               const Collective& collective) {
  Communicator& communicator = *entry.object;
  const bool has_routes = has_blocks_by_rank(arguments) && !is_neighbourly(arguments.function->role);
  const EnteredCollective entered(call, communicator, collective, has_routes ? find_routes : nullptr);
  if (!arguments.has(Kind::kRequest)) {
    if (tuned_function_of(*arguments.function) && tunes_collectives) [[unlikely]]
      arguments.next = redirect_to_tuning(arguments, communicator);
    const int status = entered.forward(call);
    call.count_bytes(collective.sent + collective.received);
    return call.leave(status, entered.journal(), collective.sent, collective.received);
  }
  const bool begins = !arguments.function->persistent;
  Request request{.owner = &call.thread(),
                  .function = arguments.function,
                  .site = arguments.caller,
                  .communicator = entry.object,
                  .number = new_request_number(call.thread()),
                  .send = {collective.common.root, 0, collective.sent},
                  .receive = {kNoPeer, 0, collective.received},
                  .collective = entered.number(),
                  .active = begins};
  if (begins) record_collective_start(call, request);
  const int status = entered.forward(call);
  if (status == MPI_SUCCESS) add_returned_request(arguments, std::move(request));
  return call.leave(status);
}

MPITUNE_HOT int pass_invalid_collective(Call& call, Communicator& communicator, const Violation& violation) {
  report_collective(call.arguments(), communicator, violation);
  return call.pass_invalid({});
}

MPITUNE_HOT int handle_collective(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const CommunicatorEntry& entry = call.thread().communicator(arguments);
  if (const Violation violation = check_handle(entry.state, Kind::kComm)) return call.pass_invalid(violation);
  Communicator& communicator = *entry.object;
  if (const Violation violation = arguments.check_pointers())
    return pass_invalid_collective(call, communicator, violation);
  if (const Violation violation = check_root(arguments, communicator))
    return pass_invalid_collective(call, communicator, violation);
  if (!is_regular(arguments, communicator)) [[unlikely]]
    return run_collective(call, arguments, entry, read_irregular(arguments, call.thread(), communicator));
  return run_collective(call, arguments, entry, read_regular(call, communicator));
}

}  // namespace mpitune
