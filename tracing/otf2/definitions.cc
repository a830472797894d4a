#include "tracing/otf2/definitions.h"

#include <numeric>

#include "tracing/otf2/system_tree.h"

namespace mpitune {
namespace {

OTF2_RegionRole region_role(Role role) {
  switch (role) {
    case Role::kPointToPoint:
      return OTF2_REGION_ROLE_POINT2POINT;
    case Role::kBarrier:
      return OTF2_REGION_ROLE_BARRIER;
    case Role::kBroadcast:
    case Role::kScatter:
      return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case Role::kGather:
    case Role::kReduce:
      return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case Role::kScan:
    case Role::kExscan:
    case Role::kNewCommunicator:
      return OTF2_REGION_ROLE_COLL_OTHER;
    case Role::kFile:
      return OTF2_REGION_ROLE_FILE_IO;
    default:
      if (role >= Role::kWindowCreate && role <= Role::kWindowAccess) return OTF2_REGION_ROLE_RMA;
      return is_collective(role) ? OTF2_REGION_ROLE_COLL_ALL2ALL : OTF2_REGION_ROLE_FUNCTION;
  }
}

}  // namespace

OTF2_CommRef Definitions::communicator(uint32_t index, bool is_made) {
  const std::lock_guard lock(mutex_);
  references_[index].is_made |= is_made;
  std::vector<uint32_t> lineage;
  for (uint32_t next = index; next != CommunicatorTable::kNone && !std::exchange(references_[next].is_reached, true);
       next = table_.entries()[next].parent.value_or(CommunicatorTable::kNone)) {
    lineage.push_back(next);
  }
  for (; !lineage.empty(); lineage.pop_back()) {
    references_[lineage.back()].number = static_cast<OTF2_CommRef>(communicators_.size());
    communicators_.push_back(lineage.back());
  }
  return references_[index].number;
}

OTF2_RmaWinRef Definitions::window(OTF2_CommRef communicator, int32_t tag, bool is_made) {
  const std::lock_guard lock(mutex_);
  const OTF2_RmaWinRef window = windows_({communicator, tag});
  if (is_made) windows_made_.insert(window);
  return window;
}

// A string must be defined before the definition that uses it.
OTF2_StringRef Definitions::text(const std::string& text) {
  const OTF2_StringRef reference = string(text);
  for (; strings_written_ < strings_.keys().size(); ++strings_written_) {
    check_otf2(OTF2_GlobalDefWriter_WriteString(writer_, static_cast<OTF2_StringRef>(strings_written_),
                                                strings_.keys()[strings_written_].c_str()));
  }
  return reference;
}

void Definitions::write(OTF2_GlobalDefWriter* writer, const Job& job, const std::vector<TraceLocation>& locations) {
  writer_ = writer;
  write_paradigm();
  write_system_tree(writer_, job, [this](const std::string& words) { return text(words); });
  for (const auto& location : locations) {
    const std::string name = location.thread == 0 ? "Master thread" : fmt::format("Thread {}", location.thread);
    check_otf2(OTF2_GlobalDefWriter_WriteLocation(writer_, location.id(), text(name), OTF2_LOCATION_TYPE_CPU_THREAD,
                                                  location.events, location.rank));
  }
  write_regions();
  write_groups(job.size);
  write_communicators();
  write_metrics();
  write_annotations();
}

void Definitions::write_paradigm() {
  check_otf2(OTF2_GlobalDefWriter_WriteParadigm(writer_, OTF2_PARADIGM_MPI, text("MPI"), OTF2_PARADIGM_CLASS_PROCESS));
  const auto name_template = [this](OTF2_ParadigmProperty property, const char* pattern) {
    check_otf2(OTF2_GlobalDefWriter_WriteParadigmProperty(writer_, OTF2_PARADIGM_MPI, property, OTF2_TYPE_STRING,
                                                          {.stringRef = text(pattern)}));
  };
  name_template(OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE, "Comm ${id}");
  name_template(OTF2_PARADIGM_PROPERTY_RMA_WIN_NAME_TEMPLATE, "Win ${id}");
}

void Definitions::write_regions() {
  for (OTF2_RegionRef number = 0; const auto& [name, is_mpi, role] : regions_.keys()) {
    check_otf2(
        OTF2_GlobalDefWriter_WriteRegion(writer_, number++, text(name), text(name), text(""),
                                         is_mpi ? region_role(role) : OTF2_RegionRole{OTF2_REGION_ROLE_ARTIFICIAL},
                                         is_mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_MEASUREMENT_SYSTEM,
                                         OTF2_REGION_FLAG_NONE, text(is_mpi ? "MPI" : "mpitune"), 0, 0));
  }
}

void Definitions::write_groups(int ranks) {
  for (const uint32_t index : communicators_) {
    const auto& entry = table_.entries()[index];
    group(entry.group);
    if (entry.other_group != nullptr) group(entry.other_group);
  }
  const auto write_group = [this](OTF2_GroupRef id, OTF2_GroupType type, const std::vector<uint64_t>& members) {
    check_otf2(OTF2_GlobalDefWriter_WriteGroup(writer_, id, text(""), type, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                                               static_cast<uint32_t>(members.size()), members.data()));
  };
  std::vector<uint64_t> everybody(static_cast<size_t>(ranks));
  std::iota(everybody.begin(), everybody.end(), 0);
  write_group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS, everybody);
  for (OTF2_GroupRef number = 1; const auto* members : groups_.keys())
    write_group(number++, OTF2_GROUP_TYPE_COMM_GROUP, {members->ranks.begin(), members->ranks.end()});
}

