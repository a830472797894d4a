// For a job whose daemons have formed a tree. tree_keys.h has what they say.
#pragma once

#include "daemon/hosts/tree_root.h"

namespace mpitune {

class HostsByTree : public OtherHosts {
 public:
  HostsByTree(Exchange& exchange, Recorder& recorder, ThisHost& self)
      : exchange_(exchange), recorder_(recorder), self_(self) {}

  void serve() override;
  void wish_for_checkpoint() override;
  std::optional<Answers> gather_views() override;
  bool claim(const std::string& key) override;
  bool has_met(const std::vector<int>& ranks) override;
  void end_job(ExitState exit_state) override;
  bool finish() override;
  std::string results_folder() override;

  // From then on this host stays with the tree, whatever becomes of it.
  [[nodiscard]] bool has_sent_journal() const { return has_sent_journal_; }

 private:
  // It also gives up if this host loses the tree.
  bool serve_until(double limit, const std::function<bool()>& is_done);
  RootFolder root_folder();
  void answer_requests();
  void send_last_journal();
  bool write_into_roots_folder();
  bool finish_as_root();

  Exchange& exchange_;
  Recorder& recorder_;
  ThisHost& self_;
  std::optional<TreeRoot> root_;
  ViewRequest view_;
  int checkpoint_ = 0;
  std::optional<Stopwatch> since_ending_;
  std::optional<Stopwatch> since_last_child_;
  bool has_sent_contact_ = false;
  bool has_sent_journal_ = false;
  bool has_converted_ = false;
  bool has_awaited_folder_ = false;
  bool is_leaving_ = false;
};

}  // namespace mpitune
