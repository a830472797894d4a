#include "daemon/overlay/node.h"

#include "common/debug_log.h"
#include "common/encoding.h"

namespace mpitune {

std::vector<LinkId> Node::children() const {
  std::vector<LinkId> links;
  links.reserve(children_.size());
  for (const auto& [link, heard_at] : children_) links.push_back(link);
  return links;
}

void Node::from_client(LinkId link, Items items) {
  for (Item& item : items) {
    // A client that gives a value has it from the root by another way.
    if (link == bridge_ || item.kind == ItemKind::kValue) {
      relay_.from_parent(std::move(item));
    } else if (item.kind == ItemKind::kBridge && state_.link == TreeState::kCutOff) {
      bridge_ = link;
      state_.link = TreeState::kBridged;
      state_.was_connected = true;
      relay_.resend(children());
    } else {
      relay_.from_client(link, std::move(item));
    }
  }
  follow_plan();
}

void Node::from_child(LinkId link, Items items) {
  for (Item& item : items) {
    if (item.kind == ItemKind::kJoin) {
      answer_join(link, item);
    } else if (item.kind == ItemKind::kGoodbye) {
      children_.erase(link);
      relay_.drop(link);
      wire_.send_down(link, {{ItemKind::kGoodbye}});
    } else {
      // One that was given up for lost may only have been stopped.
      if (!children_.contains(link) && item.kind != ItemKind::kAttach) wire_.send_down(link, {{ItemKind::kResend}});
      children_[link] = now_;
      if (item.kind != ItemKind::kAttach && item.kind != ItemKind::kHeartbeat) relay_.from_child(link, std::move(item));
    }
  }
}

void Node::from_parent(Items items) {
  parent_heard_at_ = now_;
  for (Item& item : items) {
    if (item.kind == ItemKind::kAssign) {
      if (state_.link == TreeState::kJoining) return take_assignment(decode<Contact>(item.value));
    } else if (item.kind == ItemKind::kResend) {
      relay_.resend(children());
    } else if (item.kind == ItemKind::kGoodbye) {
      state_.link = TreeState::kLeft;
      wire_.hang_up();
    } else if (item.kind != ItemKind::kHeartbeat) {
      relay_.from_parent(std::move(item));
    }
  }
}

void Node::drop(LinkId link, bool is_silent) {
  relay_.drop(link);
  if (link == bridge_) {
    bridge_.reset();
    state_.link = TreeState::kCutOff;
  }
  if (children_.erase(link) == 0) return;
  log_info("a child in the tree has gone without a goodbye");
  if (!is_silent) relay_.post(kClosedDaemonKey, "1");
  relay_.post(kLostDaemonKey, "1");
}

void Node::note_disconnected() {
  if (state_.link == TreeState::kAttached) lose_parent("its connection has closed");
  is_connected_ = false;
  was_turned_away_ = state_.link == TreeState::kJoining && plan_->invitation.key.starts_with(kGuestMark);
}

void Node::follow_plan() {
  if (const std::string* const text = plan_ ? nullptr : relay_.value_of(kPlanKey)) {
    plan_ = decode<Plan>(*text);
    if (plan_->role == Plan::kRoot) {
      state_.link = TreeState::kRoot;
      relay_.become_root();
    } else if (plan_->role == Plan::kAlone) {
      state_.link = TreeState::kCutOff;
    } else {
      start_listening();
      dial(plan_->invitation.root);
    }
  }
  if (state_.link == TreeState::kRoot && !placement_ && relay_.value_of(kListenKey) != nullptr) {
    start_listening();
    placement_.emplace(contact_);
    relay_.post(kInvitationKey, encode(Invitation{contact_, plan_->invitation.key}));
  }
}

// A member without a port can still be a leaf.
void Node::start_listening() {
  try {
    plan_->invitation.key = wire_.use_key(plan_->invitation.key);
    if (plan_->role == Plan::kVisitor) return;
    Contact bound = wire_.listen(plan_->ports);
    bound.name = contact_.name;
    contact_ = std::move(bound);
    relay_.post(kContactKey, encode(contact_));
    log_info("the overlay listens on port {}", contact_.port);
  } catch (const std::exception& error) {
    state_.reason = error.what();
    log_info("the overlay does not listen: {}", error.what());
  }
}

void Node::dial(const Contact& contact, const std::string& failed_parent) {
  const JoinRequest request{contact_, failed_parent, plan_->role == Plan::kVisitor};
  dialled_ = contact;
  state_.link = TreeState::kJoining;
  is_connected_ = has_said_goodbye_ = was_turned_away_ = false;
  parent_heard_at_ = dialled_at_ = now_;
  if (dialled_.port == 0) return lose_parent("it has no port");
  try {
    wire_.dial(dialled_);
    wire_.send_up({{ItemKind::kJoin, dialled_.name, encode(request)}});
  } catch (const std::exception& error) {
    lose_parent(error.what());
  }
}

// Another daemon of the job may listen on the same port at an address that hosts have in common.
void Node::answer_join(LinkId link, const Item& join) {
  if (join.key != contact_.name || state_.link == TreeState::kCutOff || state_.link == TreeState::kLeft) return;
  const Contact& parent = placement_ ? placement_->parent_for(decode<JoinRequest>(join.value)) : contact_;
  wire_.send_down(link, {{ItemKind::kAssign, "", encode(parent)}});
}

void Node::take_assignment(const Contact& parent) {
  if (parent.name != dialled_.name) return dial(parent);
  log_info("attached to the tree at {}, port {}", join(parent.addresses), parent.port);
  state_.link = TreeState::kAttached;
  state_.reason.clear();
  wire_.send_up({{ItemKind::kAttach}});
  if (std::exchange(state_.was_connected, true)) relay_.resend(children());
}

void Node::lose_parent(const std::string& why) {
  const Contact& root = plan_->invitation.root;
  log_info("no parent at {}, port {}: {}", join(dialled_.addresses), dialled_.port, why);
  if (dialled_.name != root.name || state_.link == TreeState::kAttached) return dial(root, dialled_.name);
  state_.link = TreeState::kCutOff;
  state_.reason = root.port == 0 ? "rank 0's daemon has no TCP port to listen on"
                                 : fmt::format("rank 0's daemon cannot be reached on port {} of {}: {}", root.port,
                                               join_some(root.addresses), why);
  wire_.hang_up();
}

void Node::watch_links() {
  const double silence = now_ - parent_heard_at_;
  // The root may not have read a guest's key yet, and ZeroMQ does not call again once it has been refused.
  if (was_turned_away_ && silence < plan_->connect_within && now_ - dialled_at_ > 0.1) {
    const double began = parent_heard_at_;
    dial(plan_->invitation.root);
    parent_heard_at_ = began;
  }
  // The kernel completes a connection however busy the other daemon is, so only that much must be quick.
  if (state_.link == TreeState::kJoining && !is_connected_ && silence > plan_->connect_within) {
    lose_parent("no connection within " + format_seconds(plan_->connect_within));
  } else if ((state_.link == TreeState::kJoining || state_.link == TreeState::kAttached) && silence > kLostAfter) {
    lose_parent("no answer within " + format_seconds(kLostAfter));
  }

  if (now_ - beat_at_ < kHeartbeatEvery) return;
  beat_at_ = now_;
  if (state_.link == TreeState::kAttached && !has_said_goodbye_) wire_.send_up({{ItemKind::kHeartbeat}});
  // Children of a daemon that is cut off find that out by its silence, and ask the root themselves.
  if (state_.link == TreeState::kCutOff) return;
  for (const LinkId child : children()) {
    const bool is_silent = now_ - children_[child] > kLostAfter;
    if (is_silent || !wire_.send_down(child, {{ItemKind::kHeartbeat}})) drop(child, is_silent);
  }
}

void Node::send_upward() {
  const bool has_parent = state_.link == TreeState::kAttached || bridge_;
  if (!has_parent || has_said_goodbye_ || now_ - sent_up_at_ < kSendUpEvery) return;
  Items items = relay_.take_upward();
  has_said_goodbye_ = !bridge_ && children_.empty() && relay_.value_of(kLeaveKey) != nullptr;
  if (has_said_goodbye_) items.push_back({ItemKind::kGoodbye});
  if (items.empty()) return;
  sent_up_at_ = now_;
  bridge_ ? static_cast<void>(wire_.send_down(*bridge_, items)) : wire_.send_up(items);
}

double Node::advance(double now) {
  now_ = now;
  watch_links();
  send_upward();
  for (int round = 0; round < 2; ++round) {  // a link that turns out to have gone changes the state
    state_.children = static_cast<int>(children_.size());
    if (std::exchange(published_, state_) != state_) relay_.replace(kTreeStateKey, encode(state_));
    for (const auto& [link, items] : relay_.take_downward()) {
      if (!wire_.send_down(link, items)) drop(link);
    }
  }

  const bool has_parent = state_.link == TreeState::kAttached || bridge_;
  const bool may_leave =
      state_.link == TreeState::kAttached && children_.empty() && relay_.value_of(kLeaveKey) != nullptr;
  if (has_parent && !has_said_goodbye_ && (relay_.has_upward() || may_leave)) return now_ + kSendUpEvery;
  return state_.link == TreeState::kJoining ? now_ + 0.1 : beat_at_ + kHeartbeatEvery;
}

}  // namespace mpitune
