#include "pmpi/binding/recording/windows.h"

#include <string>

#include "common/hash.h"
#include "common/text.h"
#include "pmpi/binding/recording/communicators.h"
#include "pmpi/binding/services/journal_sink.h"
#include "pmpi/binding/services/rank.h"

namespace mpitune {
namespace {

// A group stands in the journal as a communicator that no message uses.
uint32_t number_of_group(Window& window, const std::vector<int>& world_ranks) {
  if (world_ranks.empty()) return 0;
  const std::string members = format_ranges(world_ranks);
  if (window.groups.size() > 256) window.groups.clear();
  uint32_t& number = window.groups[members];
  if (number == 0 || communicator_numbers - number >= kCommunicatorsFresh)
    journal_sink::define_communicator(
        {own_world_rank(), number = ++communicator_numbers, stable_hash(members), "a group", members});
  return number;
}

}  // namespace

void record_window(const Call& call, RecordKind kind, const Window& window) {
  call.record(kind, journal_number(*window.communicator), kNoPeer, static_cast<int>(window.made_by), 0, 0);
}

void record_sync(const Call& call, Window& window, Sync step, int target, const std::vector<int>& group) {
  const Arguments& arguments = call.arguments();
  const std::lock_guard held(window.lock);
  uint32_t& numbered = step == Sync::kPost || step == Sync::kWait ? window.exposure_group : window.access_group;
  if (arguments.has(Kind::kGroup)) numbered = number_of_group(window, group);
  const bool has_group = step == Sync::kPost || step == Sync::kWait || step == Sync::kStart || step == Sync::kComplete;
  const bool exclusive = arguments.has(Kind::kLockType) && arguments.get<int>(Kind::kLockType) == MPI_LOCK_EXCLUSIVE;
  call.record(RecordKind::kWindowSync, journal_number(*window.communicator), target, static_cast<int>(window.made_by),
              exclusive ? 1 : 0, has_group ? numbered : 0);
}

}  // namespace mpitune
