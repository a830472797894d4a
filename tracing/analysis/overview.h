// What groups of ranks spent their time on, in equal stretches of the job. Its size does not grow with the job's.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "tracing/journal/record.h"

namespace mpitune {

enum class Activity { kStartUp, kPointToPoint, kCollective, kOtherMpi, kUnknown };
MPITUNE_ENUM_NAMES(Activity, "start_up", "point_to_point", "collective", "other_mpi", "unknown")

Activity activity_of(Role role);

class Overview {
 public:
  static constexpr int kBins = 200;
  static constexpr int kMostRows = 64;
  static constexpr size_t kActivities = enum_names(Activity{}).size();
  using Shares = std::array<std::array<double, kBins>, kActivities>;

  // One rank's part.
  class Strip {
   public:
    explicit Strip(const Overview& overview) : begin_(overview.begin_), width_(overview.width_) {}
    // Stretches come in the order of their ends. Where threads overlap, the time counts once.
    void add(Activity activity, int64_t from, int64_t to);
    [[nodiscard]] const Shares& ns() const { return ns_; }

   private:
    int64_t begin_;
    int64_t width_;
    int64_t covered_until_ = 0;
    int bin_ = 0;
    Shares ns_{};
  };

  Overview(int ranks, int64_t begin, int64_t end);
  // Any thread may call it.
  void add(int rank, const Strip& strip);

  [[nodiscard]] double seconds() const { return static_cast<double>(width_) * kBins / 1e9; }
  [[nodiscard]] const std::vector<Shares>& rows() const { return rows_; }
  // The first and the last.
  [[nodiscard]] std::pair<int, int> ranks_of(int row) const {
    return {row * ranks_in_row_, std::min((row + 1) * ranks_in_row_, ranks_) - 1};
  }

 private:
  int ranks_;
  int ranks_in_row_;
  int64_t begin_;
  int64_t width_;  // of a bin
  std::mutex mutex_;
  std::vector<Shares> rows_;
};

}  // namespace mpitune
