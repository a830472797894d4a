// Decides from a launcher's processes and sockets whether it is hung before its first rank, and why.
#pragma once

#include <optional>

#include "common/finding.h"
#include "platform/inspect/process_tree.h"
#include "platform/launcher.h"
#include "platform/stack.h"

namespace mpitune {

// The launcher and what it has started, if these are only its own daemons and remote shells, and none is stopped or
// waits for a scheduler. `other_name` is a launcher that we do not know, which counts only while it spins.
ProcessTree idle_launcher(const ProcessTree& tree, const std::string& other_name);

// The first process, its own daemons on this host and its remote shells, without the ranks and what the shells run.
ProcessTree launcher_machinery(const ProcessTree& tree);

struct Standstill {
  TreeProcess launcher;
  TreeProcess suspect;  // the process whose stack tells most
  int remote_shells = 0;
  int calls_back = 0;  // from daemons on other hosts
  int x11_port = 0;    // on which the suspect waits

  // Otherwise the hosts that have called back may be running ranks.
  [[nodiscard]] bool is_proven() const { return calls_back == 0; }
};

// For the processes of idle_launcher. Nothing if ranks may be running elsewhere.
std::optional<Standstill> find_standstill(const ProcessTree& launcher, const TcpSockets& sockets);

struct LikelyCause {
  std::string what;
  std::string remedy;
};
// Why a launcher on this host may hear nothing from its daemons on others. It reads /etc/hosts.
LikelyCause why_no_call_back(LauncherKind kind, const std::string& host, const Variables& environment);
// The loopback address that this text of /etc/hosts gives the name, or "".
std::string loopback_address_of(const std::string& host, std::string_view hosts_file);

struct HangEvidence {
  Standstill standstill;
  Stack stack;
  std::string suspects_command;
  std::string host;
  double waited = 0;
  bool cpulist_is_empty = false;
  LikelyCause no_call_back;
};
Finding explain_launcher_hang(const HangEvidence& evidence);

constexpr const char* kNodeCpulist = "/sys/devices/system/node/node0/cpulist";
constexpr const char* kCpulistRemedy =
    "use Intel MPI 2021.6 or later, or a kernel that gives that file a size (on RHEL 8.6, 4.18.0-372.26.1 or later)";

}  // namespace mpitune
