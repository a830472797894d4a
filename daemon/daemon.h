// The one process on each host that serves the host's ranks, and outlives them.
#pragma once

#include "daemon/guard.h"
#include "daemon/rank_service.h"

namespace mpitune {

class Daemon {
 public:
  // Only processes of this user are admitted through `listener`.
  explicit Daemon(Fd listener) : listener_(std::move(listener)) {}
  // Returns when no rank has come, or when the last has gone and the host's results are written.
  void run();

 private:
  [[nodiscard]] bool has_open_channel() const;
  void wait_and_serve(int milliseconds);
  void admit();
  void finish_host();
  void release_ranks();

  Guard guard_;
  Fd listener_;
  Host host_;
  RankService service_{host_};
  bool complained_ = false;
  bool has_released_ranks_ = false;
  bool overlay_has_failed_ = false;
};

// The body of that process. Its kParentChannel is the listening socket.
int run_daemon();

}  // namespace mpitune
