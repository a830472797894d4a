// The access and exposure epochs that one rank has open on one window, and which calls the standard allows in them.
// It does not call the MPI, and the caller does the locking.
#pragma once

#include <set>
#include <vector>

namespace mpitune {

enum class Sync {
  kFence,
  kLastFence,
  kPost,
  kWait,
  kStart,
  kComplete,
  kLock,
  kUnlock,
  kLockAll,
  kUnlockAll,
  kFlush,
  kFlushAll,
  kAccess,
  kRequestAccess,
  kFree,
  kOther
};

class Epochs {
 public:
  // What is wrong with this step now, or null. `target` is a rank of the window's group.
  [[nodiscard]] const char* fault_in(Sync step, int target) const;
  // Records that the step has been taken. `group` is for kStart, in ranks of the window's group.
  void advance(Sync step, int target, std::vector<int> group = {});

  // A summary that can be read without the lock: a rank that is locked, or one of these.
  enum Summary : int { kAllLocked = -1, kNothingOpen = -2, kFenceInUse = -3 };
  [[nodiscard]] int summary() const;
  // True only if the step is right and changes nothing.
  static constexpr bool is_routine(int summary, Sync step, int target) {
    if (step == Sync::kFlushAll) return summary >= kAllLocked;
    if (step != Sync::kAccess && step != Sync::kRequestAccess && step != Sync::kFlush) return false;
    return summary == kAllLocked || (summary >= 0 && summary == target) ||
           (step == Sync::kAccess && summary == kFenceInUse);
  }
  // Whether the next fence has accesses of this rank to complete.
  [[nodiscard]] bool has_fenced_accesses() const { return accessed_in_fence_; }

 private:
  [[nodiscard]] bool is_locked(int target) const { return locked_all_ || locked_.contains(target); }
  [[nodiscard]] bool is_passive() const { return locked_all_ || !locked_.empty(); }
  [[nodiscard]] const char* fault_in_opening(Sync step, int target) const;

  bool fenced_ = false;
  bool accessed_in_fence_ = false;
  bool posted_ = false;
  bool started_ = false;
  bool locked_all_ = false;
  std::set<int> locked_;
  std::vector<int> started_on_;
};

}  // namespace mpitune
