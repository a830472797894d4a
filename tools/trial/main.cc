// mpitune-trial: loads an MPI and runs the trial that is built for its ABI.

#include <sys/resource.h>

#include "common/channel.h"
#include "common/layout.h"
#include "common/log.h"
#include "common/shared_library.h"
#include "tools/trial/leftovers.h"
#include "tuner/trial/protocol.h"

namespace mpitune {
namespace {

// For `mpitune tune`: the least MPI program, under the real launcher and the preloaded library.
int start_and_finish(const std::string& library, int thread_level) {
  const SharedLibrary mpi(library, RTLD_LAZY | RTLD_GLOBAL);
  const SharedLibrary program("");
  int provided = 0;
  const int status = thread_level < 0 ? program.symbol<int(int*, char***)>("MPI_Init")(nullptr, nullptr)
                                      : program.symbol<int(int*, char***, int, int*)>("MPI_Init_thread")(
                                            nullptr, nullptr, thread_level, &provided);
  return status != 0 ? status : program.symbol<int()>("MPI_Finalize")();
}

int run_trial() {
  reset_signals();
  close_descriptors_from(kTrialPmiFd + 1);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  Channel supervisor{Fd(kParentChannel)};
  const Json order = supervisor.expect("order", 20);
  supervisor.abandon();
  report_leftovers();
  const auto mpi = order.get<TrialOrder>().mpi;
  const SharedLibrary library(mpi.library, RTLD_LAZY | RTLD_GLOBAL);
  return SharedLibrary(module_path("trial-" + mpi.abi()))
      .symbol<int(const char*)>("mpitune_trial")(dump(order).c_str());
}

}  // namespace
}  // namespace mpitune

int main(int argc, char** argv) {
  try {
    return argc == 3 ? mpitune::start_and_finish(argv[1], std::stoi(argv[2])) : mpitune::run_trial();
  } catch (const std::exception& error) {
    mpitune::log_line(std::string("error: ") + error.what());
    return 1;
  }
}
