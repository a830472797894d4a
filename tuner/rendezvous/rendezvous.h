// How all ranks come to one resolution before MPI_Init, whatever fails.
//
// Rank 0 decides. It counts the ranks through the daemons' tree, and records its resolution in two places that outlive
// any daemon, the store and a page of memory on its own host, before it sends it down the tree. A rank that cannot have
// been counted may give up by itself. Any other waits for the resolution, from those places if its daemon has gone.
//
// The store is used by one rank a host, its gateway, to find rank 0's daemon. A job on one host does not use it.
#pragma once

#include "common/exchange/membership.h"
#include "platform/launcher.h"
#include "tuner/rendezvous/bridge.h"
#include "tuner/rendezvous/roll_call.h"

namespace mpitune {

constexpr const char* kResolutionKey = "resolution";
struct Resolution {
  bool all_present = false;
  bool may_act_together = false;
  bool has_whole_tree = false;  // every host that has come is in the tree, which then serves the running job too
  int second_hosts_rank = 0;    // 0 in a job on one host
  std::string problems;         // as in the Roster
  std::string verdict;          // the tuning's, if there was any
  MPITUNE_FIELDS(all_present, may_act_together, has_whole_tree, second_hosts_rank, problems, verdict)
};

// Why the roll call has failed. One rank of the job gets this, so that it is said once.
struct RollFailure {
  RankSet absent;
  double waited = 0;
  std::string cause;  // if it is something other than their absence
};

struct RendezvousSetup {
  int rank = 0;
  int size = 1;
  LocalPlace local;
  std::string overlay_name;  // "" if the rank has no daemon
  int host_page = -1;        // a file in memory, which all ranks of the daemon have
  Ports ports;
  double connect_limit = 1.5;
  double tuning_limit = 0;
  double roll_limit = 0;
  // Both are called only when they are needed, and may throw. The second may shorten the limit of the roll call.
  std::function<KeyValueStore&()> open_store;
  std::function<double()> own_roll_limit;
};

class Rendezvous {
 public:
  explicit Rendezvous(RendezvousSetup setup) : setup_(std::move(setup)) {}

  // Returns when every rank has come, with this host's place, or when there is nothing more to do together.
  std::optional<HostPlace> call_the_roll(const RankInfo& info);
  // Keeps the tree going while this rank waits for `input`. It returns false once more work would be in vain.
  bool attend(int input);
  // Why that is so, on rank 0.
  [[nodiscard]] const std::string& interruption() const { return interruption_; }
  // Tells rank 0 that the tuning cannot be completed.
  void interrupt(const std::string& cause);
  // Rank 0 gives the verdict, and the others wait for it. It never throws.
  Resolution resolve(const std::string& verdict);

  // On rank 0, once every rank has come.
  [[nodiscard]] const std::optional<Roster>& roster() const { return roster_; }
  [[nodiscard]] const std::optional<RollFailure>& failure() const { return failure_; }
  // Why some host is not in the tree, on one rank that knows.
  [[nodiscard]] const std::string& why_no_tree() const { return why_no_tree_; }
  [[nodiscard]] bool has_answered() const { return has_answered_; }
  [[nodiscard]] bool is_second_program() const { return is_second_program_; }

 private:
  KeyValueStore& store();
  double roll_limit();
  // Runs a step. If the daemon or the store fails in it, this rank does without from then on.
  void guarded(const std::function<void()>& step);
  void step(int input = -1);
  void give_up_alone(const std::string& cause);

  void lead_the_roll();
  void invite_other_hosts();
  void look_at_store(const RankSet& absent);
  void tell_places();
  Resolution commit(const std::string& verdict);

  void serve_as_gateway();
  void look_for_root();
  void name_the_absent();
  void do_without_tree(const TreeState& state);
  void pass_on(const Resolution& resolution);
  void await_resolution_without_daemon();

  RendezvousSetup setup_;
  std::optional<Exchange> exchange_;
  KeyValueStore* store_ = nullptr;
  std::optional<double> roll_limit_;
  Stopwatch waited_;
  PollSchedule polls_{0.005, 1};
  std::optional<Resolution> resolution_;
  std::optional<Roster> roster_;
  std::optional<RollFailure> failure_;
  std::optional<RootBridge> root_bridge_;
  std::optional<HostBridge> host_bridge_;
  std::string interruption_;
  std::string why_no_tree_;
  std::string store_fault_;
  bool has_answered_ = false;
  bool has_invited_ = false;
  bool has_claimed_gateway_ = false;
  bool has_planned_ = false;
  bool has_posted_record_ = false;
  bool has_called_off_ = false;
  bool is_second_program_ = false;
};

}  // namespace mpitune
