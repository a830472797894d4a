// mpitune-helper ROLE: the processes that the library starts, so that nothing which can hang or crash runs in a rank.
#include <fcntl.h>

#include <csignal>
#include <map>

#include "common/channel.h"
#include "common/debug_log.h"
#include "common/log.h"
#include "common/process.h"
#include "common/soft_limits.h"
#include "daemon/daemon.h"
#include "daemon/diagnosis/ending_notice.h"
#include "daemon/diagnosis/final_checks.h"
#include "daemon/hosts/store_helper.h"
#include "daemon/recorder/cpu_tree_reader.h"
#include "daemon/watchdog/views.h"
#include "tracing/convert.h"
#include "tracing/journal/output_folder.h"
#include "tracing/log/log_writer.h"
#include "tuner/agent/agent.h"
#include "tuner/trial/discovery.h"
#include "tuner/trial/stand_in.h"

namespace mpitune {
namespace {

int convert_at_job_end(const std::string& folder, bool sends_record) {
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const std::optional<Conversion> converted = convert_once(folder, [&](const Job& job) {
      Findings examined = examine_job(job);
      Findings shown = examined;
      std::erase_if(shown, [&](const Finding& finding) { return job.suppresses(finding); });
      print_or_leave_for_run(shown, folder);
      return examined;
    });
    const Conversion conversion =
        converted ? *converted
                  : Conversion{.record = sends_record ? job_record_of(read_report_in(folder).value()) : JobRecord()};
    log_info("converted the journals in {}", folder);
    std::for_each(conversion.losses.begin(), conversion.losses.end(), print_finding);
    // The launcher may yet fail, and `mpitune run` then needs the results.
    if (conversion.is_unwanted && !run_will_read(folder)) OutputFolder::discard(folder);
    if (sends_record) Channel(Fd(kParentChannel)).send("record", conversion.record);
    return 0;
  } catch (const AllRanksWithdrew&) {
    if (!run_will_read(folder)) OutputFolder::discard(folder);
    return 0;
  } catch (const std::exception& error) {
    print_finding(feature_off("the trace", error.what()));
    return 1;
  }
}

int run(const Strings& words) {
  reset_signals();
  // The limits that it has inherited were chosen for the program.
  allow_many_descriptors();
  allow_more_processes(RLIM_INFINITY);
  close_descriptors_from(kParentChannel + 1);
  if (!words.empty()) inherit_debug_log(words[0]);
  log_debug("started as process {}", getpid());
  if (words.size() == 2 && words[0] == "convert") return convert_at_job_end(words[1], false);
  if (words.size() == 3 && words[0] == "convert" && words[2] == "record") return convert_at_job_end(words[1], true);
  const std::map<std::string, int (*)()> roles = {{"daemon", run_daemon},       {"stacks", run_stack_reader},
                                                  {"store", run_store_helper},  {"cpu-tree", run_cpu_tree_reader},
                                                  {"log", run_log_helper},      {"agent", run_agent},
                                                  {"discovery", run_discovery}, {"pmix-server", run_pmix_server}};
  if (words.size() != 1 || !roles.contains(words[0])) {
    log_line("this program is for the library's own use");
    return 2;
  }
  // A role may close its channel while it unwinds, before the error is told.
  const Channel parent{Fd(words[0] == "daemon" ? -1 : fcntl(kParentChannel, F_DUPFD_CLOEXEC, kParentChannel))};
  try {
    return roles.at(words[0])();
  } catch (const std::exception& error) {
    if (parent.fd() < 0) throw;
    parent.send("error", error.what());
    return 1;
  }
}

}  // namespace
}  // namespace mpitune

int main(int argc, char** argv) {
  int status = 1;
  try {
    status = mpitune::run({argv + 1, argv + argc});
  } catch (const mpitune::ChannelClosed&) {
    mpitune::log_debug("ends, since the process that started it has hung up");
  } catch (const std::exception& error) {
    mpitune::log_line(std::string("its helper process failed: ") + error.what());
  }
  _exit(status);  // the exit handlers of fabric libraries can hang
}