void Definitions::write_communicators() {
  for (const uint32_t index : communicators_) {
    const auto& entry = table_.entries()[index];
    const Reference& self = references_[index];
    const uint32_t made_from = entry.parent.value_or(CommunicatorTable::kNone);
    const bool has_parent = made_from != CommunicatorTable::kNone && references_[made_from].number < self.number;
    const OTF2_CommRef parent = has_parent ? references_[made_from].number : OTF2_UNDEFINED_COMM;
    const OTF2_StringRef name = text(entry.name.empty() ? fmt::format("Comm {}", self.number) : entry.name);
    const OTF2_CommFlag flags = self.is_made ? OTF2_COMM_FLAG_CREATE_DESTROY_EVENTS : OTF2_COMM_FLAG_NONE;
    check_otf2(entry.other_group == nullptr
                   ? OTF2_GlobalDefWriter_WriteComm(writer_, self.number, name, group(entry.group), parent, flags)
                   : OTF2_GlobalDefWriter_WriteInterComm(writer_, self.number, name, group(entry.group),
                                                         group(entry.other_group), parent, flags));
  }
  for (OTF2_RmaWinRef number = 0; const auto& window : windows_.keys()) {
    const OTF2_RmaWinFlag flags =
        windows_made_.contains(number) ? OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS : OTF2_RMA_WIN_FLAG_NONE;
    check_otf2(
        OTF2_GlobalDefWriter_WriteRmaWin(writer_, number, text(fmt::format("Win {}", number)), window.first, flags));
    ++number;
  }
}

void Definitions::write_metrics() {
  OTF2_MetricMemberRef next_member = 0;
  for (OTF2_MetricRef number = 0; const Strings& counters : metrics_.keys()) {
    std::vector<OTF2_MetricMemberRef> members;
    for (const auto& name : counters) {
      members.push_back(next_member++);
      check_otf2(OTF2_GlobalDefWriter_WriteMetricMember(writer_, members.back(), text(name), text(name),
                                                        OTF2_METRIC_TYPE_PAPI, OTF2_METRIC_ACCUMULATED_START,
                                                        OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, text("#")));
    }
    // Not SYNCHRONOUS_STRICT: the start-up and calls that never returned have no values.
    check_otf2(OTF2_GlobalDefWriter_WriteMetricClass(writer_, number++, static_cast<uint8_t>(members.size()),
                                                     members.data(), OTF2_METRIC_SYNCHRONOUS, OTF2_RECORDER_KIND_CPU));
  }
}

void Definitions::write_annotations() {
  for (OTF2_ParameterRef number = 0; const auto& [name, type] : parameters_.keys())
    check_otf2(OTF2_GlobalDefWriter_WriteParameter(writer_, number++, text(name), type));
  for (OTF2_SourceCodeLocationRef number = 0; const auto& [file, line] : sources_.keys())
    check_otf2(OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer_, number++, text(file), line));
  const auto attribute = [this](TraceAttribute id, const char* name, const char* meaning, OTF2_Type type) {
    check_otf2(OTF2_GlobalDefWriter_WriteAttribute(writer_, id, text(name), text(meaning), type));
  };
  attribute(kOutcomeAttribute, "outcome", "How the trial ended", OTF2_TYPE_STRING);
  attribute(kLatencyAttribute, "latency_us", "The trial's one-way latency", OTF2_TYPE_DOUBLE);
  attribute(kUnfinishedAttribute, "unfinished", "The call had not returned when its record ended", OTF2_TYPE_UINT8);
  attribute(kSourceAttribute, "SOURCE_CODE_LOCATION", "Where the call was made", OTF2_TYPE_SOURCE_CODE_LOCATION);
}

}  // namespace mpitune
