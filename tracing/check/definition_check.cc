#include <span>

#include "common/text.h"
#include "tracing/check/definitions.h"

namespace mpitune::trace_check {
namespace {

// One method a record, with OTF2's arguments. A definition may refer only to those before it.
class DefinitionCheck {
 public:
  DefinitionCheck(Definitions& definitions, Defects& defects) : known_(definitions), defects_(defects) {}

  void clock(uint64_t ticks_a_second, uint64_t first, uint64_t length, uint64_t /*date*/) {
    if (std::exchange(has_clock_, true)) defects_.add(DefectKind::kClock, "the clock properties are defined twice");
    if (ticks_a_second == 0) defects_.add(DefectKind::kClock, "the clock has no resolution");
    known_.clock = {ticks_a_second, first, length};
  }

  void paradigm(OTF2_Paradigm /*paradigm*/, OTF2_StringRef name, OTF2_ParadigmClass /*kind*/) {
    subject_ = "a paradigm";
    need(Sort::kString, name);
  }

  void string(OTF2_StringRef self, const char* text) {
    if (define(Sort::kString, self, OTF2_UNDEFINED_STRING)) known_.strings[self] = text;
  }

  void attribute(OTF2_AttributeRef self, OTF2_StringRef name, OTF2_StringRef description, OTF2_Type type) {
    if (define(Sort::kAttribute, self, name)) known_.attribute_types[self] = type;
    may_need(Sort::kString, description);
  }

  void node(OTF2_SystemTreeNodeRef self, OTF2_StringRef name, OTF2_StringRef kind, OTF2_SystemTreeNodeRef parent) {
    define(Sort::kNode, self, name);
    need(Sort::kString, kind);
    may_need(Sort::kNode, parent);
    if (parent == self) complain("is its own parent");
    if (parent == OTF2_UNDEFINED_SYSTEM_TREE_NODE && ++roots_ > 1) complain("is a second root of the system tree");
  }

  void node_domain(OTF2_SystemTreeNodeRef node, OTF2_SystemTreeDomain domain) {
    subject_ = "the domain of " + known_.name(Sort::kNode, node);
    need(Sort::kNode, node);
    if (domain > OTF2_SYSTEM_TREE_DOMAIN_NETWORKING_DEVICE) complain("is not a domain that OTF2 defines");
  }

  template <Sort kOwner, class Id>
  void property(Id owner, OTF2_StringRef name, OTF2_Type type, OTF2_AttributeValue value) {
    subject_ = "a property of " + known_.name(kOwner, owner);
    need(kOwner, owner);
    need(Sort::kString, name);
    if (const auto reference = reference_in(type, value)) need(reference->first, reference->second);
  }

  void location_group(OTF2_LocationGroupRef self, OTF2_StringRef name, OTF2_LocationGroupType /*type*/,
                      OTF2_SystemTreeNodeRef node, OTF2_LocationGroupRef creator) {
    define(Sort::kLocationGroup, self, name);
    need(Sort::kNode, node);
    may_need(Sort::kLocationGroup, creator);
  }

  void location(OTF2_LocationRef self, OTF2_StringRef name, OTF2_LocationType /*type*/, uint64_t events,
                OTF2_LocationGroupRef group) {
    if (define(Sort::kLocation, self, name)) known_.locations[self] = {events, group};
    need(Sort::kLocationGroup, group);
  }

  void region(OTF2_RegionRef self, OTF2_StringRef name, OTF2_StringRef canonical, OTF2_StringRef description,
              OTF2_RegionRole /*role*/, OTF2_Paradigm /*paradigm*/, OTF2_RegionFlag /*flags*/, OTF2_StringRef file,
              uint32_t /*first_line*/, uint32_t /*last_line*/) {
    define(Sort::kRegion, self, name);
    for (const OTF2_StringRef text : {canonical, description, file}) may_need(Sort::kString, text);
  }

