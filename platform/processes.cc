#include "platform/processes.h"

#include <map>

#include "common/files.h"

namespace mpitune {
namespace {

enum StatField { kState = 0, kParent = 1, kStartTime = 19 };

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

std::vector<pid_t> descendants_of(pid_t pid) {
  std::multimap<int64_t, pid_t> children;
  for (const auto& name : list_folder("/proc")) {
    if (const auto number = parse_integer(name)) {
      const auto child = static_cast<pid_t>(*number);
      children.emplace(parse_integer(stat_field(child, kParent)).value_or(0), child);
    }
  }
  std::vector<pid_t> found = {pid};
  for (size_t next = 0; next < found.size(); ++next) {
    const auto [first, last] = children.equal_range(found[next]);
    for (auto child = first; child != last; ++child) add_once(found, child->second);
  }
  return {found.begin() + 1, found.end()};
}

}  // namespace mpitune
