// The model of report.json. The converter fills it and `mpitune report` shows it. Member names are the stored keys, so
// they may be added but never changed; docs/traces.md gives their meaning. An empty optional is a key that is left out.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/environment.h"
#include "common/finding.h"
#include "common/transport.h"

namespace mpitune::report {

constexpr int kFormat = 1;

// How a struct is written, if not with a line for each member.
enum class Layout {
  kOneLine,
  kArray,  // its values alone, in order
};

// Stored as null when it is empty.
struct NullableText {
  std::string text;
};

struct JobSummary {
  std::string program;
  int ranks = 0;
  std::string recorded_ranks;
  Strings hosts;
  std::string mpi;
  std::string outcome;
  double seconds = 0;
  Variables settings;  // as given, on the first host
  std::optional<uint64_t> uid;
  std::optional<std::string> user;
  std::optional<std::string> scheduler_job;
  std::optional<uint64_t> started;  // seconds since 1970
  std::optional<std::string> mode;
  std::optional<std::string> run;
  MPITUNE_FIELDS(program, ranks, recorded_ranks, hosts, mpi, outcome, seconds, settings, uid, user, scheduler_job,
                 started, mode, run)
};

struct TransportInUse {
  NullableText intra_node;
  NullableText inter_node;
  MPITUNE_FIELDS(intra_node, inter_node)
};

// It has the figures of the steps that it reached. The last three members are those of a trial that did not pass.
struct Trial {
  std::string name;
  std::string outcome;
  Variables settings;
  std::optional<double> latency_us;
  std::optional<double> bandwidth_gbs;
  std::optional<double> init_ms;
  std::optional<Transport> transport;
  std::optional<std::string> step;
  std::optional<std::string> detail;
  std::optional<Strings> hosts;
  MPITUNE_FIELDS(name, outcome, settings, latency_us, bandwidth_gbs, init_ms, transport, step, detail, hosts)
};

struct Tuning {
  std::string source;
  std::optional<std::string> candidate;
  Variables settings;
  std::optional<std::map<std::string, Variables>> settings_by_rank;
  std::vector<Trial> trials;
  MPITUNE_FIELDS(source, candidate, settings, settings_by_rank, trials)
};

struct FindingEntry {
  std::string id;
  Severity severity = Severity::kWarning;
  std::string message;
  Strings evidence;
  std::string remedy;
  std::vector<int> ranks;
  Strings hosts;
  std::optional<double> saves_seconds;  // of advice: by how much the run could be shorter
  std::vector<SourcePlace> places;
  MPITUNE_FIELDS(id, severity, message, evidence, remedy, ranks, hosts, saves_seconds, places)
};

struct FunctionTotal {
  static constexpr Layout kLayout = Layout::kOneLine;
  uint64_t calls = 0;
  double seconds = 0;
  uint64_t bytes = 0;
  MPITUNE_FIELDS(calls, seconds, bytes)
};

struct CallSite {
  static constexpr Layout kLayout = Layout::kOneLine;
  std::string function;
  std::string place;
  std::string caller;
  uint64_t calls = 0;
  double seconds = 0;
  uint64_t bytes = 0;
  std::optional<std::string> address;  // where `place` is not the call's own line
  MPITUNE_FIELDS(function, place, caller, calls, seconds, bytes, address)
};

struct SizeClass {
  static constexpr Layout kLayout = Layout::kOneLine;
  uint64_t up_to = 0;
  uint64_t messages = 0;
  MPITUNE_FIELDS(up_to, messages)
};

struct RankTime {
  static constexpr Layout kLayout = Layout::kOneLine;
  int rank = 0;
  std::string host;
  std::string cpus;
  std::string fate;  // its exit state
  double seconds = 0;
  double mpi_seconds = 0;
  std::optional<double> paused_seconds;
  std::optional<int> threads;
  std::optional<int> busy_threads;
  MPITUNE_FIELDS(rank, host, cpus, fate, seconds, mpi_seconds, paused_seconds, threads, busy_threads)

