#include "pmpi/binding/communicators.h"

#include <map>
#include <mutex>
#include <numeric>

namespace mpitune {
namespace {

// Shared, since a window may outlive its communicator.
struct Tracked : Communicator, std::enable_shared_from_this<Tracked> {};
using Holder = std::shared_ptr<Tracked>;

struct Registry {
  HelperLink& link;
  int key = MPI_KEYVAL_INVALID;
  Holder world;
  Holder self;
  std::atomic<uint32_t> numbers = 0;
  std::mutex lock;
  std::map<MPI_Win, Window> windows;
};
Registry* registry = nullptr;

std::string world_ranks_of(MPI_Comm handle, int size) {
  std::vector<int> ranks(static_cast<size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  if (handle == MPI_COMM_WORLD) return format_ranges(ranks);
  std::vector<int> in_world(ranks.size(), MPI_UNDEFINED);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  PMPI_Comm_group(handle, &group);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_translate_ranks(group, size, ranks.data(), world, in_world.data());
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);
  return has(in_world, MPI_UNDEFINED) ? "" : format_ranges(in_world);
}

Holder describe(MPI_Comm handle, const std::string& name, const std::string& origin) {
  auto communicator = std::make_shared<Tracked>();
  int is_inter = 0;
  PMPI_Comm_test_inter(handle, &is_inter);
  PMPI_Comm_rank(handle, &communicator->rank);
  PMPI_Comm_size(handle, &communicator->size);
  communicator->is_inter = is_inter != 0;
  communicator->name = name;
  if (is_inter == 0) communicator->members = world_ranks_of(handle, communicator->size);
  communicator->id = stable_hash(name + origin + " " + communicator->members);
  return communicator;
}

// An attribute, so that the MPI itself tells when the communicator is freed, from any language.
Communicator* attach(MPI_Comm handle, const std::string& origin) {
  auto* const holder = new Holder(describe(handle, "", origin));
  PMPI_Comm_set_attr(handle, registry->key, holder);
  return holder->get();
}

int never_copy(MPI_Comm /*comm*/, int /*key*/, void* /*state*/, void* /*in*/, void* /*out*/, int* copied) {
  *copied = 0;
  return MPI_SUCCESS;
}

int release(MPI_Comm /*comm*/, int /*key*/, void* holder, void* /*state*/) {
  delete static_cast<Holder*>(holder);
  return MPI_SUCCESS;
}

// Out of memory, the call goes on untracked.
template <class Step>
auto or_nothing(Step step) noexcept {
  try {
    return step();
  } catch (const std::exception&) {
    return decltype(step())();
  }
}

}  // namespace

void start_tracking(HelperLink& link) {
  registry = new Registry{.link = link};
  PMPI_Comm_create_keyval(never_copy, release, &registry->key, nullptr);
  registry->world = describe(MPI_COMM_WORLD, "MPI_COMM_WORLD", "");
  registry->self = describe(MPI_COMM_SELF, "MPI_COMM_SELF", "");
}

Communicator* communicator_of(MPI_Comm handle) noexcept {
  if (handle == MPI_COMM_WORLD) return registry->world.get();
  if (handle == MPI_COMM_SELF) return registry->self.get();
  if (handle == MPI_COMM_NULL || handle == MPI_Comm{}) return nullptr;
  Holder* holder = nullptr;
  int found = 0;
  if (PMPI_Comm_get_attr(handle, registry->key, static_cast<void*>(&holder), &found) != MPI_SUCCESS) return nullptr;
  if (found != 0) return holder->get();
  // Made by a call that is not wrapped. Two threads may meet it at once.
  return or_nothing([&]() -> Communicator* {
    const std::lock_guard held(registry->lock);
    PMPI_Comm_get_attr(handle, registry->key, static_cast<void*>(&holder), &found);
    return found != 0 ? holder->get() : attach(handle, "");
  });
}

void track_new_communicator(MPI_Comm handle, const Communicator& parent) noexcept {
  if (handle != MPI_COMM_NULL)
    or_nothing([&] { return attach(handle, fmt::format("{}/{}", parent.id, parent.collectives)); });
}

uint32_t journal_number(Communicator& communicator) noexcept {
  const uint32_t number = communicator.number.load(std::memory_order_relaxed);
  if (communicator.members.empty() ||
      (number != 0 && registry->numbers.load(std::memory_order_relaxed) - number < kCommunicatorsKept / 2))
    return number;
  return or_nothing([&] {
    const uint32_t fresh = ++registry->numbers;
    registry->link.send("communicator", CommunicatorNote{registry->world->rank, fresh, communicator.id,
                                                         communicator.name, communicator.members});
    return communicator.number = fresh;
  });
}

void track_window(MPI_Win handle, Communicator& communicator) noexcept {
  or_nothing([&] {
    const std::lock_guard held(registry->lock);
    registry->windows[handle] = {static_cast<Tracked&>(communicator).shared_from_this(), communicator.collectives};
  });
}

Window* window_of(MPI_Win handle) noexcept {
  const std::lock_guard held(registry->lock);
  const auto found = registry->windows.find(handle);
  return found == registry->windows.end() ? nullptr : &found->second;
}

std::optional<Window> forget_window(MPI_Win handle) noexcept {
  const std::lock_guard held(registry->lock);
  auto node = registry->windows.extract(handle);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

}  // namespace mpitune
