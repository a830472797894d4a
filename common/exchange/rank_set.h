// A set of ranks, kept as ranges so that its size follows the number of ranges and not of ranks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mpitune {

class RankSet {
 public:
  struct Range {
    int first;
    int end;  // after the last
    bool operator==(const Range&) const = default;
  };

  RankSet() = default;
  // In any order.
  explicit RankSet(std::vector<int> ranks);
  static RankSet of(int rank) { return between(rank, rank + 1); }
  static RankSet between(int first, int end);

  void add(const RankSet& more);
  // The range must lie after all that the set has.
  void append(Range range);
  [[nodiscard]] RankSet without(const RankSet& other) const;

  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] int lowest() const { return ranges_.at(0).first; }
  [[nodiscard]] bool contains(int rank) const;
  [[nodiscard]] bool contains(const RankSet& other) const { return other.without(*this).empty(); }
  [[nodiscard]] std::vector<int> list() const;
  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }
  bool operator==(const RankSet&) const = default;

 private:
  std::vector<Range> ranges_;  // in order, with gaps between them
};

}  // namespace mpitune
