// What a trial's supervisor and the trial program say to each other on kParentChannel.
//
//   supervisor: "order" TrialOrder, and "go" once every rank is through MPI_Init
//   program:    "progress" Trial, at each step; "ready"; "file" PATH and "segment" ID, for its shared memory
#pragma once

#include <vector>

#include "common/fields.h"
#include "platform/mpi_identity.h"

namespace mpitune {

// The launcher's PMI_FD in a trial.
constexpr int kTrialPmiFd = 4;

struct TrialOrder {
  MpiIdentity mpi;
  int rank = 0;
  std::vector<int> ranks_per_host;  // the ranks are numbered host by host
  int thread_level = -1;
  bool yield = false;
  bool pad_empty_windows = false;
  MPITUNE_FIELDS(mpi, rank, ranks_per_host, thread_level, yield, pad_empty_windows)

  [[nodiscard]] int first_rank_of(int host) const {
    int first = 0;
    for (int before = 0; before < host; ++before) first += ranks_per_host[before];
    return first;
  }
  [[nodiscard]] int hosts() const { return static_cast<int>(ranks_per_host.size()); }
  [[nodiscard]] int size() const { return first_rank_of(hosts()); }
  [[nodiscard]] int host() const {
    int own = 0;
    for (int next = ranks_per_host[0]; next <= rank; next += ranks_per_host[own]) ++own;
    return own;
  }
  [[nodiscard]] bool leads_host() const { return first_rank_of(host()) == rank; }
};

}  // namespace mpitune
