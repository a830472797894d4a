// mpitune-trial: loads an MPI and runs the trial that is built for its ABI.

#include "common/channel.h"
#include "common/clock.h"
#include "common/layout.h"
#include "common/log.h"
#include "common/process.h"
#include "common/shared_library.h"
#include "tools/trial/leftovers.h"
#include "tools/trial/ports.h"
#include "tuner/protocol/trial_order.h"

namespace mpitune {
namespace {

// For `mpitune tune`: the least MPI program, under the real launcher and the preloaded library.
int start_and_finish(const std::string& library, int thread_level) {
  const SharedLibrary mpi(library, RTLD_LAZY | RTLD_GLOBAL);
  const SharedLibrary program("");
  int provided = 0;
  const int status = thread_level < 0
                         ? program.symbol<int(int*, char***)>("MPI_Init")(nullptr, nullptr)
                         : program.symbol<int(int*, char***, int, int*)>("MPI_Init_thread")(
                               nullptr, nullptr, native_thread_level(loaded_abi(), thread_level), &provided);
  if (status != 0) return status;
  sleep_seconds(0.1);  // MPICH 4 over TCP may hang if one rank finalizes while another is still inside its last call
  return program.symbol<int()>("MPI_Finalize")();
}

int run_trial() {
  reset_signals();
  close_descriptors_from(kTrialPmiFd + 1);
  forbid_core_dumps();
  Channel supervisor{Fd(kParentChannel)};
  const auto order = supervisor.expect<TrialOrder>("order", 20);
  supervisor.abandon();
  report_leftovers();
  free_ports_at_once();
  const SharedLibrary library(order.mpi.library, RTLD_LAZY | RTLD_GLOBAL);
  return SharedLibrary(module_path(std::string("trial-") + module_name_of(order.mpi.abi)))
      .symbol<int(const char*)>("mpitune_trial")(encode(order).c_str());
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
