#include "pmpi/binding/checking/pending_memory.h"

#include <sys/uio.h>
#include <unistd.h>

#include <deque>

#include "pmpi/api/function_table.h"
#include "pmpi/binding/checking/fenced_accesses.h"
#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/checking/point_to_point.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/services/rank.h"
#include "pmpi/binding/state/tracking.h"
#include "protocol/announcement.h"

namespace mpitune {
namespace {

constexpr int kOwnMemory = -1;

struct OwnedBlock {
  const Function* function = nullptr;
  const void* site = nullptr;
  Word request = 0;         // its handle, if it has one
  Word window = 0;          // the same
  int target = kOwnMemory;  // or else the bytes are those of that rank's window
  uint64_t first = 0;
  uint64_t end = 0;
  bool is_written = false;
  bool is_atomic = false;
  std::optional<size_t> content;  // a hash, of memory that must not change

  [[nodiscard]] bool races_with(const OwnedBlock& other) const {
    return target == other.target && (target == kOwnMemory || window == other.window) &&
           std::max(first, other.first) < std::min(end, other.end) && (is_written || other.is_written) &&
           !(is_atomic && other.is_atomic);
  }
  [[nodiscard]] bool is_posted_receive() const {
    return is_written && function->role == Role::kPointToPoint && function->has(Kind::kRequest);
  }
};
using OwnedBlocks = std::vector<OwnedBlock>;

struct PendingMemory {
  std::mutex lock;
  std::deque<OwnedBlock> blocks;
  std::atomic<bool> is_in_use = false;
  std::unordered_map<Word, OwnedBlocks> of_persistent_requests;
};

PendingMemory& pending_memory() {
  static auto* const only = new PendingMemory;
  return *only;
}

// Of the start and the end of a large block. The kernel does the reading, and refuses a device's memory.
std::optional<size_t> content_of(const OwnedBlock& block) {
  constexpr uint64_t kPart = 8192;
  const uint64_t head = std::min(block.end - block.first, kPart);
  const uint64_t tail = std::min(block.end - block.first - head, kPart);
  std::string bytes(head + tail, '\0');
  const iovec into{bytes.data(), bytes.size()};
  const std::array<iovec, 2> from = {
      {{from_word<void*>(block.first), head}, {from_word<void*>(block.end - tail), tail}}};
  const int program_errno = errno;
  const bool is_read = process_vm_readv(getpid(), &into, 1, from.data(), from.size(), 0) == std::ssize(bytes);
  errno = program_errno;
  return is_read ? std::optional(std::hash<std::string>()(bytes)) : std::nullopt;
}

void warn_of_race(const OwnedBlock& block, const std::string& fault, const void* other_site, const char* remedy) {
  if (has_lost_track()) return;
  Announcement announcement{{.id = "data-race", .remedy = remedy}};
  const std::string other = other_site != nullptr ? " (at " + announcement.mention(site_of(other_site)) + ")" : "";
  announcement.finding.message = fmt::format("{} on rank {}: {}{}, at {}", block.function->name, own_world_rank(),
                                             fault, other, announcement.mention(site_of(block.site)));
  raise_finding(std::move(announcement), block.site, false);
}

template <class Predicate>
void release_blocks(Predicate has_ended) {
  PendingMemory& pending = pending_memory();
  if (!pending.is_in_use) return;
  OwnedBlocks changed;
  {
    // Under the lock, since another thread may free a buffer as soon as its own request has ended.
    const std::lock_guard held(pending.lock);
    std::erase_if(pending.blocks, [&](const OwnedBlock& block) {
      if (!has_ended(block)) return false;
      if (block.content && content_of(block).value_or(*block.content) != *block.content) changed.push_back(block);
      return true;
    });
    pending.is_in_use = !pending.blocks.empty();
  }
  for (const OwnedBlock& block : changed) {
    warn_of_race(block, "its send buffer was changed before the operation had completed", nullptr,
                 "complete the operation before writing to its buffer, or send from a copy");
  }
}

void check_blocks_are_free(const OwnedBlocks& blocks) {
  for (const OwnedBlock& block : blocks) {
    std::unique_lock held(pending_memory().lock);
    const auto& pending = pending_memory().blocks;
    // Two pending receives have a finding of their own.
    const auto found = std::find_if(pending.begin(), pending.end(), [&](const OwnedBlock& other) {
      return block.races_with(other) && !(block.is_posted_receive() && other.is_posted_receive());
    });
    if (found == pending.end()) continue;
    const OwnedBlock other = *found;
    held.unlock();
    const std::string memory = block.target == kOwnMemory
                                   ? "its buffer overlaps that of"
                                   : fmt::format("its part of rank {}'s window overlaps that of", block.target);
    warn_of_race(block, fmt::format("{} a pending {}", memory, other.function->name), other.site,
                 "complete the first operation before the second, or give each memory of its own");
  }
}

void add_blocks(OwnedBlocks blocks, Word request) {
  constexpr size_t kMostBlocks = 256;
  PendingMemory& pending = pending_memory();
  for (OwnedBlock& block : blocks) {
    block.request = request;
    // A buffered send has copied its data, and programs rely on that.
    const bool is_buffered = block.function->family == id::MPI_Ibsend || block.function->family == id::MPI_Bsend_init;
    if (!block.is_written && block.target == kOwnMemory && !is_buffered) block.content = content_of(block);
    const std::lock_guard held(pending.lock);
    if (pending.blocks.size() == kMostBlocks) pending.blocks.pop_front();
    pending.blocks.push_back(block);
    pending.is_in_use = true;
  }
}

OwnedBlocks blocks_of(const Arguments& arguments, Thread& thread, const CallBuffers& buffers) {
  const Word window = arguments.has(Kind::kWindow) ? word_of(window_argument(arguments)) : 0;
  OwnedBlocks blocks;
  for (const CallBuffer& buffer : buffers) {
    if (buffer.count != 0)
      blocks.push_back({arguments.function, arguments.caller, 0, window, kOwnMemory, buffer.first,
                        buffer.first + buffer.bytes(), buffer.is_written});
  }
  if (const auto remote = target_bytes_of(arguments, thread)) {
    blocks.push_back({arguments.function, arguments.caller, 0, window, arguments.peer(Kind::kTarget), remote->first,
                      remote->end, remote->writes, remote->is_atomic});
  }
  return blocks;
}

bool starts_requests(const Arguments& arguments) {
  return arguments.is(id::MPI_Start) || arguments.is(id::MPI_Startall);
}

std::span<const MPI_Request> requests_in(const Arguments& arguments) {
  const auto* const first = arguments.get<const MPI_Request*>(Kind::kRequest);
  return {first, static_cast<size_t>(first != nullptr ? std::max(request_count(arguments), 0) : 0)};
}

// Before the MPI starts them, so that those of one MPI_Startall are compared with each other too.
void start_persistent(const Arguments& arguments) {
  for (const MPI_Request& request : requests_in(arguments)) {
    std::unique_lock held(pending_memory().lock);
    const auto found = pending_memory().of_persistent_requests.find(word_of(request));
    if (found == pending_memory().of_persistent_requests.end()) continue;
    const OwnedBlocks blocks = found->second;
    held.unlock();
    release_pending_memory(word_of(request));
    check_blocks_are_free(blocks);
    add_blocks(blocks, word_of(request));
  }
}

// The program learns that these have completed, or gives them up, in a call that leaves no other trace of it.
bool may_end_requests_unseen(const Arguments& arguments) {
  return arguments.is(id::MPI_Request_free) || arguments.is(id::MPI_Request_get_status_all) ||
         arguments.is(id::MPI_Request_get_status_any) || arguments.is(id::MPI_Request_get_status_some);
}

}  // namespace

void check_pending_memory(const Arguments& arguments, Thread& thread, const CallBuffers& buffers) {
  const Role role = arguments.function->role;
  if (starts_requests(arguments)) return start_persistent(arguments);
  if (arguments.is(id::MPI_Request_get_status)) {  // as below, but it takes its request by value
    release_pending_memory(word_of(from_word<MPI_Request>(arguments.words[0])));
  } else if (may_end_requests_unseen(arguments)) {
    for (const MPI_Request& request : requests_in(arguments)) {
      release_pending_memory(word_of(request));
      const std::lock_guard held(pending_memory().lock);
      if (arguments.is(id::MPI_Request_free)) pending_memory().of_persistent_requests.erase(word_of(request));
    }
  } else if (role == Role::kWindowSync || role == Role::kWindowFree) {
    const Word window = word_of(window_argument(arguments));
    release_blocks([&](const OwnedBlock& block) { return block.window == window; });
    check_fence(arguments, thread);
  } else if (pending_memory().is_in_use && !arguments.function->persistent) {
    check_blocks_are_free(blocks_of(arguments, thread, buffers));
  }
}

void hold_pending_memory(const Arguments& arguments, Thread& thread) {
  const Role role = arguments.function->role;
  const bool has_request = arguments.has(Kind::kRequest) &&
                           (role == Role::kPointToPoint || role == Role::kWindowAccess || is_collective(role));
  if ((!has_request && role != Role::kWindowAccess) || starts_requests(arguments)) return;
  OwnedBlocks blocks = blocks_of(arguments, thread, buffers_of(arguments, thread));
  if (role == Role::kWindowAccess) log_fenced_access(arguments, thread);
  if (blocks.empty()) return;
  const Word request = has_request ? word_of(*arguments.get<const MPI_Request*>(Kind::kRequest)) : 0;
  if (!arguments.function->persistent) return add_blocks(std::move(blocks), request);
  const std::lock_guard held(pending_memory().lock);
  pending_memory().of_persistent_requests[request] = std::move(blocks);
}

void move_pending_memory(Word old_handle, Word new_handle) {
  PendingMemory& pending = pending_memory();
  const std::lock_guard held(pending.lock);
  for (OwnedBlock& block : pending.blocks) {
    // Another thread may have the old handle already, for a request of its own.
    if (block.request == old_handle && block.function->persistent) block.request = new_handle;
  }
  if (auto entry = pending.of_persistent_requests.extract(old_handle))
    pending.of_persistent_requests[new_handle] = std::move(entry.mapped());
}

void release_pending_memory(Word request) noexcept {
  or_nothing([&] { release_blocks([&](const OwnedBlock& block) { return block.request == request; }); });
}

}  // namespace mpitune
