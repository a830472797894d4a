#include "tests/front/fakes.h"

using mpitune::Word;

mpitune::FakeCall& mpitune::last_fake_call() {
  thread_local FakeCall call;
  return call;
}

namespace {

struct Noting {
  int function;
  const void* caller;

  template <class... Words>
  int operator()(Words... words) const {
    mpitune::last_fake_call() = {function, {static_cast<Word>(words)...}, caller};
    return function;
  }
};

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists in parentheses already
#define MPITUNE_FAKE(number, name, role, parameters, arguments) \
  extern "C" int name parameters { return Noting{number, __builtin_return_address(0)} arguments; }
MPITUNE_FUNCTIONS(MPITUNE_FAKE)
// NOLINTEND(bugprone-macro-parentheses)

// By this the front knows that an MPI is loaded.
extern "C" int PMPI_Init() { return 0; }
#pragma GCC visibility pop