  void group(OTF2_GroupRef self, OTF2_StringRef name, OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
             uint32_t size, const uint64_t* first) {
    if (!define(Sort::kGroup, self, name)) return;
    const std::span members(first, size);
    Group& group = known_.groups[self] = {type, paradigm, (flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0};
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) list_locations(paradigm, members);
    if (type == OTF2_GROUP_TYPE_COMM_GROUP) list_ranks(group, members);
    for (const uint64_t member : members) {
      if (type == OTF2_GROUP_TYPE_LOCATIONS) need(Sort::kLocation, member);
      if (type == OTF2_GROUP_TYPE_REGIONS) need(Sort::kRegion, member);
    }
  }

  void communicator(OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef group, OTF2_CommRef parent,
                    OTF2_CommFlag flags) {
    if (!define(Sort::kCommunicator, self, name)) return;
    may_need(Sort::kCommunicator, parent);
    if (parent == self) complain("is its own parent");
    if (const Group* ranks = mpi_group(group)) {
      known_.communicators[self] = {ranks, nullptr, (flags & OTF2_COMM_FLAG_CREATE_DESTROY_EVENTS) != 0};
    }
  }

  void intercommunicator(OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef group, OTF2_GroupRef other_group,
                         OTF2_CommRef common, OTF2_CommFlag flags) {
    if (!define(Sort::kCommunicator, self, name)) return;
    may_need(Sort::kCommunicator, common);
    const Group* one = mpi_group(group);
    const Group* other = mpi_group(other_group);
    if (one == nullptr || other == nullptr) return;
    if (one->is_self() || other->is_self() || any(one->members, [&](Rank rank) { return other->has(rank); })) {
      return complain("has a rank in both of its groups");
    }
    known_.communicators[self] = {one, other, (flags & OTF2_COMM_FLAG_CREATE_DESTROY_EVENTS) != 0};
  }

  void window(OTF2_RmaWinRef self, OTF2_StringRef name, OTF2_CommRef communicator, OTF2_RmaWinFlag /*flags*/) {
    if (define(Sort::kWindow, self, name)) known_.windows[self] = communicator;
    need(Sort::kCommunicator, communicator);
  }

  void metric_member(OTF2_MetricMemberRef self, OTF2_StringRef name, OTF2_StringRef description, OTF2_MetricType kind,
                     OTF2_MetricMode mode, OTF2_Type type, OTF2_Base /*base*/, int64_t /*exponent*/,
                     OTF2_StringRef unit) {
    define(Sort::kMetricMember, self, name);
    for (const OTF2_StringRef text : {description, unit}) may_need(Sort::kString, text);
    if (type != OTF2_TYPE_UINT64 && type != OTF2_TYPE_INT64 && type != OTF2_TYPE_DOUBLE) {
      complain("has a type that a metric cannot have");
    }
    const bool counts = kind == OTF2_METRIC_TYPE_PAPI && type != OTF2_TYPE_DOUBLE;
    metric_members_[self] = {type, counts && mode == OTF2_METRIC_ACCUMULATED_START};
  }

  void metric(OTF2_MetricRef self, uint8_t size, const OTF2_MetricMemberRef* members, OTF2_MetricOccurrence occurrence,
              OTF2_RecorderKind /*recorder*/) {
    if (!define(Sort::kMetric, self, OTF2_UNDEFINED_STRING)) return;
    known_.metrics[self].occurrence = occurrence;
    for (const OTF2_MetricMemberRef member : std::span(members, size)) {
      need(Sort::kMetricMember, member);
      known_.metrics[self].members.push_back(metric_members_[member]);
    }
  }

  void metric_instance(OTF2_MetricRef self, OTF2_MetricRef metric, OTF2_LocationRef recorder,
                       OTF2_MetricScope /*scope*/, uint64_t /*target*/) {
    define(Sort::kMetric, self, OTF2_UNDEFINED_STRING);
    need(Sort::kLocation, recorder);
    if (need(Sort::kMetric, metric)) known_.metrics.emplace(self, known_.metrics[metric]);
  }

