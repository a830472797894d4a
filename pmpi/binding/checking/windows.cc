#include "pmpi/binding/checking/windows.h"

#include "pmpi/binding/checking/by_kinds.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/checks/digest.h"

namespace mpitune {
namespace {

Violation check_sync_arguments(const Arguments& arguments) {
  constexpr int kModes = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
  if (const int modes = arguments.has(Kind::kAssertion) ? arguments.get<int>(Kind::kAssertion) : 0;
      (modes & ~kModes) != 0)
    return {Rule::kAssertion, Kind::kAssertion, 0, modes};
  const int lock = arguments.has(Kind::kLockType) ? arguments.get<int>(Kind::kLockType) : MPI_LOCK_SHARED;
  return lock == MPI_LOCK_SHARED || lock == MPI_LOCK_EXCLUSIVE ? Violation()
                                                               : Violation{Rule::kLockType, Kind::kLockType, 0, lock};
}

std::vector<int> ranks_in_window(const std::vector<int>& world_ranks, const Communicator& communicator) {
  std::vector<int> sorted = world_ranks;
  std::sort(sorted.begin(), sorted.end());
  std::vector<int> ranks;
  for (int rank = 0; rank < communicator.size; ++rank) {
    if (communicator.world_ranks == nullptr ||
        std::binary_search(sorted.begin(), sorted.end(), communicator.world_ranks[rank]))
      ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

Violation check_window_communicator(const Arguments& arguments, Thread& thread) {
  if (const Violation violation = check_by_kinds(arguments, thread)) return violation;
  return thread.communicator(arguments).object->is_inter ? Violation{Rule::kIntercommunicator, Kind::kComm}
                                                         : Violation();
}

Violation check_window_extent(const Arguments& arguments, const Window::Extent& own) {
  return check_window_memory(arguments.has(Kind::kBase) && arguments.get<Word>(Kind::kBase) == 0, own.size, own.unit);
}

uint64_t hash_of_info_promises(const Arguments& arguments, const Window::Extent& extent) {
  auto info = from_word<MPI_Info>(arguments.words[arguments.function->place_of(Kind::kComm) - 1]);
  if (!check_options.enabled || apparent_state(info, MPI_INFO_NULL) != HandleState::kUsable) return 0;
  const auto promises = [&](const char* key) {
    std::array<char, 8> value{};
    int found = 0;
    PMPI_Info_get(info, key, value.size() - 1, value.data(), &found);
    return std::string_view(value.data()) == "true";
  };
  return (promises("same_size") ? scramble(extent.size) : 0) + (promises("same_disp_unit") ? extent.unit : 0);
}

// Whether the ranks gather must depend only on what is the same on all of them.
void gather_extents(const Arguments& arguments, Window& window, const Window::Extent& own) noexcept {
  constexpr int kMostRanksCompared = 4096;
  const Communicator& communicator = *window.communicator;
  if (!check_options.enabled || !check_options.may_communicate || communicator.world_ranks == nullptr ||
      !arguments.has(Kind::kSize) || communicator.size > kMostRanksCompared)
    return;
  static std::array<Window::Extent, kMostRanksCompared> unread;  // a rank without memory must still take part
  or_nothing([&] { window.extents.resize(communicator.size); });
  const int status =
      PMPI_Allgather(&own, sizeof own, MPI_BYTE, window.extents.empty() ? unread.data() : window.extents.data(),
                     sizeof own, MPI_BYTE, arguments.get<MPI_Comm>(Kind::kComm));
  if (status != MPI_SUCCESS) window.extents.clear();
}

void check_epoch_under_lock(Arguments arguments, Window& window, Sync step, int target) noexcept {
  std::unique_lock held(window.lock);
  const char* const fault = window.epochs.fault_in(step, target);
  if (step == Sync::kAccess) {
    window.epochs.advance(step, target);
    window.epochs_summary.store(window.epochs.summary(), std::memory_order_relaxed);
  }
  held.unlock();
  if (fault != nullptr) or_nothing([&] { report_misuse(arguments, fault); });
}

void check_sync(const Call& call, Window& window, Sync step, int target) {
  call.check(check_sync_arguments(call.arguments()));
  check_epoch(call, window, step, target);
}

void advance_epochs(Window& window, Sync step, int target, const std::vector<int>& group) {
  const std::lock_guard held(window.lock);
  window.epochs.advance(step, target,
                        step == Sync::kStart ? ranks_in_window(group, *window.communicator) : std::vector<int>());
  window.epochs_summary.store(window.epochs.summary(), std::memory_order_relaxed);
}

}  // namespace mpitune
