#include "platform/processes.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/files.h"

namespace mpitune {
namespace {

enum StatField { kState = 0, kStartTime = 19 };

std::string stat_field(pid_t pid, StatField field) {
  const std::string stat = read_fact(fmt::format("/proc/{}/stat", pid));
  const Strings fields = split(stat.substr(stat.rfind(')') + 1), " ");  // the name may hold anything
  return static_cast<size_t>(field) < fields.size() ? fields[field] : "";
}

}  // namespace

Strings process_arguments(pid_t pid) { return split(read_fact(fmt::format("/proc/{}/cmdline", pid)), {"\0", 1}); }

std::string process_identity(pid_t pid) { return fmt::format("{}@{}", pid, stat_field(pid, kStartTime)); }

bool process_is_alive(pid_t pid) { return !has(Strings{"", "Z", "X"}, stat_field(pid, kState)); }

bool process_is_stopped(pid_t pid) { return lower(stat_field(pid, kState)) == "t"; }

bool process_is_traced(pid_t pid) {
  const std::string status = read_fact(fmt::format("/proc/{}/status", pid));
  return contains(status, "TracerPid:") && !contains(status, "TracerPid:\t0\n");
}

pid_t thread_seen_from_here(pid_t pid, pid_t own_id) {
  for (const auto& thread : list_folder(fmt::format("/proc/{}/task", pid))) {
    for (const auto& line : split(read_fact(fmt::format("/proc/{}/task/{}/status", pid, thread)), "\n")) {
      if (line.starts_with("NSpid:") && line.ends_with(fmt::format("\t{}", own_id))) return std::stoi(thread);
    }
  }
  return pid;
}

std::optional<pid_t> peer_of_this_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) return std::nullopt;
  return peer.pid;
}

}  // namespace mpitune
