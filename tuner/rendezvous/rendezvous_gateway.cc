// The part of a Rendezvous that one rank plays for its host, unless that has rank 0.
#include "common/debug_log.h"
#include "common/encoding.h"
#include "tuner/rendezvous/keys.h"
#include "tuner/rendezvous/rendezvous.h"

namespace mpitune {

void Rendezvous::serve_as_gateway() {
  const std::string self = std::to_string(setup_.rank);
  const bool may_claim =
      setup_.local.is_first_on_host || waited_.seconds() > std::min(kLocalGathering, setup_.roll_limit / 4);
  if (may_claim && exchange_->peek(kGatewayKey) == nullptr && !std::exchange(has_claimed_gateway_, true))
    exchange_->post(kGatewayKey, self);
  const std::string* const gateway = has_claimed_gateway_ ? exchange_->peek(kGatewayKey) : nullptr;
  if (gateway == nullptr) return;

  const TreeState state = tree_state_of(*exchange_);
  if (*gateway != self || state.link == TreeState::kRoot) {
    has_planned_ = true;
  } else if (state.link == TreeState::kUnplanned) {
    if (!has_planned_) look_for_root();
  } else if (state.link == TreeState::kCutOff || state.link == TreeState::kBridged) {
    do_without_tree(state);
  }
}

void Rendezvous::look_for_root() {
  Plan plan{.role = Plan::kAlone, .ports = setup_.ports, .connect_within = setup_.connect_limit};
  const double limit = roll_limit();
  const bool is_last_look = waited_.seconds() > limit;
  if (store_fault_.empty()) {
    if (!polls_.is_due() && !is_last_look) return;
    if (const auto invitation = store().peek(kRootKey)) {
      plan.role = Plan::kMember;
      plan.invitation = decode<Invitation>(*invitation);
    } else if (!is_last_look) {
      // If rank 0 never comes, these records show who has.
      if (waited_.seconds() > limit / 2 && !std::exchange(has_posted_record_, true))
        post_host_record(store(), setup_.rank, exchange_->collected(kRollTopic).ranks);
      exchange_->collected(kRollTopic);
      return;
    }
  }
  log_info("this rank is its host's gateway, and has {} rank 0's daemon",
           plan.role == Plan::kMember ? "found" : "not found");
  exchange_->collected(kRollTopic);
  exchange_->post(kPlanKey, encode(plan));
  roll_limit_ = limit;
  has_planned_ = true;
  polls_.restart();
}

// The gateway with the lowest rank does it.
void Rendezvous::name_the_absent() {
  if (store().may_be_unshared()) return;  // then rank 0 does, which is likely to be there
  constexpr int kMostLookUps = 4096;
  const RankSet& own = exchange_->collected(kRollTopic).ranks;
  RankSet absent = RankSet::between(0, setup_.size).without(own);
  RankSet unasked = absent.without(RankSet::of(0));
  for (int left = kMostLookUps; left > 0 && !unasked.empty(); --left) {
    const int rank = unasked.lowest();
    if (const auto record = peek_host_record(store(), rank)) {
      if (rank < setup_.rank) return;
      absent = absent.without(*record);
    }
    unasked = absent.without(RankSet::between(0, rank + 1));
  }
  failure_ = {absent.without(unasked), roll_limit()};
}

void Rendezvous::pass_on(const Resolution& resolution) {
  resolution_ = resolution;
  exchange_->send({{ItemKind::kValue, kResolutionKey, encode(resolution)}});
}

void Rendezvous::do_without_tree(const TreeState& state) {
  const bool may_be_counted = state.was_connected || (host_bridge_ && host_bridge_->is_open());
  const std::string* const plan = exchange_->peek(kPlanKey);
  if (plan == nullptr) return;
  const bool has_no_root = decode<Plan>(*plan).role == Plan::kAlone;
  if (!may_be_counted &&
      (has_no_root || !store_fault_.empty() || waited_.seconds() > roll_limit() + setup_.connect_limit)) {
    if (has_no_root) guarded([&] { name_the_absent(); });
    if (!store_fault_.empty() && setup_.rank == 1) failure_ = {.cause = store_fault_};
    give_up_alone(has_no_root ? "" : state.reason);
    return exchange_ ? pass_on({}) : void();
  }
  if (!store_fault_.empty()) return;

  if (!host_bridge_ && !may_be_counted) {
    log_info("falling back on the store: {}", state.reason);
    why_no_tree_ = state.reason;
    post_host_record(store(), setup_.rank, exchange_->collected(kRollTopic).ranks);
    host_bridge_.emplace(store(), setup_.rank, setup_.overlay_name);
    polls_ = PollSchedule(0.005, 0.05);
  }
  host_bridge_ ? host_bridge_->pump() : give_up_alone(state.reason);
  const auto word = polls_.is_due() ? store().peek(kResolutionKey) : std::nullopt;
  if (!word) return;
  // A resolution that has not waited for this host is a failure, or that of an earlier program of the same ranks.
  const bool is_ours = may_be_counted || (host_bridge_ && host_bridge_->is_open());
  if (!is_ours) why_no_tree_.clear();
  Resolution resolution = is_ours ? decode<Resolution>(*word) : Resolution();
  resolution.has_whole_tree = false;
  pass_on(resolution);
}

}  // namespace mpitune
