#include "tuner/cache/trial_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <system_error>

#include "common/error.h"
#include "common/process.h"

namespace mpitune {

TrialLock::TrialLock(std::string path, double silence_limit)
    : path_(std::move(path)),
      silence_limit_(silence_limit),
      file_(std::make_shared<Fd>(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0644))) {
  if (!*file_) throw_errno("cannot write " + path_);
}

TrialLock::State TrialLock::try_to_take() {
  const bool taken = flock(file_->get(), LOCK_EX | LOCK_NB) == 0;
  if ((!taken && errno != EWOULDBLOCK) || !is_still_named()) return State::kUnavailable;
  if (taken) {
    keep_growing();
    return State::kTaken;
  }
  // An NFS client asks the server for the size only when the file is opened.
  const Fd again(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const off_t size = lseek(again.get(), 0, SEEK_END);
  if (std::exchange(size_seen_, size) != size) silence_.restart();
  return silence_.seconds() < silence_limit_ ? State::kBusy : State::kUnavailable;
}

void TrialLock::release() {
  if (is_still_named()) unlink(path_.c_str());
  flock(file_->get(), LOCK_UN);
}

bool TrialLock::is_still_named() const {
  struct stat held {};
  struct stat named {};
  return fstat(file_->get(), &held) == 0 && stat(path_.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

void TrialLock::keep_growing() const {
  const auto grow = [weak = std::weak_ptr(file_)] {
    const auto file = weak.lock();
    return file && write(file->get(), ".", 1) == 1 && fdatasync(file->get()) == 0;
  };
  try {
    start_quiet_thread([grow, pause = silence_limit_ / 6] {
      do sleep_seconds(pause);
      while (grow());
    }).detach();
  } catch (const std::system_error&) {
    // The other jobs will see that the file does not grow, and stop waiting.
  }
}

}  // namespace mpitune
