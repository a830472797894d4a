// How a client steers its daemon's place in the tree, and learns of it. All of it goes by keys that stay on the daemon.
#pragma once

#include "common/exchange/exchange.h"
#include "common/fields.h"
#include "common/ports.h"
#include "common/text.h"

namespace mpitune {

// Where a daemon listens.
struct Contact {
  std::string name;           // random
  std::string network_stack;  // equal for two processes whose loopback is the same
  Strings addresses;
  int port = 0;  // 0 if it does not listen
  MPITUNE_FIELDS(name, network_stack, addresses, port)
};

// All that it takes to join a job's tree. It is a secret.
struct Invitation {
  Contact root;
  std::string key;  // CURVE's secret key, which all daemons of the job share
  MPITUNE_FIELDS(root, key)
};

// Posted under this prefix and a public key, it lets the holder of that key visit.
constexpr std::string_view kGuestPrefix = "local/guest/";
// For such a guest, an Invitation's key is this mark, the job's public key and the guest's own secret key.
constexpr char kGuestMark = ' ';

// Posted once, so the first client to decide does so for all.
constexpr const char* kPlanKey = "local/plan";
struct Plan {
  enum Role { kRoot, kMember, kVisitor, kAlone };  // a visitor is a child of the root, and has none itself
  Role role = kAlone;
  Invitation invitation;  // for a member or a visitor
  Ports ports;
  double connect_within = 2;  // seconds
  MPITUNE_FIELDS(role, invitation, ports, connect_within)
};

// Posting it makes a root listen. The daemon then posts its Invitation, without a port if it could get none.
constexpr const char* kListenKey = "local/listen";
constexpr const char* kInvitationKey = "local/invitation";

// Posting it makes the daemon leave the tree, once its children have.
constexpr const char* kLeaveKey = "local/leave";

// The daemon keeps its TreeState there.
constexpr const char* kTreeStateKey = "local/state";
struct TreeState {
  enum Link { kUnplanned, kRoot, kJoining, kAttached, kBridged, kCutOff, kLeft };
  Link link = kUnplanned;
  bool was_connected = false;  // so the root may have heard from this host
  int children = 0;
  std::string reason;  // why it is cut off, or why a root does not listen
  MPITUNE_FIELDS(link, was_connected, children, reason)
  bool operator==(const TreeState&) const = default;

  [[nodiscard]] bool is_in_tree() const {
    return link == kRoot || link == kAttached || (link == kJoining && was_connected);
  }
};
TreeState tree_state_of(Exchange& exchange);

// Makes the daemon a root that listens. It throws if that gets no port.
Invitation open_tree(Exchange& exchange, const Ports& ports);

// A daemon posts this for the whole job when a child has gone without a goodbye.
constexpr const char* kLostDaemonKey = "lost-daemon";
// And this too if the child's connection was closed, which a host that goes down does not do.
constexpr const char* kClosedDaemonKey = "closed-daemon";
// A daemon keeps its own Contact there, once it listens.
constexpr const char* kContactKey = "local/contact";

}  // namespace mpitune
