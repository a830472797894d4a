// For a job without a tree: in `observe`, without a roll call, or where daemons cannot connect. Each host keeps its own
// journal, and polls the output folder. It reaches only the hosts that share that.
#pragma once

#include "daemon/hosts/other_hosts.h"
#include "daemon/recorder/checkpoint_schedule.h"

namespace mpitune {

class HostsByFolder : public OtherHosts {
 public:
  HostsByFolder(Recorder& recorder, ThisHost& self) : recorder_(recorder), self_(self) {}

  void serve() override;
  void wish_for_checkpoint() override { wants_checkpoint_ = true; }
  std::optional<Answers> gather_views() override;
  bool claim(const std::string& key) override;
  bool has_met(const std::vector<int>& ranks) override;
  void end_job(ExitState exit_state) override;
  bool finish() override;
  std::string results_folder() override { return recorder_.folder() ? recorder_.folder_path() : ""; }

 private:
  [[nodiscard]] bool has_all_ranks() const { return recorder_.own_ranks().size() >= recorder_.job().launcher.size; }
  [[nodiscard]] double poll_interval() const;
  [[nodiscard]] std::string path_of(const std::string& name) const;
  void poll();
  void write_view(const std::string& prefix, bool for_diagnosis);
  void settle(ExitState exit_state);
  // Without an answer from the folder, it gives up at once.
  void wait_while(double limit, const std::function<bool()>& holds);

  Recorder& recorder_;
  ThisHost& self_;
  double began_ = now_seconds();
  CheckpointSchedule checkpoints_;
  bool wants_checkpoint_ = false;
  double polled_at_ = 0;
  int queries_ = 0;
  std::string status_answered_;
  bool is_over_ = false;
};

}  // namespace mpitune
