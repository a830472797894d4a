#include "daemon/overlay/sockets.h"

#include <fcntl.h>

#include <cstring>
#include <zmq_addon.hpp>

#include "common/debug_log.h"
#include "common/error.h"
#include "common/files.h"
#include "common/hash.h"
#include "platform/interfaces.h"

namespace mpitune {
namespace {

constexpr size_t kKeyText = 40;
constexpr size_t kKeyBytes = 32;

std::vector<zmq::message_t> receive_parts(zmq::socket_t& socket) {
  std::vector<zmq::message_t> parts;
  if (socket) static_cast<void>(zmq::recv_multipart(socket, std::back_inserter(parts), zmq::recv_flags::dontwait));
  return parts;
}

}  // namespace

KeyPair make_key_pair() {
  std::array<char, kKeyText + 1> public_key{};
  std::array<char, kKeyText + 1> secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) throw Error("this ZeroMQ was built without CURVE");
  return {public_key.data(), secret_key.data()};
}

std::string public_key_of(const std::string& secret_key) {
  std::array<char, kKeyText + 1> public_key{};
  if (secret_key.size() != kKeyText || zmq_curve_public(public_key.data(), secret_key.c_str()) != 0)
    throw Error("the job's key is damaged");
  return public_key.data();
}

std::string own_network_stack() {
  return digest(read_fact("/proc/sys/kernel/random/boot_id") + link_target("/proc/self/ns/net"));
}

Contact own_addresses() {
  Contact own{.network_stack = own_network_stack()};
  for (const auto& interface : list_interfaces()) add_once(own.addresses, interface.address);
  return own;
}

Strings addresses_to_try(const Contact& contact, const Contact& own) {
  constexpr size_t kMostAddresses = 8;
  if (contact.network_stack == own.network_stack) return {"127.0.0.1"};
  Strings addresses = contact.addresses;
  std::erase_if(addresses,
                [&](const std::string& address) { return address.starts_with("127.") || has(own.addresses, address); });
  addresses.resize(std::min(addresses.size(), kMostAddresses));
  return addresses;
}

void TreeSockets::use_keys(const std::string& job_public_key, const std::string& own_secret_key) {
  job_public_key_ = job_public_key;
  own_ = {public_key_of(own_secret_key), own_secret_key};
}

