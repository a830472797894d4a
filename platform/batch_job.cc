#include "platform/batch_job.h"

#include <fmt/format.h>

#include "common/containers.h"
#include "common/files.h"

namespace mpitune {
namespace {

constexpr int64_t kMostHostsInList = 1 << 16;

// Each of `names` followed by each number in ranges such as "08-11,20".
Strings with_each_number(const Strings& names, std::string_view ranges) {
  Strings longer;
  for (const std::string& name : names) {
    for (const std::string& range : split(ranges)) {
      const std::string low = range.substr(0, range.find('-'));
      const auto first = parse_integer(low);
      const auto last = parse_integer(range.substr(range.find('-') + 1));
      if (!first || !last || *last < *first || *last - *first >= kMostHostsInList - std::ssize(longer)) return {};
      for (int64_t step = 0; step <= *last - *first; ++step)
        longer.push_back(fmt::format("{}{:0{}}", name, *first + step, low.size()));
    }
  }
  return longer;
}

}  // namespace

std::string user_name(uid_t uid, const Variables& environment, const std::string& password_file) {
  std::string number = std::to_string(uid);
  Strings others;
  for (const std::string& line : split(read_fact(password_file), "\n")) {
    const size_t name_end = line.find(':');
    const size_t password_end = line.find(':', name_end + 1);
    if (password_end == std::string::npos) continue;
    if (line.compare(password_end + 1, number.size() + 1, number + ":") == 0) return line.substr(0, name_end);
    others.push_back(line.substr(0, name_end));
  }
  // su and its kin may leave the variables of the user who called them.
  for (const char* variable : {"SLURM_JOB_USER", "USER", "LOGNAME"}) {
    if (std::string name = value_of(environment, variable); !name.empty() && !has(others, name)) return name;
  }
  return number;
}

std::string scheduler_job(const Variables& environment) {
  for (const char* variable : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"}) {
    if (std::string id = value_of(environment, variable); !id.empty()) return id;
  }
  return environment.contains("SGE_ROOT") ? value_of(environment, "JOB_ID") : "";
}

Strings scheduler_hosts(const Launcher& launcher, const Variables& environment) {
  return expand_host_list(
      value_of(environment, launcher.kind == LauncherKind::kSlurm ? "SLURM_STEP_NODELIST" : "SLURM_JOB_NODELIST"));
}

Strings expand_host_list(std::string_view list) {
  Strings hosts;
  Strings names = {""};
  for (size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || list[at] == ',') {
      if (names[0].empty() || std::ssize(hosts) + std::ssize(names) > kMostHostsInList) return {};
      append(hosts, std::exchange(names, {""}));
    } else if (list[at] == '[') {
      const size_t end = list.find(']', at);
      if (end == std::string_view::npos) return {};
      names = with_each_number(names, list.substr(at + 1, end - at - 1));
      if (names.empty()) return {};
      at = end;
    } else {
      for (std::string& name : names) name += list[at];
    }
  }
  return hosts;
}

}  // namespace mpitune
