#include "pmpi/binding/state/snapshot.h"

#include <map>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/text.h"
#include "pmpi/binding/interception/direct_calls.h"
#include "pmpi/binding/state/mpi_state.h"
#include "pmpi/binding/state/requests.h"
#include "pmpi/binding/state/tracking.h"
#include "pmpi/binding/state/windows.h"
#include "pmpi/checks/call_kinds.h"

namespace mpitune {
namespace {

struct LibraryThreads {
  std::string initializer;  // the process's only thread before the init; empty if it had more
  Strings started;          // by that thread, in the init
};

LibraryThreads& library_threads() {
  static auto* const threads = new LibraryThreads;
  return *threads;
}

Strings all_threads() { return list_folder("/proc/self/task"); }

std::vector<Wait> waits_in(const Request& request) {
  const Communicator& communicator = *request.communicator;
  const Wait unknown{.function = request.function->name};
  if (communicator.world_ranks == nullptr || request.function->has(Kind::kMessage)) return {unknown};
  if (!request.is_transfer()) {
    if (request.function->persistent || communicator.lacks_global_id || request.function->role == Role::kWindowAccess)
      return {unknown};
    return {{Wait::kCollective, unknown.function, communicator.id, kAny, 0, request.collective}};
  }
  std::vector<Wait> waits;
  for (const auto& [type, message] :
       {std::pair{Wait::kSend, request.send}, std::pair{Wait::kReceive, request.receive}}) {
    if (message)
      waits.push_back({type, unknown.function, communicator.id,
                       message.peer == kAny ? kAny : communicator.world_ranks[message.peer], message.tag, 0,
                       message.bytes, send_mode_of(call_kind_of(*request.function))});
  }
  return waits;
}

void add_progress(Snapshot& snapshot, const Communicator& communicator) {
  if (communicator.world_ranks == nullptr) return;
  const Membership& membership = *communicator.membership;
  snapshot.communicators.push_back(
      {communicator.id, membership.remote.empty() ? membership.members : membership.members + "," + membership.remote,
       communicator.collectives.get()});
}

}  // namespace

void list_threads_before_init() {
  if (const Strings threads = all_threads(); threads.size() == 1) library_threads().initializer = threads[0];
}

void list_threads_after_init() {
  LibraryThreads& threads = library_threads();
  if (threads.initializer.empty()) return;
  threads.started = all_threads();
  std::erase(threads.started, threads.initializer);
}

Snapshot take_snapshot() {
  Snapshot snapshot{.is_whole = !has_lost_track() && !has_unseen_calls(), .is_finalizing = mpi_state.finalizing};
  if (mpi_state.thread_level == MPI_THREAD_MULTIPLE || mpi_state.sessions != 0 || has_several_threads()) {
    for (const auto& thread : all_threads()) snapshot.threads += has(library_threads().started, thread) ? 0 : 1;
  }
  std::map<Word, std::vector<Wait>> by_handle;
  for_each_request([&](const Request& request) {
    std::vector<Wait>& waits = by_handle[request.handle];
    if (!request.active) return;
    std::vector<Wait> own = waits_in(request);
    for (Wait& wait : own) wait.is_request = true;
    append(snapshot.pending, own);
    append(waits, own);
  });
  for_each_thread([&](Thread& thread) {
    AwaitedRequests& awaited = snapshot.awaited.emplace_back(AwaitedRequests{thread.own_buffer->thread()});
    for (const Word handle : thread.awaited.latest()) {
      if (handle == word_of(MPI_REQUEST_NULL)) continue;
      if (!by_handle.contains(handle)) awaited.waits.push_back({.is_request = true});
      if (by_handle.contains(handle)) append(awaited.waits, std::exchange(by_handle.at(handle), {}));
    }
  });
  Communicators::table().for_each([&](const CommunicatorEntry& entry) {
    if (entry.object) add_progress(snapshot, *entry.object);
  });
  Windows::table().for_each([&](const WindowEntry& entry) {
    if (entry.object) add_progress(snapshot, *entry.object->collectives);
  });
  return snapshot;
}

}  // namespace mpitune
