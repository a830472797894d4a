#include "tools/launcher/watch.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/host.h"
#include "platform/inspect/programs.h"
#include "platform/inspect/symbols.h"
#include "platform/processes.h"

namespace mpitune {
namespace {

// Quick ranks may have come and gone unseen, and left the launcher waiting for a pager to read their output.
bool output_is_held_up() {
  std::array<pollfd, 2> streams = {{{STDOUT_FILENO, POLLOUT, 0}, {STDERR_FILENO, POLLOUT, 0}}};
  return poll(streams.data(), streams.size(), 0) < 2;
}

}  // namespace

LauncherWatch::LauncherWatch(pid_t root, const CommandLine& line) : root_(root), kind_(line.kind()) {
  // It is given a number of ranks and a program, so it is a launcher, and not the program itself or its interpreter.
  if (!line.launcher && line.ranks() && links_to_mpi(line.program) &&
      base_name(line.program) != base_name(line.words[0]))
    other_name_ = base_name(line.words[0]);
}

std::optional<Standstill> LauncherWatch::look(double limit) {
  if (saw_rank_) return std::nullopt;
  const ProcessTree tree = read_process_tree(root_);
  saw_rank_ = any(tree, [](const TreeProcess& process) { return process.is_rank; });
  const ProcessTree launcher = idle_launcher(tree, other_name_);
  std::optional<Standstill> standstill;
  const bool is_due = idle_.seconds() >= limit;
  if (is_due && !launcher.empty()) standstill = find_standstill(launcher, read_tcp_sockets(launcher));
  if (launcher.empty() || output_is_held_up() || (is_due && !standstill)) {
    idle_.restart();
    standstill.reset();
  }
  idle_seconds_ = idle_.seconds();
  return standstill;
}

Finding LauncherWatch::explain(const Standstill& standstill) const {
  const TreeProcess& suspect = standstill.suspect;
  HangEvidence evidence{standstill,
                        {},
                        suspect.name,
                        host_name({}),
                        idle_seconds_,
                        cpulist_is_empty(),
                        why_no_call_back(kind_, host_name({}), current_environment())};
  if (suspect.state == 'D') {
    // It could not be stopped, and would stay attached to us.
    evidence.stack.problem = "in the kernel's " + read_fact(fmt::format("/proc/{}/wchan", suspect.pid));
  } else {
    Symbols symbols;
    evidence.stack = read_stack(suspect.pid, suspect.pid, true, symbols);
    // The rest of a daemon's command line may hold the job's keys.
    Strings words = process_arguments(suspect.pid);
    words.resize(std::min<size_t>(words.size(), 3));
    evidence.suspects_command = join(words, " ");
  }
  return explain_launcher_hang(evidence);
}

bool cpulist_is_empty() {
  struct stat status {};
  return stat(kNodeCpulist, &status) == 0 && status.st_size == 0;
}

}  // namespace mpitune
