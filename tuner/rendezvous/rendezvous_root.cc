// Rank 0's part of a Rendezvous.
#include "common/debug_log.h"
#include "common/encoding.h"
#include "tuner/rendezvous/keys.h"
#include "tuner/rendezvous/rendezvous.h"

namespace mpitune {

void Rendezvous::lead_the_roll() {
  exchange_->post(kPlanKey, encode(Plan{.role = Plan::kRoot, .ports = setup_.ports}));
  exchange_->post(kGatewayKey, "0");
  const std::string* const plan = exchange_->await(kPlanKey, for_seconds(setup_.roll_limit + 5));
  if (plan == nullptr || decode<Plan>(*plan).role != Plan::kRoot) {
    resolution_.emplace();  // the other ranks of this host have given up on this one
    return;
  }

  const RankSet everybody = RankSet::between(0, setup_.size);
  const auto absent = [&] { return everybody.without(exchange_->collected(kRollTopic).ranks); };
  const double limit = roll_limit();
  for (; !absent().empty(); step()) {
    const double seconds = waited_.seconds();
    if (!has_invited_ && (!setup_.local.job_has_one_host || seconds > std::min(kLocalGathering, limit / 2)))
      invite_other_hosts();
    if (is_second_program_) return;
    if (has_invited_ && (seconds > setup_.connect_limit || !why_no_tree_.empty()) && polls_.is_due())
      look_at_store(absent());
    if (failure_) return;
    if (seconds < roll_limit()) continue;
    failure_ = {absent(), roll_limit()};
    return;
  }
  tell_places();
}

void Rendezvous::invite_other_hosts() {
  // A rank may run one MPI program after another, and the store then holds the first one's values.
  is_second_program_ = store().peek(kRootKey).has_value();
  if (is_second_program_) return;
  exchange_->post(kListenKey, "1");
  const std::string* const invitation = exchange_->await(kInvitationKey, for_seconds(setup_.roll_limit + 5));
  if (invitation == nullptr) throw Error("rank 0's daemon does not answer");
  if (decode<Invitation>(*invitation).root.port == 0) {
    exchange_->wait_until([&] { return !tree_state_of(*exchange_).reason.empty(); }, for_seconds(1));
    why_no_tree_ = tree_state_of(*exchange_).reason;
  }
  has_invited_ = true;
  store().post(kRootKey, *invitation);
  root_bridge_.emplace(store(), *exchange_);
}

void Rendezvous::look_at_store(const RankSet& absent) {
  constexpr int kMostLookUps = 64;
  if (root_bridge_->look_for_hosts(absent, std::min(static_cast<int>(waited_.seconds() / 2), kMostLookUps))) {
    polls_.restart();
  } else if (const auto cause = store().peek(kCalledOffKey)) {
    has_called_off_ = true;
    failure_ = {.cause = *cause};
  }
}

void Rendezvous::tell_places() {
  Roster roster = make_roster(exchange_->collected(kRollTopic).answers, setup_.size);
  log_info("all {} ranks have come, on {} hosts", setup_.size, roster.hosts.size());
  Items items;
  for (size_t host = 0; const HostPlace& place : place_hosts(roster))
    items.push_back({ItemKind::kPost, place_key(roster.hosts[host++].name), encode(place)});
  exchange_->send(items);
  roster_ = std::move(roster);
}

Resolution Rendezvous::commit(const std::string& verdict) {
  if (!roster_ && !failure_ && !interruption_.empty() && has_answered_) failure_ = {.cause = interruption_};
  const bool is_bridged = root_bridge_ && root_bridge_->is_in_use();
  Resolution resolution{.has_whole_tree = exchange_ && !is_bridged && !has_called_off_ && !is_second_program_ &&
                                          store_fault_.empty()};
  // Hosts that could not be told where the root is may be anywhere.
  if (failure_ && store_ != nullptr && store_->may_be_unshared()) resolution.has_whole_tree = false;
  const Resolution nothing = resolution;
  if (roster_) {
    resolution.all_present = true;
    resolution.may_act_together = roster_->objections.empty();
    resolution.second_hosts_rank = roster_->hosts.size() > 1 ? roster_->hosts[1].ranks[0] : 0;
    resolution.problems = roster_->problems;
    resolution.verdict = verdict;
  }

  if (!is_second_program_ && setup_.size > 1 && (has_invited_ || (!roster_ && !exchange_))) {
    guarded([&] {
      if (!has_invited_) store().raise(kRootKey, encode(Invitation()));
      store().post(kResolutionKey, encode(resolution));
    });
    if (!store_fault_.empty() && roster_) {
      failure_ = {.cause = store_fault_};
      resolution = nothing;
      store_fault_.clear();
      guarded([&] { store().raise(kResolutionKey, encode(resolution)); });
    }
  }
  const std::string word = encode(resolution) + "\n";
  static_cast<void>(!pwrite(setup_.host_page, word.data(), word.size(), 0));
  guarded([&] {
    if (exchange_) exchange_->post(kResolutionKey, word);
  });
  return *(resolution_ = resolution);
}

}  // namespace mpitune
