#include "platform/inspect/usage.h"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <fstream>

#include "common/files.h"
#include "platform/processes.h"

namespace mpitune {
namespace {

uint64_t number_in(std::string_view text) { return static_cast<uint64_t>(parse_integer(text).value_or(0)); }

uint64_t page_bytes() { return static_cast<uint64_t>(sysconf(_SC_PAGESIZE)); }

uint64_t status_number(pid_t pid, std::string_view label) {
  const Strings words = split(process_status(pid, label), " \t");
  return words.empty() ? 0 : number_in(words[0]);
}

uint64_t soft_limit_of(pid_t pid, decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  return prlimit(pid, resource, nullptr, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
}

// Each line is ID:CONTROLLERS:PATH, with no controller in version 2.
Strings cgroup_folders(pid_t pid) {
  Strings folders;
  for (const auto& line : split(read_fact(fmt::format("/proc/{}/cgroup", pid)), "\n")) {
    const size_t first = line.find(':') + 1;
    const size_t second = line.find(':', first);
    const std::string controller = line.substr(first, second - first);
    if (second == std::string::npos || !has(Strings{"", "memory", "pids"}, controller)) continue;
    const std::string mount = "/sys/fs/cgroup/" + controller;
    for (std::string path = line.substr(second + 1); path.size() > 1; path = folder_of(path))
      folders.push_back(mount + path);
    folders.push_back(mount);
  }
  return folders;
}

uint64_t threads_of_this_user() {
  uint64_t threads = 0;
  for (const auto& name : list_folder("/proc")) {
    const auto pid = static_cast<pid_t>(number_in(name));
    if (pid != 0 && same_owner("/proc/" + name, "/proc/self/")) threads += status_number(pid, "Threads");
  }
  return threads;
}

// Each line has the range, the rights, the offset, the device, the inode, and the file if there is one.
template <class Visit>
void for_each_mapping(pid_t pid, Visit visit) {
  std::ifstream lines(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(lines, line);) visit(line);
}

}  // namespace

UsageWatch::UsageWatch(pid_t pid) : pid_(pid), cgroups_(cgroup_folders(pid)), oom_kills_at_start_(oom_kills()) {
  read_limits();
  sample_memory();
  usage_.resident_at_start = usage_.resident;
}

void UsageWatch::read_limits() {
  if (!process_is_alive(pid_)) return;
  usage_.descriptor_limit = soft_limit_of(pid_, RLIMIT_NOFILE);
  usage_.address_space_limit = soft_limit_of(pid_, RLIMIT_AS);
  usage_.locked_limit = soft_limit_of(pid_, RLIMIT_MEMLOCK);
  usage_.stack_limit = soft_limit_of(pid_, RLIMIT_STACK);
}

uint64_t UsageWatch::oom_kills() const {
  for (const auto& folder : cgroups_) {
    const Strings words =
        split(read_fact(folder + "/memory.events") + " " + read_fact(folder + "/memory.oom_control"), " \n");
    const auto label = std::find(words.begin(), words.end(), "oom_kill");
    if (words.end() - label > 1) return number_in(label[1]);
  }
  return 0;
}

void UsageWatch::sample_memory() {
  const Strings pages = split(read_fact(fmt::format("/proc/{}/statm", pid_)), " ");
  const uint64_t resident = pages.size() > 1 ? number_in(pages[1]) * page_bytes() : 0;
  if (resident == 0) return;  // it is exiting
  samples_since_growth_ = resident > usage_.peak_resident + usage_.peak_resident / 100 ? 0 : samples_since_growth_ + 1;
  usage_.is_growing = samples_since_growth_ < 2;
  usage_.resident = resident;
  usage_.peak_resident = std::max(usage_.peak_resident, resident);
  usage_.address_space = number_in(pages[0]) * page_bytes();
}

void UsageWatch::read_all() {
  constexpr uint64_t kSpareThreads = 4;
  constexpr uint64_t kSpareShm = uint64_t{1} << 20U;
  read_limits();
  sample_memory();
  usage_.peak_resident = std::max(usage_.peak_resident, status_number(pid_, "VmHWM") * 1024);
  usage_.locked = (status_number(pid_, "VmLck") + status_number(pid_, "VmPin")) * 1024;
  usage_.descriptors = 0;
  for (const auto& name : list_folder(fmt::format("/proc/{}/fd", pid_)))
    usage_.descriptors += number_in(name) < usage_.descriptor_limit ? 1 : 0;  // mpitune's own lie above the limit

  usage_.process_limit_reached.clear();
  for (const auto& folder : cgroups_) {
    const uint64_t most = number_in(read_fact(folder + "/pids.max"));
    if (most != 0 && number_in(read_fact(folder + "/pids.current")) + kSpareThreads >= most)
      usage_.process_limit_reached = fmt::format("its cgroup's limit of {} processes and threads", most);
  }
  // The limit does not bind root. No count is needed where it is above what any job starts.
  const uint64_t most = geteuid() == 0 ? 0 : soft_limit_of(pid_, RLIMIT_NPROC);
  if (most != 0 && most <= 32768 && threads_of_this_user() + kSpareThreads >= most)
    usage_.process_limit_reached = fmt::format("the limit of {} processes and threads (ulimit -u)", most);

  struct statvfs shm {};
  usage_.shm_is_full = statvfs(fmt::format("/proc/{}/root/dev/shm", pid_).c_str(), &shm) == 0 && shm.f_blocks != 0 &&
                       shm.f_bavail * shm.f_frsize < kSpareShm;
}

bool UsageWatch::raise_descriptor_limit() {
  rlimit limit{};
  if (!usage_.has_no_descriptor_left() || prlimit(pid_, RLIMIT_NOFILE, nullptr, &limit) != 0) return false;
  if (std::exchange(limit.rlim_cur, limit.rlim_max) == limit.rlim_max ||
      prlimit(pid_, RLIMIT_NOFILE, &limit, nullptr) != 0)
    return false;
  read_limits();
  return true;
}

void UsageWatch::note_end() {
  usage_.was_oom_killed = oom_kills() > oom_kills_at_start_;
  usage_.memory_limit = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes();
  for (const auto& folder : cgroups_) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (const uint64_t limit = number_in(read_fact(folder + file)))
        usage_.memory_limit = std::min(usage_.memory_limit, limit);
    }
  }
}

// A large array may reach far past the limit, so any address counts that lies between it and the next mapping below.
bool UsageWatch::is_stack_overflow(uint64_t address) const {
  uint64_t end_before = 0;
  bool is_overflow = false;
  for_each_mapping(pid_, [&](const std::string& line) {
    const uint64_t end = std::strtoull(line.c_str() + line.find('-') + 1, nullptr, 16);
    if (line.ends_with("[stack]") && usage_.stack_limit != 0)
      is_overflow = address >= end_before && address < end && end + page_bytes() - address >= usage_.stack_limit;
    end_before = end;
  });
  return is_overflow;
}

Strings modules_of(pid_t pid) {
  Strings modules;
  for_each_mapping(pid, [&](const std::string& line) {
    const size_t path = line.find('/');
    if (path != std::string::npos && contains(line.substr(0, path), "r-xp")) add_once(modules, line.substr(path));
  });
  return modules;
}

}  // namespace mpitune
