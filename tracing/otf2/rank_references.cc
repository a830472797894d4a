#include "tracing/otf2/rank_references.h"

namespace mpitune {
namespace {

// OTF2 has no operations for neighbourhoods, so those count as the ones that they resemble.
std::optional<OTF2_CollectiveOp> collective_operation(Role role, std::string_view name) {
  const bool varies = name.ends_with('v');
  switch (role) {
    case Role::kBarrier:
      return OTF2_COLLECTIVE_OP_BARRIER;
    case Role::kBroadcast:
      return OTF2_COLLECTIVE_OP_BCAST;
    case Role::kGather:
      return varies ? OTF2_COLLECTIVE_OP_GATHERV : OTF2_COLLECTIVE_OP_GATHER;
    case Role::kScatter:
      return varies ? OTF2_COLLECTIVE_OP_SCATTERV : OTF2_COLLECTIVE_OP_SCATTER;
    case Role::kAllgather:
    case Role::kNeighbourAllgather:
      return varies ? OTF2_COLLECTIVE_OP_ALLGATHERV : OTF2_COLLECTIVE_OP_ALLGATHER;
    case Role::kAlltoall:
    case Role::kNeighbourAlltoall:
      if (name.ends_with('w')) return OTF2_COLLECTIVE_OP_ALLTOALLW;
      return varies ? OTF2_COLLECTIVE_OP_ALLTOALLV : OTF2_COLLECTIVE_OP_ALLTOALL;
    case Role::kReduce:
      return OTF2_COLLECTIVE_OP_REDUCE;
    case Role::kAllreduce:
      return OTF2_COLLECTIVE_OP_ALLREDUCE;
    case Role::kReduceScatter:
      return name.ends_with("_block") ? OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK : OTF2_COLLECTIVE_OP_REDUCE_SCATTER;
    case Role::kScan:
      return OTF2_COLLECTIVE_OP_SCAN;
    case Role::kExscan:
      return OTF2_COLLECTIVE_OP_EXSCAN;
    case Role::kNewCommunicator:
      return OTF2_COLLECTIVE_OP_CREATE_HANDLE;
    default:
      return std::nullopt;
  }
}

}  // namespace

void RankReferences::define_function(uint16_t number) {
  const FunctionInfo& info = rank_.journal->host().functions[number];
  std::string_view name = info.name;
  if (name.starts_with("MPI_")) name.remove_prefix(4);
  if (name.ends_with("_c")) name.remove_suffix(2);
  const bool persists = name.ends_with("_init");
  const bool returns_at_once = (is_collective(info.role) && name.starts_with('I')) || name.starts_with("Comm_idup");
  functions_[number] = {&info, definitions_.mpi_region(info), name,
                        collective_operation(info.role, name.substr(0, name.size() - (persists ? 5 : 0))),
                        !persists && !returns_at_once};
}

const RankReferences::Communicator* RankReferences::communicator(uint32_t number) {
  if (const auto known = communicators_.find(number); known != communicators_.end()) return &known->second;
  const auto* view = views_.communicator(number);
  if (view == nullptr) return nullptr;
  return &(communicators_[number] = {definitions_.communicator(view->index), view, &table_.entries()[view->index]});
}

OTF2_SourceCodeLocationRef RankReferences::source(uint64_t return_address) {
  constexpr size_t kMostKept = 65536;  // code that is made at run time may call from ever new places
  if (const auto known = sources_.find(return_address); known != sources_.end()) return known->second;
  if (sources_.size() == kMostKept) sources_.clear();
  const Frame* frame = return_address != 0 ? places_.frame_at(locate(rank_.note->code, return_address)) : nullptr;
  return sources_[return_address] =
             frame != nullptr ? definitions_.source(*frame) : OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
}

}  // namespace mpitune
