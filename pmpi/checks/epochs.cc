#include "pmpi/checks/epochs.h"

#include "common/text.h"

namespace mpitune {

const char* Epochs::fault_in_opening(Sync step, int target) const {
  if (accessed_in_fence_)
    return "one-sided operations since the last MPI_Win_fence are still pending: another MPI_Win_fence must complete "
           "them";
  if (started_) return "the epoch of MPI_Win_start is still open";
  return (step == Sync::kLock ? is_locked(target) : is_passive()) ? "a lock on this window is still held" : nullptr;
}

const char* Epochs::fault_in(Sync step, int target) const {
  const auto unless = [](bool holds, const char* fault) { return holds ? nullptr : fault; };
  constexpr const char* kNoLock = "this rank holds no lock on the target";
  switch (step) {
    case Sync::kFence:
    case Sync::kLastFence:
      return unless(!is_passive() && !started_ && !posted_,
                    "an epoch of MPI_Win_lock, MPI_Win_lock_all, MPI_Win_start or MPI_Win_post is still open");
    case Sync::kFree:
    case Sync::kPost:
      if (posted_) return "the epoch of MPI_Win_post is still open";
      return step == Sync::kFree ? fault_in_opening(step, target) : nullptr;
    case Sync::kStart:
    case Sync::kLock:
    case Sync::kLockAll:
      return fault_in_opening(step, target);
    case Sync::kWait:
      return unless(posted_, "there is no matching MPI_Win_post");
    case Sync::kComplete:
      return unless(started_, "there is no matching MPI_Win_start");
    case Sync::kUnlock:
      return unless(locked_.contains(target), kNoLock);
    case Sync::kUnlockAll:
      return unless(locked_all_, "there is no matching MPI_Win_lock_all");
    case Sync::kFlush:
    case Sync::kRequestAccess:
      return unless(is_locked(target), kNoLock);
    case Sync::kFlushAll:
      return unless(is_passive(), "this rank holds no lock on the window");
    case Sync::kAccess:
      if (started_) return unless(has(started_on_, target), "the target is not in the group of MPI_Win_start");
      if (is_passive()) return unless(is_locked(target), kNoLock);
      return unless(fenced_, "no epoch is open: call MPI_Win_fence, MPI_Win_start or MPI_Win_lock first");
    case Sync::kOther:
      break;
  }
  return nullptr;
}

int Epochs::summary() const {
  if (started_) return kNothingOpen;
  if (is_passive()) return locked_all_ ? kAllLocked : *locked_.begin();
  return accessed_in_fence_ ? kFenceInUse : kNothingOpen;
}

void Epochs::advance(Sync step, int target, std::vector<int> group) {
  if (step == Sync::kFence || step == Sync::kLastFence) {
    fenced_ = step == Sync::kFence;
    accessed_in_fence_ = false;
  }
  if (step == Sync::kAccess) accessed_in_fence_ |= fenced_ && !started_ && !is_passive();
  if (step == Sync::kPost || step == Sync::kWait) posted_ = step == Sync::kPost;
  if (step == Sync::kStart || step == Sync::kComplete) {
    started_ = step == Sync::kStart;
    started_on_ = std::move(group);
  }
  if (step == Sync::kLockAll || step == Sync::kUnlockAll) locked_all_ = step == Sync::kLockAll;
  if (step == Sync::kLock) locked_.insert(target);
  if (step == Sync::kUnlock) locked_.erase(target);
}

}  // namespace mpitune
