#include "tracing/check/collectives.h"

#include "common/text.h"

namespace mpitune::trace_check {
namespace {

std::string operation_name(OTF2_CollectiveOp operation) {
  // In the order of OTF2's enumeration.
  const Strings names = split(
      "BARRIER BCAST GATHER GATHERV SCATTER SCATTERV ALLGATHER ALLGATHERV ALLTOALL ALLTOALLV ALLTOALLW ALLREDUCE "
      "REDUCE REDUCE_SCATTER SCAN EXSCAN REDUCE_SCATTER_BLOCK CREATE_HANDLE DESTROY_HANDLE ALLOCATE DEALLOCATE "
      "CREATE_HANDLE_AND_ALLOCATE DESTROY_HANDLE_AND_DEALLOCATE",
      " ");
  return operation < names.size() ? names[operation] : fmt::format("operation {}", operation);
}

}  // namespace

bool has_root(OTF2_CollectiveOp operation) {
  constexpr std::array kRooted = {OTF2_COLLECTIVE_OP_BCAST,   OTF2_COLLECTIVE_OP_GATHER,   OTF2_COLLECTIVE_OP_GATHERV,
                                  OTF2_COLLECTIVE_OP_SCATTER, OTF2_COLLECTIVE_OP_SCATTERV, OTF2_COLLECTIVE_OP_REDUCE};
  return has(kRooted, operation);
}

Collectives::SequenceKey Collectives::key_of(const CollectiveCall& call) {
  if (!call.is_persistent) return {call.sort, call.id, std::nullopt, kNoRank};
  // On an intercommunicator, the root's own group does not know the root.
  return {call.sort, call.id, call.operation, call.members->is_inter() ? kNoRank : call.root};
}

bool Collectives::agrees(CollectiveCall& first, const CollectiveCall& call, uint64_t number) {
  if (call.is_persistent) return true;
  if (first.root == kNoRank && first.operation == call.operation) first.root = call.root;
  if (first.operation == call.operation && (call.root == kNoRank || call.root == first.root)) return true;
  const auto describe = [](const CollectiveCall& one) {
    return operation_name(one.operation) + (one.root == kNoRank ? "" : fmt::format(" with root {}", one.root));
  };
  defects_.add(DefectKind::kCollective, call.place, "call {} on {} is {}, but {} on {}", number,
               definitions_.name(call.sort, call.id), describe(call), describe(first), defects_.describe(first.place));
  return false;
}

void Collectives::add(Rank rank, const CollectiveCall& call) {
  if (may_differ_ || call.members->size() <= 1) return;
  Sequence& sequence = sequences_[key_of(call)];
  if (sequence.is_given_up) return;
  const uint64_t number = sequence.made[rank]++;
  if (number - sequence.done == sequence.waiting.size()) sequence.waiting.emplace_back(call, 0);
  auto& [first, callers] = sequence.waiting.at(number - sequence.done);
  if (lost_.contains(rank) || !agrees(first, call, number + 1)) {
    sequence = {.is_given_up = true};  // whatever follows would only repeat the defect
  } else if (++callers == call.members->size()) {
    sequence.waiting.pop_front();
    ++sequence.done;
  }
}

void Collectives::finish() {
  for (auto& [key, sequence] : sequences_) {
    if (sequence.waiting.empty()) continue;
    for (const Rank rank : sequence.waiting.front().first.members->members()) {
      const uint64_t missing = sequence.made[rank] - sequence.done;
      if (lost_.contains(rank) || missing == sequence.waiting.size()) continue;
      const CollectiveCall& call = sequence.waiting.at(missing).first;
      defects_.add(DefectKind::kCollective, call.place, "{} {} on {} is {}, which rank {} never makes",
                   call.is_persistent ? "persistent start" : "call", sequence.made[rank] + 1,
                   definitions_.name(call.sort, call.id), operation_name(call.operation), rank);
      break;
    }
  }
}

}  // namespace mpitune::trace_check
