// The tallies that a rank's threads share: its pauses, its phases and its files. None is on the hot path of a message.
#pragma once

#include "pmpi/binding/state/thread.h"

namespace mpitune {

// Before any of the others.
void start_rank_tallies(EventBuffer& first);

void tally_pause(bool is_paused);

// A phase that is begun while it is under way lasts until it has ended as often. Its time in MPI is that of `thread`.
void begin_phase(std::string_view name, const Thread& thread);
void end_phase(std::string_view name);

struct FileCall {
  uint64_t ticks = 0;
  bool is_access = false;
  bool is_collective = false;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
};

void track_file(Word handle, std::string_view name);
void forget_file(Word handle);
// A file that no wrapped call has opened is left out.
void tally_file_call(Word handle, const FileCall& call);

}  // namespace mpitune
