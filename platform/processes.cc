#include "platform/processes.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "common/files.h"

namespace mpitune {
namespace {

std::string line_of_status(const std::string& folder, std::string_view label) {
  for (const auto& line : split(read_fact(folder + "/status"), "\n")) {
    if (line.starts_with(label) && line[label.size()] == ':') return std::string(trim(line.substr(label.size() + 1)));
  }
  return "";
}

char state_of(pid_t pid) { return process_stat(pid).value_or(ProcessStat()).state; }

}  // namespace

std::optional<ProcessStat> process_stat(pid_t pid) {
  constexpr size_t kStartTime = 19;
  const std::string stat = read_fact(fmt::format("/proc/{}/stat", pid));
  const size_t open = stat.find('(');
  const size_t close = stat.rfind(')');  // the name may hold anything
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const Strings fields = split(stat.substr(close + 1), " ");
  if (fields.size() <= kStartTime) return std::nullopt;
  return ProcessStat{static_cast<pid_t>(parse_integer(fields[1]).value_or(0)), stat.substr(open + 1, close - open - 1),
                     fields[0][0], fields[kStartTime]};
}

std::string process_status(pid_t pid, std::string_view label) {
  return line_of_status(fmt::format("/proc/{}", pid), label);
}

Strings system_call_of(pid_t pid, pid_t thread) {
  return split(read_fact(fmt::format("/proc/{}/task/{}/syscall", pid, thread)), " ");
}

Strings process_arguments(pid_t pid) { return split(read_fact(fmt::format("/proc/{}/cmdline", pid)), {"\0", 1}); }

std::string process_identity(pid_t pid) {
  return fmt::format("{}@{}", pid, process_stat(pid).value_or(ProcessStat()).started);
}

bool process_is_alive(pid_t pid) { return !has(std::array{'Z', 'X'}, state_of(pid)); }
bool process_is_stopped(pid_t pid) { return has(std::array{'T', 't'}, state_of(pid)); }
bool process_is_traced(pid_t pid) { return parse_integer(process_status(pid, "TracerPid")).value_or(0) != 0; }

std::string program_name(const std::string& short_name, const Strings& arguments) {
  if (!short_name.starts_with("python")) return short_name;
  for (size_t next = 1; next < arguments.size(); ++next) {
    const std::string& word = arguments[next];
    if (word == "-" || word.starts_with("-c")) break;
    const bool only_runs_the_rest =
        word == "-m" && next + 1 < arguments.size() && arguments[next + 1].starts_with("mpi4py");
    if (word == "-W" || word == "-X" || word == "-rc" || only_runs_the_rest) {
      ++next;
    } else if (!word.starts_with('-')) {
      return base_name(word);
    }
  }
  return short_name;
}

pid_t thread_seen_from_here(pid_t pid, pid_t own_id) {
  if (line_of_status(fmt::format("/proc/{}/task/{}", pid, own_id), "NSpid") == std::to_string(own_id)) return own_id;
  for (const auto& thread : list_folder(fmt::format("/proc/{}/task", pid))) {
    const Strings ids = split(line_of_status(fmt::format("/proc/{}/task/{}", pid, thread), "NSpid"), "\t");
    if (!ids.empty() && parse_integer(ids.back()) == own_id) return std::stoi(thread);
  }
  return pid;
}

}  // namespace mpitune
