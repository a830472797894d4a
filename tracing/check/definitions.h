// What the checks of events need to know of an archive's definitions.
#pragma once

#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "tracing/check/archive.h"
#include "tracing/check/defects.h"

namespace mpitune::trace_check {

// Each has its own range of ids.
enum class Sort {
  kString,
  kAttribute,
  kNode,
  kLocationGroup,
  kLocation,
  kRegion,
  kGroup,
  kMetricMember,
  kMetric,
  kCommunicator,
  kParameter,
  kWindow,
  kSourceLocation,
  kCallingContext,
};
MPITUNE_ENUM_NAMES(Sort, "string", "attribute", "system tree node", "location group", "location", "region", "group",
                   "metric member", "metric", "communicator", "parameter", "window", "source code location",
                   "calling context")

// A rank is a place in the list of MPI's locations, which is the rank in MPI_COMM_WORLD.
using Rank = uint32_t;
constexpr Rank kNoRank = UINT32_MAX;

struct Clock {
  uint64_t ticks_a_second = 0;
  uint64_t first = 0;
  uint64_t length = 0;

  [[nodiscard]] bool covers(uint64_t time) const { return ticks_a_second == 0 || time - first <= length; }
};

struct Location {
  uint64_t events = 0;
  OTF2_LocationGroupRef group = 0;
  Rank rank = kNoRank;
};

struct Group {
  OTF2_GroupType type = OTF2_GROUP_TYPE_UNKNOWN;
  OTF2_Paradigm paradigm = OTF2_PARADIGM_UNKNOWN;
  bool has_global_ranks = false;  // events name ranks of MPI_COMM_WORLD, not places in this group
  std::vector<Rank> members;
  std::vector<Rank> sorted;

  [[nodiscard]] bool is_self() const { return type == OTF2_GROUP_TYPE_COMM_SELF; }
  [[nodiscard]] bool has(Rank rank) const;
  // Whom `own` means by a rank in one of its events; kNoRank if nobody.
  [[nodiscard]] Rank resolve(uint32_t rank, Rank own) const;
};

struct Communicator {
  const Group* group = nullptr;
  const Group* other_group = nullptr;  // of an intercommunicator
  bool has_creation = false;

  [[nodiscard]] bool has(Rank rank) const { return group->has(rank) || (is_inter() && other_group->has(rank)); }
  [[nodiscard]] bool is_inter() const { return other_group != nullptr; }
  [[nodiscard]] const Group& peers_of(Rank own) const { return is_inter() && group->has(own) ? *other_group : *group; }
  [[nodiscard]] std::vector<Rank> members() const;
  [[nodiscard]] size_t size() const { return group->members.size() + (is_inter() ? other_group->members.size() : 0); }
};

struct MetricMember {
  OTF2_Type type = OTF2_TYPE_NONE;
  bool only_grows = false;
};

struct Metric {
  OTF2_MetricOccurrence occurrence = OTF2_METRIC_ASYNCHRONOUS;
  std::vector<MetricMember> members;
};

struct Definitions {
  Clock clock;
  std::unordered_map<OTF2_StringRef, std::string> strings;
  // Every definition, with the string that names it.
  std::array<std::unordered_map<uint64_t, OTF2_StringRef>, enum_names(Sort{}).size()> names;
  std::map<OTF2_LocationRef, Location> locations;
  std::map<OTF2_GroupRef, Group> groups;
  std::map<OTF2_CommRef, Communicator> communicators;  // MPI's alone
  std::map<OTF2_RmaWinRef, OTF2_CommRef> windows;
  std::map<OTF2_MetricRef, Metric> metrics;
  std::map<OTF2_AttributeRef, OTF2_Type> attribute_types;
  std::map<OTF2_ParameterRef, OTF2_ParameterType> parameter_types;

  [[nodiscard]] bool has(Sort sort, uint64_t id) const { return names.at(static_cast<size_t>(sort)).contains(id); }
  // Such as: region 3 "MPI_Send".
  [[nodiscard]] std::string name(Sort sort, uint64_t id) const;
  [[nodiscard]] std::string location_name(OTF2_LocationRef id) const;
  [[nodiscard]] std::string plain_name(Sort sort, uint64_t id) const;
};

// The sort and id that a typed value refers to, if it is a reference.
std::optional<std::pair<Sort, uint64_t>> reference_in(OTF2_Type type, OTF2_AttributeValue value);

// Reads and checks the global definitions.
void read_definitions(const Archive& archive, Definitions& definitions, Defects& defects);
// Reads and checks the markers, and returns the categories of those that are set.
std::set<std::string> read_markers(const Archive& archive, const Definitions& definitions, Defects& defects);

}  // namespace mpitune::trace_check
