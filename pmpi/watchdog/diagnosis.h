// From what each rank is doing to one finding for the job. Pure.
#pragma once

#include "platform/stack.h"
#include "pmpi/watchdog/protocol.h"

namespace mpitune {

// One half of a point-to-point call.
struct Transfer {
  bool sends = false;
  int peer = kAny;  // a world rank
  int tag = kAny;
  MPITUNE_FIELDS(sends, peer, tag)
};

struct ThreadView {
  int rank = 0;
  std::string host;
  Phase phase = Phase::kRunning;
  std::string call;  // empty outside the wrapped calls
  double waited = 0;
  uint64_t communicator = 0;
  int communicator_size = 0;
  uint64_t collective = 0;  // the number of this collective call on the communicator, or 0
  std::vector<Transfer> transfers;
  bool stopped = false;
  bool traced = false;
  Stack stack;
  MPITUNE_FIELDS(rank, host, phase, call, waited, communicator, communicator_size, collective, transfers, stopped,
                 traced, stack)
};
using ThreadViews = std::vector<ThreadView>;

struct JobView {
  MpiIdentity mpi;
  int ranks = 0;
  Attendance attendance = Attendance::kNotTaken;
  Transport transport;
  double limit = 0;
  ThreadViews threads;
};

struct Diagnosis {
  std::optional<Finding> finding;
  bool blames_transport = false;
  bool may_be_late = false;  // some rank has not arrived, or has only just
};

Diagnosis diagnose_start_up(const JobView& job);
Diagnosis diagnose_stall(const JobView& job);
// The MPI made a job of `world_size` ranks where the launcher started more; 0 if it died trying.
Finding explain_launcher_mismatch(const Launcher& launcher, const MpiIdentity& mpi, int world_size);

}  // namespace mpitune
