#include "pmpi/binding/checking/fenced_accesses.h"

#include "pmpi/api/function_table.h"
#include "pmpi/binding/checking/call_buffers.h"
#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/services/rank.h"
#include "protocol/announcement.h"

namespace mpitune {
namespace {

struct AccessLog {
  std::mutex lock;
  std::vector<FencedAccess> accesses;
  std::map<const void*, size_t> by_site;
};

AccessLog& access_log() {
  static auto* const only = new AccessLog;
  return *only;
}

Window* window_of_call(const Arguments& arguments, Thread& thread) {
  return thread.windows[word_of(window_argument(arguments))].object.get();
}

// `fences` is how many have been called on the window, with the one that opens the epoch.
void log_access(const Arguments& arguments, const Window& window, uint64_t fences, int target, FencedAccess access) {
  constexpr size_t kMostFromSite = 64;
  constexpr size_t kMostAccesses = 1024;
  const Communicator& members = *window.collectives;
  if (members.world_ranks == nullptr || members.lacks_global_id) return;
  access.epoch = members.id * kHashFactor + fences;
  access.target = members.world_ranks[target];
  access.function = arguments.function->name;
  AccessLog& log = access_log();
  std::unique_lock held(log.lock);
  if (log.accesses.size() >= kMostAccesses || log.by_site[arguments.caller]++ >= kMostFromSite) return;
  held.unlock();
  access.site = site_of(arguments.caller);
  held.lock();
  log.accesses.push_back(std::move(access));
}

}  // namespace

std::optional<FencedAccess> target_bytes_of(const Arguments& arguments, Thread& thread) {
  if (arguments.function->role != Role::kWindowAccess) return std::nullopt;
  const Window* const window = window_of_call(arguments, thread);
  const int target = arguments.peer(Kind::kTarget);
  if (window == nullptr || target < 0 || target >= window->communicator->size) return std::nullopt;
  const bool is_dynamic = window->function->role == Role::kWindowDynamic;
  const Data remote = thread.data(arguments, kTargeted);
  if ((!is_dynamic && window->extents.empty()) || remote.count <= 0 || !is_dense(*remote.type)) return std::nullopt;
  const uint64_t first = arguments.get<uint64_t>(Kind::kTargetDisp) * (is_dynamic ? 1 : window->extents[target].unit);
  const bool is_atomic = arguments.has(Kind::kOp) || arguments.is(id::MPI_Compare_and_swap);
  const bool only_reads = arguments.is(id::MPI_Get) || arguments.is(id::MPI_Rget) ||
                          (arguments.has(Kind::kOp) && thread.operation(arguments).op == Op::kNoOp);
  return FencedAccess{.first = first, .end = first + remote.bytes(), .writes = !only_reads, .is_atomic = is_atomic};
}

void log_fenced_access(const Arguments& arguments, Thread& thread) {
  Window* const window = window_of_call(arguments, thread);
  if (window == nullptr) return;
  if (const std::lock_guard held(window->lock); !window->epochs.has_fenced_accesses()) return;
  if (auto access = target_bytes_of(arguments, thread))
    log_access(arguments, *window, window->collectives->collectives.get(), arguments.peer(Kind::kTarget),
               std::move(*access));
}

// The call has been counted among the window's collectives already.
void check_fence(const Arguments& arguments, Thread& thread) {
  Window* const window = arguments.is(id::MPI_Win_fence) ? window_of_call(arguments, thread) : nullptr;
  if (window == nullptr) return;
  const int assertion = arguments.get<int>(Kind::kAssertion);
  if ((assertion & MPI_MODE_NOPUT) != 0)
    log_access(arguments, *window, window->collectives->collectives.get(), window->communicator->rank,
               {.end = UINT64_MAX});
  if ((assertion & MPI_MODE_NOPRECEDE) == 0) return;
  if (const std::lock_guard held(window->lock); !window->epochs.has_fenced_accesses()) return;
  Announcement announcement{{.id = "data-race", .remedy = "remove the assertion"}};
  announcement.finding.message = fmt::format(
      "MPI_Win_fence on rank {}: it asserts MPI_MODE_NOPRECEDE, but this rank has accesses to complete, at {}",
      own_world_rank(), announcement.mention(site_of(arguments.caller)));
  raise_finding(std::move(announcement), arguments.caller, false);
}

std::vector<FencedAccess> take_fenced_accesses() {
  const std::lock_guard held(access_log().lock);
  return std::exchange(access_log().accesses, {});
}

}  // namespace mpitune
