#include "common/soft_limits.h"

#include <fcntl.h>

#include <algorithm>
#include <mutex>

namespace mpitune {
namespace {

constexpr rlim_t kSpareDescriptors = 32;
// The kernel's table reaches up to the highest open descriptor, and each fork copies it.
constexpr rlim_t kHighestLimitToPass = 65536;

rlim_t raised_by(const rlimit& limit, rlim_t count) {
  return limit.rlim_cur + std::min(count, limit.rlim_max - limit.rlim_cur);
}

// Several threads may need the higher limit at once. The last one puts the program's back.
class RaisedDescriptorLimit {
 public:
  // Returns the program's own limit, or 0 if it cannot be raised. Only in the first case must `lower` follow.
  rlim_t raise() {
    const std::lock_guard held(lock_);
    if (users_ == 0) {
      rlimit limit{};
      if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max) return 0;
      programs_ = limit.rlim_cur;
      raised_ = limit.rlim_cur = raised_by(limit, kSpareDescriptors);
      if (programs_ == 0 || setrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
    }
    ++users_;
    return programs_;
  }

  void lower() {
    const std::lock_guard held(lock_);
    rlimit limit{};
    // The program may have set a limit of its own meanwhile.
    if (--users_ > 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur != raised_) return;
    limit.rlim_cur = programs_;
    setrlimit(RLIMIT_NOFILE, &limit);
  }

  // Whether another thread keeps it raised, which may end at any time.
  bool is_raised() {
    const std::lock_guard held(lock_);
    return users_ > 0;
  }

 private:
  std::mutex lock_;
  int users_ = 0;
  rlim_t programs_ = 0;
  rlim_t raised_ = 0;
};

constinit RaisedDescriptorLimit descriptor_limit;

// The lowest free number is always taken first, so the highest ones are the last to go.
bool is_close_to_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max) return false;
  if (limit.rlim_cur <= kSpareDescriptors) return true;
  for (rlim_t fd = limit.rlim_cur - kSpareDescriptors; fd < limit.rlim_cur; ++fd) {
    if (fcntl(static_cast<int>(fd), F_GETFD) >= 0) return true;
  }
  return false;
}

}  // namespace

SpareDescriptors::SpareDescriptors() noexcept
    : has_raised_((descriptor_limit.is_raised() || is_close_to_descriptor_limit()) && descriptor_limit.raise() != 0) {}

SpareDescriptors::~SpareDescriptors() {
  if (has_raised_) descriptor_limit.lower();
}

Fd move_above_soft_limit(Fd fd) noexcept {
  const rlim_t limit = fd ? descriptor_limit.raise() : 0;
  if (limit == 0) return fd;
  Fd moved(limit <= kHighestLimitToPass ? fcntl(fd.get(), F_DUPFD_CLOEXEC, static_cast<int>(limit)) : -1);
  descriptor_limit.lower();
  return moved ? std::move(moved) : std::move(fd);
}

void allow_more_processes(rlim_t count) noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_NPROC, &limit) != 0 || limit.rlim_cur >= limit.rlim_max) return;
  limit.rlim_cur = raised_by(limit, count);
  setrlimit(RLIMIT_NPROC, &limit);
}

rlim_t own_process_count(int ranks_on_host) {
  constexpr rlim_t kEachRank = 2;   // the threads that listen to the daemon and relay PMI
  constexpr rlim_t kEachHost = 16;  // the daemon, and agents and readers that have yet to exit
  return kEachRank * static_cast<rlim_t>(std::max(ranks_on_host, 1)) + kEachHost;
}

}  // namespace mpitune
