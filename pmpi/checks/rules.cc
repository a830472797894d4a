#include "pmpi/checks/rules.h"

#include "common/text.h"

namespace mpitune {
namespace {

std::string parameter_name(const Function& function, int place) {
  const Strings names = split(function.parameters, " ");
  return place >= 0 && place < std::ssize(names) ? names[place] : "an argument";
}

const char* handle_fault(HandleState state) {
  switch (state) {
    case HandleState::kUncommitted:
      return "is not committed, but communication needs MPI_Type_commit first";
    case HandleState::kNull:
      return "is a null handle, but the call needs a valid one";
    case HandleState::kFreed:
      return "is a handle that has been freed";
    default:
      return "is not a valid handle of this kind";
  }
}

std::string fault_of(const Violation& violation, const Function& function) {
  const auto but = [&](const std::string& rule) { return fmt::format("is {}, but {}", violation.value, rule); };
  switch (violation.rule) {
    case Rule::kHandle:
      return handle_fault(static_cast<HandleState>(violation.value));
    case Rule::kNullPointer:
      return "is NULL, but it must be a valid pointer";
    case Rule::kNegative:
      return but("it must not be negative");
    case Rule::kNotPositive:
      return but("it must be positive");
    case Rule::kNullBuffer:
      return "is NULL, but the count is not 0";
    case Rule::kInPlace:
      return "is MPI_IN_PLACE, but this call does not allow that for this argument on this rank";
    case Rule::kOverlap:
      return fmt::format("overlaps {}, which is not allowed; use MPI_IN_PLACE or MPI_Sendrecv_replace",
                         parameter_name(function, function.place_of(Kind::kRecvBuffer)));
    case Rule::kRank:
      return but(fmt::format("the communicator's ranks are 0 to {}", violation.detail));
    case Rule::kTag:
      return but(fmt::format("a tag must be from 0 to {} (MPI_TAG_UB)", violation.detail));
    case Rule::kOpOnType:
      return fmt::format("is {}, but that operation is not defined for this datatype in this call",
                         name_of(static_cast<Op>(violation.value)));
    case Rule::kNoTopology:
      return "has no topology, but a neighbourhood collective needs a Cartesian or graph communicator";
    case Rule::kIntercommunicator:
      return "is an intercommunicator, but the call needs an intracommunicator";
    case Rule::kNoMemory:
      return fmt::format("is NULL, but a window of {} bytes needs memory", violation.value);
    case Rule::kLockType:
      return but("it must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE");
    case Rule::kAssertion:
      return but("only this call's MPI_MODE_ flags may be set");
    case Rule::kOriginAndTargetDiffer:
      return violation.value != 0
                 ? fmt::format("describes a buffer that is {} bytes too small for the data", violation.value)
                 : "describes a buffer whose type signature does not match that of the data";
    case Rule::kOutsideWindow:
      return but(fmt::format("the access then reaches {} bytes outside the target's window", violation.detail));
    case Rule::kNotPersistent:
      return "is not a persistent request";
    case Rule::kActive:
      return "is active already, but it must be completed before it is started again";
    case Rule::kPredefined:
      return "is predefined, and cannot be freed";
    case Rule::kBlocksDiffer:
      return but("recvcount × recvtype does not match sendcount × sendtype");
    case Rule::kNone:
      break;
  }
  return "";
}

}  // namespace

Violation check_window_memory(bool base_is_null, int64_t size, int64_t unit) {
  if (size < 0) return {Rule::kNegative, Kind::kSize, 0, size};
  if (unit <= 0) return {Rule::kNotPositive, Kind::kUnit, 0, unit};
  return base_is_null && size > 0 ? Violation{Rule::kNoMemory, Kind::kBase, 0, size} : Violation();
}

Violation check_data_fits(Data from, Data into, Kind argument) {
  if (from.bytes() > into.bytes())
    return {Rule::kOriginAndTargetDiffer, argument, 0, static_cast<int64_t>(from.bytes() - into.bytes())};
  return can_receive(from.type->signature, from.count, into.type->signature)
             ? Violation()
             : Violation{Rule::kOriginAndTargetDiffer, argument};
}

std::string describe_block_mismatch(const Data& sent, const Data& received) {
  // A type is not looked at when its count is 0.
  const auto amount = [](const Data& data) {
    return data.count > 0 ? fmt::format("{} × {}", data.count, data.type->name.data()) : "no data";
  };
  return fmt::format("recvcount × recvtype ({}) does not match sendcount × sendtype ({})", amount(received),
                     amount(sent));
}

std::string describe(const Violation& violation, const Function& function) {
  const bool by_place = violation.argument == Kind::kNone;
  std::string name = parameter_name(function, by_place ? violation.detail - 1 : function.place_of(violation.argument));
  if ((violation.rule == Rule::kNegative || violation.rule == Rule::kHandle) && violation.detail > 0)
    name += fmt::format("[{}]", violation.detail - 1);
  return name + " " + fault_of(violation, function);
}

}  // namespace mpitune
