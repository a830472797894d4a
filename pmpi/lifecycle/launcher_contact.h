// A rank's dealings with its launcher: the key-value store on which the ranks agree, and the request to end the job.
#pragma once

#include "pmpi/lifecycle/own_rank.h"
#include "tuner/rendezvous/uplink.h"

namespace mpitune {

class LauncherContact {
 public:
  explicit LauncherContact(OwnRank& self) : self_(self) {}

  // Fills in the rank's launcher, whether or not mpitune can speak to it.
  void connect();
  // False if the ranks cannot agree before MPI_Init, or should not. All ranks get the same answer.
  [[nodiscard]] bool can_agree() const;
  // The launcher's name service, or else the store of `mpitune run`, or else one in the output folder.
  KeyValueStore& open_store();
  [[nodiscard]] bool store_is_a_folder() const { return store_is_a_folder_; }
  [[nodiscard]] std::string why_there_is_no_store() const;

  // Both before `hand_over`, and only where the launcher has a name service for all jobs that it starts.
  void leave_for_spawned_jobs(const std::string& text);
  std::string left_by_parent();
  // Before the MPI's own init, and after its finalize.
  void hand_over();
  void release();
  // In the place of `release`, if the MPI has never started.
  void leave_unused();
  [[noreturn]] void abort_job(int status) noexcept;

 private:
  OwnRank& self_;
  std::string no_uplink_because_;
  std::unique_ptr<Uplink> uplink_;
  std::unique_ptr<KeyValueStore> own_store_;
  bool store_is_a_folder_ = false;
  std::atomic<bool> is_released_ = false;
};

}  // namespace mpitune
