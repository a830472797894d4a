#include "daemon/hosts/job_link.h"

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

}  // namespace mpitune
