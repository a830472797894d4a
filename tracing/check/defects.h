// Collects what the checks find. Its size is bounded however many defects a trace has.
#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "tracing/check/check.h"

namespace mpitune::trace_check {

struct Definitions;

struct Place {
  uint64_t location = 0;
  uint64_t time = 0;
};

// Counts every defect, and describes the first few of each kind.
class Defects {
 public:
  Defects(const Definitions& definitions, TraceCheck& result) : definitions_(definitions), result_(result) {}

  template <class... Values>
  void add(DefectKind kind, fmt::string_view what, const Values&... values) {
    if (count(kind)) result_.defects.push_back({kind, "", fmt::vformat(what, fmt::make_format_args(values...))});
  }

  template <class... Values>
  void add(DefectKind kind, Place place, fmt::string_view what, const Values&... values) {
    if (count(kind)) {
      result_.defects.push_back({kind, describe(place), fmt::vformat(what, fmt::make_format_args(values...))});
    }
  }

  [[nodiscard]] std::string describe(Place place) const;

 private:
  static constexpr uint64_t kMostOfAKind = 5;

  bool count(DefectKind kind) { return ++result_.counts[kind] <= kMostOfAKind; }

  const Definitions& definitions_;
  TraceCheck& result_;
};

}  // namespace mpitune::trace_check