  void metric_recorder(OTF2_MetricRef metric, OTF2_LocationRef recorder) {
    subject_ = "a recorder of " + known_.name(Sort::kMetric, metric);
    need(Sort::kMetric, metric);
    need(Sort::kLocation, recorder);
  }

  void parameter(OTF2_ParameterRef self, OTF2_StringRef name, OTF2_ParameterType type) {
    if (define(Sort::kParameter, self, name)) known_.parameter_types[self] = type;
  }

  void source_location(OTF2_SourceCodeLocationRef self, OTF2_StringRef file, uint32_t /*line*/) {
    define(Sort::kSourceLocation, self, file);
  }

  void calling_context(OTF2_CallingContextRef self, OTF2_RegionRef region, OTF2_SourceCodeLocationRef source,
                       OTF2_CallingContextRef parent) {
    define(Sort::kCallingContext, self, OTF2_UNDEFINED_STRING);
    need(Sort::kRegion, region);
    may_need(Sort::kSourceLocation, source);
    may_need(Sort::kCallingContext, parent);
  }

  void finish() {
    if (!has_clock_) defects_.add(DefectKind::kClock, "there are no clock properties");
    if (known_.locations.empty()) defects_.add(DefectKind::kDefinition, "there is no location");
    for (auto& [id, location] : known_.locations) {
      if (ranks_.contains(location.group)) location.rank = ranks_.at(location.group);
    }
  }

 private:
  void complain(const std::string& what) { defects_.add(DefectKind::kDefinition, "{} {}", subject_, what); }

  bool need(Sort sort, uint64_t id) {
    if (known_.has(sort, id)) return true;
    complain(fmt::format("refers to {} {}, which is not defined before it", name_of(sort), id));
    return false;
  }

  void may_need(Sort sort, uint32_t id) {
    if (id != OTF2_UNDEFINED_UINT32) need(sort, id);
  }

  bool define(Sort sort, uint64_t id, OTF2_StringRef name) {
    auto& names = known_.names.at(static_cast<size_t>(sort));
    const bool is_new = names.emplace(id, name).second;
    subject_ = known_.name(sort, id);
    may_need(Sort::kString, name);
    if (!is_new) complain("is defined twice");
    // Readers index arrays by these ids.
    if (is_new && sort != Sort::kLocation && id != names.size() - 1) {
      complain(fmt::format("is out of order: the next id is {}", names.size() - 1));
    }
    return is_new;
  }

  void list_locations(OTF2_Paradigm paradigm, std::span<const uint64_t> locations) {
    if (!paradigm_sizes_.emplace(paradigm, locations.size()).second) {
      return complain("is a second list of its paradigm's locations");
    }
    for (Rank rank = 0; rank < locations.size(); ++rank) {
      if (!need(Sort::kLocation, locations[rank]) || paradigm != OTF2_PARADIGM_MPI) continue;
      const auto [known, is_new] = ranks_.emplace(known_.locations.at(locations[rank]).group, rank);
      if (!is_new) complain(fmt::format("has ranks {} and {} in one process", known->second, rank));
    }
  }

  void list_ranks(Group& group, std::span<const uint64_t> ranks) {
    const auto size = paradigm_sizes_.find(group.paradigm);
    if (size == paradigm_sizes_.end()) complain("comes before the list of its paradigm's locations");
    for (const uint64_t rank : ranks) {
      if (size != paradigm_sizes_.end() && rank >= size->second) {
        complain(fmt::format("has rank {} in a job of {}", rank, size->second));
      }
      group.members.push_back(static_cast<Rank>(rank));
    }
    group.sorted = group.members;
    std::sort(group.sorted.begin(), group.sorted.end());
    const auto twice = std::adjacent_find(group.sorted.begin(), group.sorted.end());
    if (twice != group.sorted.end()) complain(fmt::format("has rank {} twice", *twice));
  }

