// A rank's dealings with its launcher: the board on which the ranks agree, and the request to end the job.
#pragma once

#include "pmpi/lifecycle/own_rank.h"
#include "tuner/rendezvous/uplink.h"

namespace mpitune {

class LauncherContact {
 public:
  explicit LauncherContact(OwnRank& self) : self_(self) {}

  // Fills in the rank's launcher, whether or not mpitune can speak to it.
  void connect();
  // Null if the ranks cannot agree, or should not.
  Board* choose_board();
  [[nodiscard]] bool board_is_a_folder() const { return own_board_ != nullptr && self_.launcher.size > 1; }
  [[nodiscard]] std::string why_there_is_no_board() const;

  // Before the MPI's own init, and after its finalize.
  void hand_over();
  void release();
  [[noreturn]] void abort_job(int status) noexcept;

 private:
  OwnRank& self_;
  std::string no_uplink_because_;
  std::unique_ptr<Uplink> uplink_;
  std::unique_ptr<Board> own_board_;
  std::atomic<bool> is_released_ = false;
};

}  // namespace mpitune
