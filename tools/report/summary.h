// What report.json says of a job. Every text is free of control characters, and every number is finite and not
// negative.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/finding.h"
#include "tracing/analysis/overview.h"

namespace mpitune::report {

struct Trial {
  std::string name;
  std::string outcome;
  std::string step;  // at which it failed
  std::string detail;
  double latency_us = 0;  // each 0 if the trial did not get so far
  double bandwidth_gbs = 0;
  double init_ms = 0;
};

// Of a function or of one call site, over all ranks.
struct Cost {
  std::string function;
  std::string place;
  std::string caller;
  double calls = 0;
  double seconds = 0;
  double bytes = 0;
};

struct SizeClass {
  double up_to = 0;
  double messages = 0;
};

struct RankTime {
  int rank = 0;
  std::string host;
  std::string cpus;
  std::string fate;
  double seconds = 0;
  double mpi_seconds = 0;

  [[nodiscard]] double own_seconds() const { return seconds - mpi_seconds; }
};

struct Flow {
  int from = 0;
  int to = 0;
  double messages = 0;
  double bytes = 0;
  size_t transport = 0;  // in Summary::transports
};

constexpr auto kActivityKeys = enum_names(Activity{});

struct TimelineRow {
  std::string ranks;
  std::array<std::vector<double>, kActivityKeys.size()> shares;  // Summary::bins of each
};

struct Summary {
  std::string program;
  std::string mpi;
  std::string outcome;
  int size = 0;
  std::string recorded_ranks;
  Strings hosts;
  double seconds = 0;
  Findings findings;  // the gravest first

  std::string intra_node;
  std::string inter_node;
  std::string tuning_source;
  std::string candidate;
  Strings settings;  // NAME=VALUE
  std::vector<Trial> trials;

  std::vector<Cost> functions;  // the longest first
  std::vector<Cost> call_sites;
  std::vector<SizeClass> sizes;  // ascending
  std::vector<RankTime> ranks;   // ascending

  Strings transports;
  std::vector<Flow> flows;
  double flows_left_out = 0;
  double timeline_seconds = 0;
  size_t bins = 0;
  std::vector<TimelineRow> timeline;
};

// What is missing or has the wrong type is left out. Throws if the text is no report at all.
Summary parse_summary(std::string_view text);

}  // namespace mpitune::report