  const Group* mpi_group(OTF2_GroupRef id) {
    if (!need(Sort::kGroup, id)) return nullptr;
    const Group& group = known_.groups.at(id);
    if (group.is_self() || (group.type == OTF2_GROUP_TYPE_COMM_GROUP && !group.members.empty())) {
      return group.paradigm == OTF2_PARADIGM_MPI ? &group : nullptr;
    }
    complain(fmt::format("has group {}, which lists no ranks", id));
    return nullptr;
  }

  Definitions& known_;
  Defects& defects_;
  std::string subject_;  // the record that is being checked
  bool has_clock_ = false;
  int roots_ = 0;
  std::map<OTF2_Paradigm, size_t> paradigm_sizes_;
  std::map<OTF2_LocationGroupRef, Rank> ranks_;
  std::map<OTF2_MetricMemberRef, MetricMember> metric_members_;
};

void set_definition_callbacks(OTF2_GlobalDefReaderCallbacks* callbacks) {
#define MPITUNE_ON(Record, ...)                                  \
  OTF2_GlobalDefReaderCallbacks_Set##Record##Callback(callbacks, \
                                                      call_method<DefinitionCheck, &DefinitionCheck::__VA_ARGS__>)
  MPITUNE_ON(ClockProperties, clock);
  MPITUNE_ON(Paradigm, paradigm);
  MPITUNE_ON(String, string);
  MPITUNE_ON(Attribute, attribute);
  MPITUNE_ON(SystemTreeNode, node);
  MPITUNE_ON(SystemTreeNodeDomain, node_domain);
  MPITUNE_ON(SystemTreeNodeProperty, property<Sort::kNode, OTF2_SystemTreeNodeRef>);
  MPITUNE_ON(LocationGroupProperty, property<Sort::kLocationGroup, OTF2_LocationGroupRef>);
  MPITUNE_ON(LocationProperty, property<Sort::kLocation, OTF2_LocationRef>);
  MPITUNE_ON(LocationGroup, location_group);
  MPITUNE_ON(Location, location);
  MPITUNE_ON(Region, region);
  MPITUNE_ON(Group, group);
  MPITUNE_ON(Comm, communicator);
  MPITUNE_ON(InterComm, intercommunicator);
  MPITUNE_ON(RmaWin, window);
  MPITUNE_ON(MetricMember, metric_member);
  MPITUNE_ON(MetricClass, metric);
  MPITUNE_ON(MetricInstance, metric_instance);
  MPITUNE_ON(MetricClassRecorder, metric_recorder);
  MPITUNE_ON(Parameter, parameter);
  MPITUNE_ON(SourceCodeLocation, source_location);
  MPITUNE_ON(CallingContext, calling_context);
#undef MPITUNE_ON
}

}  // namespace

void read_definitions(const Archive& archive, Definitions& definitions, Defects& defects) {
  constexpr std::string_view kWhat = "the definitions";
  DefinitionCheck check(definitions, defects);
  OTF2_GlobalDefReader* reader = required(OTF2_Reader_GetGlobalDefReader(archive.reader()), kWhat);
  const Owned<OTF2_GlobalDefReaderCallbacks, OTF2_GlobalDefReaderCallbacks_Delete> callbacks(
      OTF2_GlobalDefReaderCallbacks_New());
  set_definition_callbacks(callbacks.get());
  require(OTF2_GlobalDefReader_SetCallbacks(reader, callbacks.get(), &check), kWhat);
  const uint64_t records = read_records(OTF2_GlobalDefReader_ReadDefinitions, reader, archive.file_size(".def"), kWhat);
  check.finish();

  uint64_t promised_records = 0;
  uint64_t promised_locations = 0;
  OTF2_Reader_GetNumberOfGlobalDefinitions(archive.reader(), &promised_records);
  OTF2_Reader_GetNumberOfLocations(archive.reader(), &promised_locations);
  if (promised_records != records || promised_locations != definitions.locations.size()) {
    defects.add(DefectKind::kCount, "the anchor file promises {} definitions and {} locations, but there are {} and {}",
                promised_records, promised_locations, records, definitions.locations.size());
  }
}

}  // namespace mpitune::trace_check
