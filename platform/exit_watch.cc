#include "platform/exit_watch.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "common/files.h"
#include "common/text.h"

namespace mpitune {
namespace {

// The kernel's struct pidfd_info, which older headers lack.
struct PidfdInfo {
  uint64_t mask = 0;
  std::array<uint32_t, 13> ids{};
  int32_t exit_code = 0;
};
constexpr uint64_t kPidfdInfoExit = 1U << 3U;
constexpr unsigned long kPidfdGetInfo = _IOWR(0xFF, 11, PidfdInfo);

}  // namespace

ExitWatch::ExitWatch(pid_t pid) : pid_(pid), pidfd_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {}

std::optional<int> ExitWatch::status() const {
  // After the name, which may hold anything, come the state and 48 more fields before the exit code.
  constexpr size_t kExitCode = 49;
  constexpr size_t kFlags = 6;
  constexpr int64_t kIsExiting = 4;  // set before its descriptors close, and so before its parent is told
  const std::string stat = read_fact(fmt::format("/proc/{}/stat", pid_));
  const Strings fields = split(stat.substr(stat.rfind(')') + 1), " ");
  if (fields.size() > kExitCode && (parse_integer(fields[kFlags]).value_or(0) & kIsExiting) != 0) {
    // It reads as 0 also where it may not be read.
    if (const auto code = parse_integer(fields[kExitCode]).value_or(0); code != 0) return static_cast<int>(code);
  }
  PidfdInfo info{.mask = kPidfdInfoExit};
  if (ioctl(pidfd_.get(), kPidfdGetInfo, &info) != 0 || (info.mask & kPidfdInfoExit) == 0) return std::nullopt;
  return info.exit_code;
}

}  // namespace mpitune
