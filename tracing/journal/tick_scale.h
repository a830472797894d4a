// Turns the processor's counter into clock_ns. The kernel changes that clock's pace to follow NTP, so the scale is
// linear only between the points at which both were read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace mpitune {

class TickScale {
 public:
  struct Point {
    uint64_t ticks;
    uint64_t ns;
  };
  struct Stretch {
    Point start;
    uint64_t ticks;  // its length
    double pace;     // in ns a tick

    [[nodiscard]] bool holds(uint64_t time) const { return time - start.ticks < ticks; }
    [[nodiscard]] uint64_t ns_at(uint64_t time) const {
      return start.ns + static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(time - start.ticks)) * pace);
    }
  };
  static constexpr size_t kMostPoints = 512;

  static Point read_both();
  // Older points are thinned out.
  void add(Point point);
  // Outside the points it has no length, and goes on at the average pace.
  [[nodiscard]] Stretch stretch_at(uint64_t ticks) const;
  [[nodiscard]] uint64_t ns_at(uint64_t ticks) const { return stretch_at(ticks).ns_at(ticks); }
  [[nodiscard]] double average_pace() const;
  [[nodiscard]] size_t points() const { return points_.size(); }

 private:
  std::vector<Point> points_;
};

}  // namespace mpitune
