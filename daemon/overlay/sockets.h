// A daemon's ZeroMQ sockets: one on which its children call, and those on which it calls its parent. CURVE encrypts
// both, and admits only a caller that holds the job's secret key, or whose own key has been named as a guest's.
#pragma once

#include <list>
#include <zmq.hpp>

#include "common/exchange/membership.h"
#include "daemon/overlay/relay.h"

namespace mpitune {

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};
KeyPair make_key_pair();
// It throws if that is no key.
std::string public_key_of(const std::string& secret_key);

// Equal for two processes that share their interfaces.
std::string own_network_stack();
// Without a name and a port.
Contact own_addresses();
// Those of a contact's addresses that can lead there from here. On another host, loopback and the address of a
// container bridge would lead back to this one, where the port may be any program's.
Strings addresses_to_try(const Contact& contact, const Contact& own);

class TreeSockets {
 public:
  // A guest has a key pair of its own, and knows only the job's public key.
  void use_keys(const std::string& job_public_key, const std::string& own_secret_key);
  void admit_guest(const std::string& public_key) { guests_.insert(public_key); }
  Contact listen(const Ports& ports);
  // Any address may be firewalled, so all are called at once, and the first on which an answer comes is kept.
  void dial(const Contact& parent);
  void hang_up() { calls_.clear(); }
  void send_up(const std::string& frame);
  bool send_down(LinkId child, const std::string& frame);

  struct Event {
    enum Kind { kFromChild, kFromParent, kConnected, kDisconnected };
    Kind kind;
    LinkId child = 0;
    std::string frame;
  };
  [[nodiscard]] std::vector<zmq::pollitem_t> inputs();
  // It does not wait. An event from the parent comes last, since it may lead to another `dial`.
  std::vector<Event> take_events();

  // The ids of children have this bit, so that they differ from those of clients.
  static constexpr LinkId kChildBit = LinkId{1} << 63U;

 private:
  struct Call {
    Call(zmq::socket_t own_socket, zmq::socket_t own_monitor)
        : socket(std::move(own_socket)), monitor(std::move(own_monitor)) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    // An event for a monitor whose reader has closed would block ZeroMQ's thread, and so every socket, for ever.
    ~Call() { zmq_socket_monitor(socket.handle(), nullptr, 0); }

    zmq::socket_t socket;
    zmq::socket_t monitor;
  };

  zmq::socket_t make_socket(zmq::socket_type type);
  void answer_authentication();

  zmq::context_t context_;
  std::string job_public_key_;
  KeyPair own_;
  std::set<std::string> guests_;
  zmq::socket_t authenticator_;
  zmq::socket_t listener_;
  std::list<Call> calls_;
  int calls_made_ = 0;
};

}  // namespace mpitune
