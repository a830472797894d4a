#include "tracing/journal/new_communicators.h"

#include "tracing/journal/metadata.h"

namespace mpitune {

bool NewCommunicators::push(const CommunicatorMetadata& communicator) {
  const uint64_t pushed = pushed_.load(std::memory_order_relaxed);
  Entry& entry = entries_[pushed % entries_.size()];
  if (!communicator.name.empty() || !communicator.remote.empty() ||
      communicator.members.size() > entry.members.size() ||
      pushed - popped_.load(std::memory_order_acquire) >= entries_.size())
    return false;
  entry = {communicator.id, communicator.parent, communicator.number};
  entry.length = static_cast<uint8_t>(communicator.members.copy(entry.members.data(), entry.members.size()));
  pushed_.store(pushed + 1, std::memory_order_release);
  return true;
}

bool NewCommunicators::pop(CommunicatorMetadata& communicator) {
  const uint64_t popped = popped_.load(std::memory_order_relaxed);
  // A program that writes all over its memory may have spoiled the count.
  if (const uint64_t waiting = pushed_.load(std::memory_order_acquire) - popped;
      waiting == 0 || waiting > entries_.size())
    return false;
  const Entry& entry = entries_[popped % entries_.size()];
  communicator = {.rank = communicator.rank,
                  .number = entry.number,
                  .id = entry.id,
                  .members = {entry.members.data(), std::min<size_t>(entry.length, entry.members.size())},
                  .parent = entry.parent};
  popped_.store(popped + 1, std::memory_order_release);
  return true;
}

}  // namespace mpitune
