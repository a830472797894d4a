#include "pmpi/binding/recording/rank_tallies.h"

#include <mutex>
#include <unordered_map>

namespace mpitune {
namespace {

struct OpenPhase {
  size_t depth = 0;
  const EventBuffer* event_buffer = nullptr;  // of the thread that began it
  uint64_t mpi_ticks_before = 0;
};

struct SharedTallies {
  EventBuffer& first;
  std::mutex lock;
  std::unordered_map<const PhaseTally*, OpenPhase> open_phases;
  std::unordered_map<Word, FileTally*> open_files;
};

SharedTallies* shared_tallies = nullptr;

void close_phase(PhaseTally& phase) {
  const uint64_t since = phase.open_since.get();
  phase.open_since.set(0);
  phase.ticks.add(std::max(shared_tallies->first.now(), since) - since);
}

}  // namespace

void start_rank_tallies(EventBuffer& first) { shared_tallies = new SharedTallies{first}; }

void tally_pause(bool is_paused) {
  const std::lock_guard held(shared_tallies->lock);
  PhaseTally& pause = shared_tallies->first.rank_tallies().pause;
  if (is_paused == (pause.open_since.get() != 0)) return;
  is_paused ? pause.open_since.set(shared_tallies->first.now()) : close_phase(pause);
}

void begin_phase(std::string_view name, const Thread& thread) {
  const std::lock_guard held(shared_tallies->lock);
  PhaseTally& phase = shared_tallies->first.rank_tallies().phases.named(name);
  OpenPhase& open = shared_tallies->open_phases[&phase];
  if (open.depth++ != 0) return;
  open = {1, thread.own_buffer, thread.own_buffer->ticks_in_mpi()};
  phase.open_since.set(shared_tallies->first.now());
}

void end_phase(std::string_view name) {
  const std::lock_guard held(shared_tallies->lock);
  PhaseTally& phase = shared_tallies->first.rank_tallies().phases.named(name);
  OpenPhase& open = shared_tallies->open_phases[&phase];
  if (open.depth == 0 || --open.depth != 0) return;
  phase.mpi_ticks.add(open.event_buffer->ticks_in_mpi() - open.mpi_ticks_before);
  close_phase(phase);
}

void track_file(Word handle, std::string_view name) {
  const std::lock_guard held(shared_tallies->lock);
  shared_tallies->open_files[handle] = &shared_tallies->first.rank_tallies().files.named(name);
}

void forget_file(Word handle) {
  const std::lock_guard held(shared_tallies->lock);
  shared_tallies->open_files.erase(handle);
}

void tally_file_call(Word handle, const FileCall& call) {
  const std::lock_guard held(shared_tallies->lock);
  const auto found = shared_tallies->open_files.find(handle);
  if (found == shared_tallies->open_files.end()) return;
  FileTally& file = *found->second;
  file.ticks.add(call.ticks);
  file.accesses.add(call.is_access ? 1 : 0);
  file.collective_accesses.add(call.is_access && call.is_collective ? 1 : 0);
  file.bytes_read.add(call.bytes_read);
  file.bytes_written.add(call.bytes_written);
}

}  // namespace mpitune
