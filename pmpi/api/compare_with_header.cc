// Compiles only if every row of functions.ini fits the declaration in this MPI's mpi.h. The wrappers take and forward
// untyped words, so a wrong row would otherwise corrupt memory at run time.
#include <mpi.h>

#include <type_traits>

#include "pmpi/api/function_table.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// A qualified name finds these only where mpi.h declares no such function.
namespace lacking {
struct Undeclared {};
#define MPITUNE_DECLARE_LACKING(number, name, ...) extern Undeclared P##name;
MPITUNE_FUNCTIONS(MPITUNE_DECLARE_LACKING)
}  // namespace lacking
using namespace lacking;

namespace mpitune {
namespace {

template <class Parameter, class Item>
constexpr bool kPointsTo = std::is_same_v<Parameter, Item*> || std::is_same_v<Parameter, const Item*>;

// Whether the binding reads a parameter of this kind as what it is.
template <class Parameter>
constexpr bool fits_kind(Kind kind, bool large) {
  using enum Kind;
  switch (kind) {
    case kComm:
      return std::is_same_v<Parameter, MPI_Comm>;
    case kCommPointer:
    case kNewComm:
      return kPointsTo<Parameter, MPI_Comm>;
    case kGroup:
      return std::is_same_v<Parameter, MPI_Group>;
    case kGroupPointer:
      return kPointsTo<Parameter, MPI_Group>;
    case kSendCount:
    case kRecvCount:
    case kTargetCount:
    case kBlockLength:
    case kUnit:
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle may be a pointer
      return std::is_integral_v<Parameter> && sizeof(Parameter) == (large ? sizeof(int64_t) : sizeof(int));
    case kSendCounts:
    case kRecvCounts:
    case kBlockLengths:
      return large ? kPointsTo<Parameter, MPI_Count> : kPointsTo<Parameter, int>;
    case kSendType:
    case kRecvType:
    case kTargetType:
      return std::is_same_v<Parameter, MPI_Datatype>;
    case kSendTypes:
    case kRecvTypes:
    case kTypes:
    case kTypePointer:
    case kNewType:
      return kPointsTo<Parameter, MPI_Datatype>;
    case kOp:
      return std::is_same_v<Parameter, MPI_Op>;
    case kOpPointer:
      return kPointsTo<Parameter, MPI_Op>;
    case kRequest:
      return kPointsTo<Parameter, MPI_Request>;
    case kMessage:
      return kPointsTo<Parameter, MPI_Message>;
    case kWindow:
      return std::is_same_v<Parameter, MPI_Win>;
    case kWindowPointer:
      return kPointsTo<Parameter, MPI_Win>;
    case kFile:
      return std::is_same_v<Parameter, MPI_File>;
    case kFilePointer:
      return kPointsTo<Parameter, MPI_File>;
    case kFlag:
    case kIndex:
    case kOutcount:
      return kPointsTo<Parameter, int>;
    case kSendBuffer:
    case kRecvBuffer:
    case kBase:
    case kStatus:
    case kStringTag:
    case kFileName:
      return std::is_pointer_v<Parameter>;
    case kSize:
    case kTargetDisp:
      return std::is_integral_v<Parameter>;
    default:
      return std::is_same_v<Parameter, int>;
  }
}

template <class Parameter>
constexpr bool fits_place(const Function& row, int place) {
  for (size_t kind = 0; kind < row.places.size(); ++kind) {
    if (row.places[kind] == place + 1 && !fits_kind<Parameter>(static_cast<Kind>(kind), row.large)) return false;
  }
  const bool is_needed = (row.needed >> place & 1) != 0;
  return std::is_pointer_v<Parameter> || (std::is_integral_v<Parameter> && !is_needed);
}

template <class... Parameters>
constexpr bool fits(const Function& row, std::type_identity<int(Parameters...)> /*declared*/) {
  [[maybe_unused]] int place = 0;
  return sizeof...(Parameters) == row.arity && (fits_place<Parameters>(row, place++) && ...);
}

// MPI_Pcontrol, whose row forwards as many further arguments as registers hold.
constexpr bool fits(const Function& row, std::type_identity<int(int, ...)> /*declared*/) { return row.arity >= 1; }

constexpr bool fits(const Function& /*row*/, std::type_identity<Undeclared> /*declared*/) { return true; }

#define MPITUNE_COMPARE(number, name, ...)                                           \
  static_assert(fits(kFunctions[number], std::type_identity<decltype(::P##name)>()), \
                "the row of " #name " in functions.ini does not fit mpi.h");
MPITUNE_FUNCTIONS(MPITUNE_COMPARE)

}  // namespace
}  // namespace mpitune
