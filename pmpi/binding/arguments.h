// A wrapped call's arguments by kind, as the generated wrappers fill them in.
#pragma once

#include <mpi.h>

#include <array>

#include "pmpi/api/binding_interface.h"
#include "pmpi/checks/rules.h"

namespace mpitune {

struct FunctionRow {
  const char* name;
  Role role;
};
#define MPITUNE_ROW(number, name, role, ...) FunctionRow{#name, Role::role},
inline constexpr std::array<FunctionRow, id::kCount> kFunctions = {MPITUNE_FUNCTIONS(MPITUNE_ROW)};
#undef MPITUNE_ROW

struct Side {
  Named<const void*> buffer;
  Named<int> count;
  Named<const int*> counts;
  Named<MPI_Datatype> type;
  Named<const MPI_Datatype*> types;
  Named<int> peer;
  Named<int> tag;
};

struct Arguments {
  Arguments(id::Function called, const void* return_address) : function(called), caller(return_address) {}
  [[nodiscard]] Role role() const { return kFunctions[function].role; }

  id::Function function;
  const void* caller;
  Named<MPI_Comm> comm;
  Named<MPI_Comm*> new_comm;
  Side send;
  Side recv;
  Named<MPI_Op> op;
  Named<int> root;
  Named<void*> base;
  Named<void*> base_pointer;
  Named<MPI_Aint> size;
  Named<int> unit;
  Named<MPI_Win> window;
  Named<MPI_Win*> window_pointer;
};

// -1 is MPI_ANY_SOURCE in one ABI and MPI_PROC_NULL in the other. Any other negative rank stays invalid.
constexpr int neutral_peer(int peer) {
  return peer == MPI_ANY_SOURCE ? kAny : peer == MPI_PROC_NULL ? kNoPeer : peer < 0 ? kNoPeer - 1 : peer;
}

}  // namespace mpitune
