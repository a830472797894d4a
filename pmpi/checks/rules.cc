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
      return "is a null handle, but the call needs an object";
    case HandleState::kFreed:
      return "is a handle that has been freed, but the call needs a live object";
    default:
      return "is not a handle of the right kind";
  }
}

std::string fault_of(const Broken& broken, const Function& function) {
  const auto but = [&](const std::string& rule) { return fmt::format("is {}, but {}", broken.value, rule); };
  switch (broken.law) {
    case Law::kHandle:
      return handle_fault(static_cast<HandleState>(broken.value));
    case Law::kNullPointer:
      return "is NULL, but the call reads or writes there";
    case Law::kNegative:
      return but("it must not be negative");
    case Law::kNotPositive:
      return but("it must be positive");
    case Law::kNullBuffer:
      return "is NULL, but there is data for it";
    case Law::kInPlace:
      return "is MPI_IN_PLACE, but this call does not allow that for this argument on this rank";
    case Law::kOverlap:
      return fmt::format("overlaps {}, but they must be apart; see MPI_IN_PLACE and MPI_Sendrecv_replace",
                         parameter_name(function, function.place_of(Kind::kRecvBuffer)));
    case Law::kRank:
      return but(fmt::format("the communicator's ranks are 0 to {}", broken.detail));
    case Law::kTag:
      return but(fmt::format("tags are 0 to {}", broken.detail));
    case Law::kOpOnType:
      return fmt::format("is {}, but that is not defined for this datatype in this call",
                         name_of(static_cast<Op>(broken.value)));
    case Law::kNoTopology:
      return "has no topology, but the call needs neighbours";
    case Law::kIntercommunicator:
      return "is an intercommunicator, but the call needs one group";
    case Law::kNoMemory:
      return fmt::format("is NULL, but a window of {} bytes needs memory", broken.value);
    case Law::kLockType:
      return but("it must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE");
    case Law::kAssertion:
      return but("only this call's MPI_MODE_ flags may be set");
    case Law::kSidesDiffer:
      return broken.value != 0 ? fmt::format("has room for {} bytes too few", broken.value)
                               : "has another type signature than the data that it is to take";
    case Law::kOutsideWindow:
      return but(fmt::format("the access then passes the target's window by {} bytes", broken.detail));
    case Law::kNotPersistent:
      return "is not a persistent request";
    case Law::kActive:
      return "is active already, but it must be completed before it is started again";
    case Law::kPredefined:
      return "is predefined, and cannot be freed";
    case Law::kBlocksDiffer:
      return but("with its type that is another amount or kind of data than each rank sends");
    case Law::kNone:
      break;
  }
  return "";
}

}  // namespace

Broken check_window_memory(bool base_is_null, int64_t size, int64_t unit) {
  if (size < 0) return {Law::kNegative, Kind::kSize, 0, size};
  if (unit <= 0) return {Law::kNotPositive, Kind::kUnit, 0, unit};
  return base_is_null && size > 0 ? Broken{Law::kNoMemory, Kind::kBase, 0, size} : Broken();
}

Broken check_reach(const Data& target, int64_t displacement, int64_t size, int64_t unit) {
  if (target.bytes() == 0) return {};
  const Datatype& type = *target.type;
  const __int128_t last_item = __int128_t{target.count - 1} * type.extent;
  const __int128_t start = __int128_t{displacement} * unit + type.true_lb;
  const __int128_t excess = std::max(-(start + std::min<__int128_t>(last_item, 0)),
                                     start + std::max<__int128_t>(last_item, 0) + type.true_extent - size);
  if (excess <= 0) return {};
  return {Law::kOutsideWindow, Kind::kTargetDisp, static_cast<int32_t>(std::min<__int128_t>(excess, INT32_MAX)),
          displacement};
}

Broken check_ends(const Data& from, const Data& into, Kind argument) {
  if (from.bytes() > into.bytes())
    return {Law::kSidesDiffer, argument, 0, static_cast<int64_t>(from.bytes() - into.bytes())};
  return can_receive(from.type->signature, from.count, into.type->signature) ? Broken()
                                                                             : Broken{Law::kSidesDiffer, argument};
}

std::string describe(const Broken& broken, const Function& function) {
  const bool by_place = broken.argument == Kind::kNone;
  std::string name = parameter_name(function, by_place ? broken.detail - 1 : function.place_of(broken.argument));
  if ((broken.law == Law::kNegative || broken.law == Law::kHandle) && broken.detail > 0)
    name += fmt::format("[{}]", broken.detail - 1);
  return name + " " + fault_of(broken, function);
}

}  // namespace mpitune
