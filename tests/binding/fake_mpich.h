// A fake MPI library with MPICH's ABI, for testing the binding and the lifecycle without a real one.
//
// It has the few functions that the tests call, and those that mpitune needs with MPITUNE_CHECK=basic. It takes its
// rank and size from PMI_RANK and PMI_SIZE, but carries no message between processes: a rank can send only to itself,
// and a receive from any other rank blocks for ever. Under a PMI-1 launcher, MPI_Init is a barrier, as in a real MPI.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

namespace mpitune {

// A call that has reached one of the MPI_ functions. mpitune's own calls go to PMPI_ functions, and are not logged.
struct LoggedCall {
  std::string function;
  std::vector<intptr_t> arguments;

  template <class... Values>
  static LoggedCall of(const char* name, Values... values) {
    [[maybe_unused]] const auto number = []<class Value>(Value value) -> intptr_t {
      if constexpr (std::is_pointer_v<Value>) {
        return reinterpret_cast<intptr_t>(value);
      } else {
        return value;
      }
    };
    return {name, {number(values)...}};
  }
  bool operator==(const LoggedCall&) const = default;
};

struct FakeMpich {
  std::string version = "MPICH Version:\t4.0.2\nMPICH Device:\tch4:ofi\n";
  std::map<std::string, int> errors;  // each of these MPI_ functions returns its error and does nothing
  bool refuses_empty_windows = false;
  std::vector<LoggedCall> calls;
  int queries = 0;  // how often the size of a communicator or a datatype was asked for
};
FakeMpich& fake_mpich();

}  // namespace mpitune