  [[nodiscard]] double seconds_outside_mpi() const {
    return std::max(seconds - mpi_seconds - paused_seconds.value_or(0), 0.0);
  }
};

// What one rank sent to another.
struct Flow {
  static constexpr Layout kLayout = Layout::kArray;
  int from = 0;
  int to = 0;
  uint64_t messages = 0;
  uint64_t bytes = 0;
  uint64_t transport = UINT64_MAX;  // an index into Traffic::transports
  MPITUNE_FIELDS(from, to, messages, bytes, transport)
};

struct Traffic {
  Strings transports;
  uint64_t pairs_left_out = 0;
  std::vector<Flow> pairs;
  std::vector<Flow> one_sided;  // from the origin to the target
  MPITUNE_FIELDS(transports, pairs_left_out, pairs, one_sided)
};

// In the order of TimelineRow's members.
enum class Activity { kStartUp, kPointToPoint, kCollective, kOtherMpi, kUnknown };
MPITUNE_ENUM_NAMES(Activity, "start_up", "point_to_point", "collective", "other_mpi", "unknown")
constexpr size_t kActivities = enum_names(Activity{}).size();

// For each activity, its share of each bin.
struct TimelineRow {
  static constexpr Layout kLayout = Layout::kOneLine;
  std::string ranks;
  std::vector<double> start_up;
  std::vector<double> point_to_point;
  std::vector<double> collective;
  std::vector<double> other_mpi;
  std::vector<double> unknown;
  MPITUNE_FIELDS(ranks, start_up, point_to_point, collective, other_mpi, unknown)

  // Indexed by Activity.
  [[nodiscard]] auto shares() { return std::array{&start_up, &point_to_point, &collective, &other_mpi, &unknown}; }
  [[nodiscard]] auto shares() const {
    return std::array{&start_up, &point_to_point, &collective, &other_mpi, &unknown};
  }
};

struct Timeline {
  double seconds = 0;
  uint64_t bins = 0;
  std::vector<TimelineRow> rows;
  MPITUNE_FIELDS(seconds, bins, rows)
};

struct TunedCollective {
  static constexpr Layout kLayout = Layout::kOneLine;
  std::string function;
  int ranks = 0;
  uint64_t up_to = 0;
  std::string algorithm;
  double gain = 1;
  std::string source;
  MPITUNE_FIELDS(function, ranks, up_to, algorithm, gain, source)
};

struct Efficiency {
  static constexpr Layout kLayout = Layout::kOneLine;
  double parallel = 0;
  double load_balance = 0;
  double communication = 0;
  std::optional<double> serialisation;
  std::optional<double> transfer;
  MPITUNE_FIELDS(parallel, load_balance, communication, serialisation, transfer)
};

struct Wait {
  static constexpr Layout kLayout = Layout::kOneLine;
  std::string kind;
  std::string function;
  std::string place;
  std::string caller;
  std::string communicator;
  double seconds = 0;
  std::vector<int> caused_by;
  bool estimated = true;
  MPITUNE_FIELDS(kind, function, place, caller, communicator, seconds, caused_by, estimated)
};

// The part of the critical path that ranks spent outside MPI, on their way to one call.
struct PathStep {
  static constexpr Layout kLayout = Layout::kOneLine;
  std::string function;  // empty for the rest of the path: inside MPI, and between calls that follow at once
  std::string place;
  double seconds = 0;
  std::vector<int> ranks;
  std::string caller;
  MPITUNE_FIELDS(function, place, caller, seconds, ranks)
};

struct Phase {
  static constexpr Layout kLayout = Layout::kOneLine;
  std::string name;
  double seconds = 0;
  double mpi_seconds = 0;
  MPITUNE_FIELDS(name, seconds, mpi_seconds)
};

struct File {
  static constexpr Layout kLayout = Layout::kOneLine;
  std::string name;
  int ranks = 0;
  uint64_t accesses = 0;
  uint64_t collective_accesses = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  double seconds = 0;
  double longest_seconds = 0;  // of one rank
  MPITUNE_FIELDS(name, ranks, accesses, collective_accesses, bytes_read, bytes_written, seconds, longest_seconds)
};

struct Report {
  int format = kFormat;
  JobSummary job;
  TransportInUse transport;
  Tuning tuning;
  std::optional<Efficiency> efficiency;
  std::vector<FindingEntry> findings;
  std::map<std::string, int> suppressed;  // by id
  std::map<std::string, FunctionTotal> functions;
  std::vector<CallSite> call_sites;
  std::vector<Wait> waits;
  std::optional<double> estimated_wait_seconds;  // beside exact waits: what the estimate would have come to
  std::vector<PathStep> critical_path;
  std::vector<Phase> phases;
  std::vector<File> files;
  std::vector<SizeClass> message_sizes;
  std::vector<RankTime> ranks;
  Traffic traffic;
  std::vector<TunedCollective> collectives;
  std::optional<Timeline> timeline;
  MPITUNE_FIELDS(format, job, transport, tuning, efficiency, findings, suppressed, functions, call_sites, waits,
                 estimated_wait_seconds, critical_path, phases, files, message_sizes, ranks, traffic, collectives,
                 timeline)
};

}  // namespace mpitune::report
