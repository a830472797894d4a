#include "tracing/otf2/definitions.h"

#include <numeric>

#include "common/error.h"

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
    default:
      return is_collective(role)    ? OTF2_REGION_ROLE_COLL_ALL2ALL
             : role == Role::kOther ? OTF2_REGION_ROLE_FUNCTION
                                    : OTF2_REGION_ROLE_RMA;
  }
}

}  // namespace

void check_otf2(OTF2_ErrorCode code) {
  if (code != OTF2_SUCCESS) throw Error(std::string("OTF2: ") + OTF2_Error_GetDescription(code));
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

void Definitions::write(OTF2_GlobalDefWriter* writer, const Job& job) {
  writer_ = writer;
  check_otf2(OTF2_GlobalDefWriter_WriteClockProperties(writer_, 1'000'000'000, first_time(), last_time() - first_time(),
                                                       first_time()));
  check_otf2(OTF2_GlobalDefWriter_WriteParadigm(writer_, OTF2_PARADIGM_MPI, text("MPI"), OTF2_PARADIGM_CLASS_PROCESS));
  write_system(job);
  write_regions();
  write_communicators(job);
  for (OTF2_ParameterRef number = 0; const auto& name : parameters_.keys()) {
    check_otf2(OTF2_GlobalDefWriter_WriteParameter(writer_, number++, text(name), OTF2_PARAMETER_TYPE_STRING));
  }
  const auto attribute = [this](Attribute id, const char* name, const char* meaning, OTF2_Type type) {
    check_otf2(OTF2_GlobalDefWriter_WriteAttribute(writer_, id, text(name), text(meaning), type));
  };
  attribute(kOutcomeAttribute, "outcome", "How the trial ended", OTF2_TYPE_STRING);
  attribute(kLatencyAttribute, "latency_us", "The trial's one-way latency", OTF2_TYPE_DOUBLE);
  attribute(kUnfinishedAttribute, "unfinished", "The call had not returned when its record ended", OTF2_TYPE_UINT8);
}

void Definitions::write_system(const Job& job) {
  constexpr OTF2_SystemTreeNodeRef kMachine = 0;
  check_otf2(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, kMachine, text("Linux"), text("machine"),
                                                      OTF2_UNDEFINED_SYSTEM_TREE_NODE));
  check_otf2(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer_, kMachine, OTF2_SYSTEM_TREE_DOMAIN_MACHINE));
  Numbering<std::string> hosts;
  const auto node_of = [&](int rank) {
    return hosts(job.ranks.contains(rank) ? job.ranks.at(rank).journal->host().name : "not recorded") + 1;
  };
  for (int rank = 0; rank < job.size; ++rank) node_of(rank);
  for (OTF2_SystemTreeNodeRef node = 1; const auto& host : hosts.keys()) {
    check_otf2(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, node, text(host), text("node"), kMachine));
    check_otf2(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer_, node++, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY));
  }
  for (int rank = 0; rank < job.size; ++rank) {
    check_otf2(OTF2_GlobalDefWriter_WriteLocationGroup(writer_, rank, text(fmt::format("MPI Rank {}", rank)),
                                                       OTF2_LOCATION_GROUP_TYPE_PROCESS, node_of(rank),
                                                       OTF2_UNDEFINED_LOCATION_GROUP));
  }
  for (const auto& location : locations_) {
    const std::string name = location.lane == 0 ? "Master thread" : fmt::format("Thread {}", location.lane);
    check_otf2(OTF2_GlobalDefWriter_WriteLocation(writer_, location.id, text(name), OTF2_LOCATION_TYPE_CPU_THREAD,
                                                  location.events, location.rank));
  }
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

void Definitions::write_communicators(const Job& job) {
  const auto write_group = [this](OTF2_GroupRef id, OTF2_GroupType type, const std::vector<uint64_t>& members) {
    check_otf2(OTF2_GlobalDefWriter_WriteGroup(writer_, id, text(""), type, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                                               static_cast<uint32_t>(members.size()), members.data()));
  };
  std::vector<uint64_t> everybody(static_cast<size_t>(job.size));
  std::iota(everybody.begin(), everybody.end(), 0);
  write_group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS, everybody);  // before any group that refers to it
  Numbering<std::string> groups;
  for (OTF2_CommRef number = 0; const auto& [id, members, name] : communicators_.keys()) {
    const size_t known = groups.keys().size();
    const OTF2_GroupRef group = groups(members) + 1;
    if (group > known) {
      const std::vector<int> ranks = parse_ranges(members);
      write_group(group, OTF2_GROUP_TYPE_COMM_GROUP, {ranks.begin(), ranks.end()});
    }
    const OTF2_StringRef label = text(name.empty() ? fmt::format("Comm {}", number) : name);
    check_otf2(
        OTF2_GlobalDefWriter_WriteComm(writer_, number++, label, group, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
  }
  for (OTF2_RmaWinRef number = 0; const auto& window : windows_.keys()) {
    const OTF2_StringRef label = text(fmt::format("Win {}", number));
    check_otf2(OTF2_GlobalDefWriter_WriteRmaWin(writer_, number++, label, window.first, OTF2_RMA_WIN_FLAG_NONE));
  }
}

}  // namespace mpitune