zmq::socket_t TreeSockets::make_socket(zmq::socket_type type) {
  zmq::socket_t socket(context_, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<int64_t>(kLargestFrame));
  socket.set(zmq::sockopt::sndhwm, 0);  // at a limit, ZeroMQ would drop or block
  socket.set(zmq::sockopt::handshake_ivl, 20'000);
  return socket;
}

Contact TreeSockets::listen(const Ports& ports) {
  Listener bound = listen_on("0.0.0.0", ports);
  fcntl(bound.socket.get(), F_SETFL, O_NONBLOCK);
  authenticator_ = make_socket(zmq::socket_type::rep);
  authenticator_.bind("inproc://zeromq.zap.01");
  zmq::socket_t listener = make_socket(zmq::socket_type::router);
  listener.set(zmq::sockopt::router_mandatory, true);
  listener.set(zmq::sockopt::zap_domain, "mpitune");
  listener.set(zmq::sockopt::curve_server, true);
  listener.set(zmq::sockopt::curve_secretkey, own_.secret_key);
  listener.set(zmq::sockopt::use_fd, bound.socket.release());
  listener.bind(fmt::format("tcp://0.0.0.0:{}", bound.port));
  listener_ = std::move(listener);

  Contact contact = own_addresses();
  contact.port = bound.port;
  return contact;
}

// ZeroMQ asks about each caller whose handshake is sound, as its RFC 27 lays down.
void TreeSockets::answer_authentication() {
  constexpr size_t kRequestId = 1;
  constexpr size_t kAddress = 3;
  constexpr size_t kCredentials = 6;
  for (std::vector<zmq::message_t> request; !(request = receive_parts(authenticator_)).empty();) {
    std::array<char, kKeyText + 1> key{};
    if (request.size() > kCredentials && request[kCredentials].size() == kKeyBytes)
      zmq_z85_encode(key.data(), request[kCredentials].data<uint8_t>(), kKeyBytes);
    const bool is_admitted = job_public_key_ == key.data() || guests_.contains(key.data());
    if (!is_admitted) log_info("a caller from {} with another key is turned away", request.at(kAddress).to_string());
    const Strings reply = {"1.0", request.at(kRequestId).to_string(), is_admitted ? "200" : "400", "", "", ""};
    std::vector<zmq::const_buffer> parts;
    for (const std::string& part : reply) parts.push_back(zmq::buffer(part));
    zmq::send_multipart(authenticator_, parts);
  }
}

void TreeSockets::dial(const Contact& parent) {
  calls_.clear();
  const Strings addresses = addresses_to_try(parent, own_addresses());
  if (addresses.empty()) throw Error("it has no address that leads away from this host");
  for (const std::string& address : addresses) {
    Call& call = calls_.emplace_back(make_socket(zmq::socket_type::dealer), make_socket(zmq::socket_type::pair));
    call.socket.set(zmq::sockopt::curve_serverkey, job_public_key_);
    call.socket.set(zmq::sockopt::curve_publickey, own_.public_key);
    call.socket.set(zmq::sockopt::curve_secretkey, own_.secret_key);
    const std::string monitor = fmt::format("inproc://call-{}", ++calls_made_);
    if (zmq_socket_monitor(call.socket.handle(), monitor.c_str(), ZMQ_EVENT_CONNECTED | ZMQ_EVENT_DISCONNECTED) != 0)
      throw zmq::error_t();
    call.monitor.connect(monitor);
    call.socket.connect(fmt::format("tcp://{}:{}", address, parent.port));
  }
}

void TreeSockets::send_up(const std::string& frame) {
  for (Call& call : calls_) static_cast<void>(call.socket.send(zmq::buffer(frame), zmq::send_flags::dontwait));
}

// ZeroMQ names each caller with a zero byte and a number of 32 bits.
bool TreeSockets::send_down(LinkId child, const std::string& frame) {
  std::array<char, 5> name{};
  const auto number = static_cast<uint32_t>(child);
  std::memcpy(&name[1], &number, sizeof number);
  try {
    return listener_.send(zmq::buffer(name), zmq::send_flags::sndmore | zmq::send_flags::dontwait) &&
           listener_.send(zmq::buffer(frame), zmq::send_flags::dontwait);
  } catch (const zmq::error_t&) {
    return false;
  }
}

std::vector<zmq::pollitem_t> TreeSockets::inputs() {
  std::vector<zmq::pollitem_t> items;
  const auto add = [&](zmq::socket_t& socket) {
    if (socket) items.push_back({socket.handle(), 0, ZMQ_POLLIN, 0});
  };
  add(authenticator_);
  add(listener_);
  for (Call& call : calls_) {
    add(call.socket);
    add(call.monitor);
  }
  return items;
}

std::vector<TreeSockets::Event> TreeSockets::take_events() {
  answer_authentication();
  std::vector<Event> events;
  for (std::vector<zmq::message_t> parts; !(parts = receive_parts(listener_)).empty();) {
    if (parts.size() != 2 || parts[0].size() != 5) continue;
    uint32_t number = 0;
    std::memcpy(&number, parts[0].data<char>() + 1, sizeof number);
    events.push_back({Event::kFromChild, kChildBit | number, parts[1].to_string()});
  }
  for (auto call = calls_.begin(); call != calls_.end(); ++call) {
    if (const auto parts = receive_parts(call->socket); !parts.empty()) {
      events.push_back({Event::kFromParent, 0, parts.back().to_string()});
      calls_.erase(calls_.begin(), call);
      calls_.erase(std::next(call), calls_.end());
      break;
    }
    if (const auto parts = receive_parts(call->monitor); !parts.empty()) {
      uint16_t event = 0;
      std::memcpy(&event, parts[0].data(), sizeof event);
      events.push_back({event == ZMQ_EVENT_CONNECTED ? Event::kConnected : Event::kDisconnected});
      break;
    }
  }
  return events;
}

}  // namespace mpitune
