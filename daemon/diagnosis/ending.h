// Why a job did not complete: one finding, from what its daemons kept. Pure, but for the look-up of source lines.
#pragma once

#include "daemon/diagnosis/last_state.h"
#include "platform/inspect/symbols.h"

namespace mpitune {

// Such a finding has this subject.
constexpr const char* kEndingSubject = "ending";

struct EndedRank {
  const RankMetadata* metadata = nullptr;
  std::string host;
  LastState state;
  int64_t wall_offset_ns = 0;  // of its host's clock

  [[nodiscard]] int number() const { return metadata->rank; }
  [[nodiscard]] int64_t went_at() const { return static_cast<int64_t>(state.went_at) + wall_offset_ns; }
  // The signal that ended it, or 0.
  [[nodiscard]] int signal() const;
  [[nodiscard]] bool has_exited() const { return state.status && signal() == 0; }
};

struct EndedJob {
  int size = 0;
  MpiIdentity mpi;
  Transport transport;
  std::vector<EndedRank> ranks;  // those that have a journal, in order
  std::vector<SharedCollective> latest_collectives;
  Findings findings;  // that the job has had
  bool has_completed = false;
  bool was_reported_hung = false;
};

// Nothing if the job has completed, or one of its findings explains its end already.
std::optional<Finding> explain_ending(const EndedJob& job, Symbols& symbols);

// The parts of that.

// The rank whose death ended the job, or null if the job was ended from outside. `only_own_doing` passes over a rank
// that was merely the first to get SIGKILL.
const EndedRank* first_to_die(const EndedJob& job, bool only_own_doing);
Finding explain_death(const EndedJob& job, const EndedRank& rank, Symbols& symbols);
// If the rank had run out of something when it went.
std::optional<Finding> explain_limit(const EndedRank& rank, Symbols& symbols);
// "its last MPI call was MPI_Send, at main (app.c:12)"
std::string describe_last_call(const EndedRank& rank, Symbols& symbols);
Strings describe_last_stack(const Stack& stack);

}  // namespace mpitune
