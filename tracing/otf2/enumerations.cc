#include "tracing/otf2/enumerations.h"

namespace mpitune {

OTF2_CollectiveOp otf2_operation(events::Operation operation) {
  using enum events::Operation;
  switch (operation) {
    case kBarrier:
      return OTF2_COLLECTIVE_OP_BARRIER;
    case kBroadcast:
      return OTF2_COLLECTIVE_OP_BCAST;
    case kGather:
      return OTF2_COLLECTIVE_OP_GATHER;
    case kGatherv:
      return OTF2_COLLECTIVE_OP_GATHERV;
    case kScatter:
      return OTF2_COLLECTIVE_OP_SCATTER;
    case kScatterv:
      return OTF2_COLLECTIVE_OP_SCATTERV;
    case kAllgather:
      return OTF2_COLLECTIVE_OP_ALLGATHER;
    case kAllgatherv:
      return OTF2_COLLECTIVE_OP_ALLGATHERV;
    case kAlltoall:
      return OTF2_COLLECTIVE_OP_ALLTOALL;
    case kAlltoallv:
      return OTF2_COLLECTIVE_OP_ALLTOALLV;
    case kAlltoallw:
      return OTF2_COLLECTIVE_OP_ALLTOALLW;
    case kReduce:
      return OTF2_COLLECTIVE_OP_REDUCE;
    case kAllreduce:
      return OTF2_COLLECTIVE_OP_ALLREDUCE;
    case kReduceScatter:
      return OTF2_COLLECTIVE_OP_REDUCE_SCATTER;
    case kReduceScatterBlock:
      return OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK;
    case kScan:
      return OTF2_COLLECTIVE_OP_SCAN;
    case kExscan:
      return OTF2_COLLECTIVE_OP_EXSCAN;
    case kCreateCommunicator:
      return OTF2_COLLECTIVE_OP_CREATE_HANDLE;
    case kFreeCommunicator:
      break;
  }
  return OTF2_COLLECTIVE_OP_DESTROY_HANDLE;
}

OTF2_CollectiveOp otf2_operation(const events::WindowCollective& collective) {
  const bool allocates = collective.window->is_allocated;
  if (collective.kind == events::WindowCollective::Kind::kFence) return OTF2_COLLECTIVE_OP_BARRIER;
  if (collective.kind == events::WindowCollective::Kind::kCreate)
    return allocates ? OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE : OTF2_COLLECTIVE_OP_CREATE_HANDLE;
  return allocates ? OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE : OTF2_COLLECTIVE_OP_DESTROY_HANDLE;
}

uint32_t otf2_root(int root) {
  if (root == events::kNoRoot) return OTF2_COLLECTIVE_ROOT_NONE;
  if (root == events::kRootIsSelf) return OTF2_COLLECTIVE_ROOT_SELF;
  if (root == events::kRootInOwnGroup) return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
  return static_cast<uint32_t>(root);
}

OTF2_RmaAtomicType otf2_atomic_type(events::AccessKind kind) {
  if (kind == events::AccessKind::kAccumulate) return OTF2_RMA_ATOMIC_TYPE_ACCUMULATE;
  if (kind == events::AccessKind::kCompareAndSwap) return OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP;
  return OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE;
}

}  // namespace mpitune
