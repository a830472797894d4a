#include "daemon/hosts/job_link.h"

#include "daemon/diagnosis/merged_view.h"
#include "daemon/diagnosis/stack_groups.h"
#include "daemon/hosts/lost_hosts.h"
#include "tuner/rendezvous/rendezvous.h"

namespace mpitune {

JobLink::JobLink(Exchange* exchange, Recorder& recorder, ThisHost& self)
    : exchange_(exchange), by_folder_(recorder, self) {
  if (exchange != nullptr) by_tree_.emplace(*exchange, recorder, self);
  recorder.claim_findings_with([this](const std::string& key) { return hosts().claim(key); });
}

bool JobLink::has_tree() {
  if (exchange_ == nullptr) return false;
  try {
    exchange_->wait(0);
    const std::string* const resolution = exchange_->peek(kResolutionKey);
    const bool is_in_tree = tree_state_of(*exchange_).is_in_tree();
    if (resolution != nullptr && !tree_is_whole_) tree_is_whole_ = decode<Resolution>(*resolution).has_whole_tree;
    return by_tree_->has_sent_journal() || (is_in_tree && tree_is_whole_.value_or(true));
  } catch (const ChannelClosed&) {
    exchange_ = nullptr;
    return false;
  }
}

OtherHosts& JobLink::hosts() { return has_tree() ? static_cast<OtherHosts&>(*by_tree_) : by_folder_; }

void JobLink::serve(bool ranks_have_met) {
  OtherHosts& others = hosts();
  if (&others != &by_folder_ || ranks_have_met) others.serve();
}

bool JobLink::may_have_lost_a_host() {
  if (exchange_ == nullptr || !tree_is_whole_.value_or(false)) return false;
  const TreeState::Link link = tree_state_of(*exchange_).link;
  return link == TreeState::kCutOff || (link == TreeState::kRoot && exchange_->peek(kLostDaemonKey) != nullptr);
}

void JobLink::add_lost_root(Answers& views) {
  if (exchange_ == nullptr || !tree_is_whole_.value_or(false) || tree_state_of(*exchange_).link == TreeState::kRoot)
    return;
  const std::string* const plan = exchange_->await(kPlanKey, for_seconds(1));
  const std::string* const root = exchange_->peek(kFolderKey);
  if (plan == nullptr || root == nullptr || !has(unseen_ranks(view_from_answers(views)), 0)) return;
  for (const auto& host : find_lost_hosts({{decode<RootFolder>(*root).host, decode<Plan>(*plan).invitation.root}}))
    add_lost_host(views, host);
}

}  // namespace mpitune
