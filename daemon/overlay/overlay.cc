#include "daemon/overlay/overlay.h"

#include <fcntl.h>

#include "common/clock.h"
#include "common/debug_log.h"
#include "common/error.h"
#include "common/hash.h"
#include "common/process.h"
#include "common/sockets.h"
#include "daemon/overlay/node.h"
#include "daemon/overlay/sockets.h"

namespace mpitune {
namespace {

// Joins a Node to its sockets.
class Broker : public Wire {
 public:
  explicit Broker(Fd listener) : listener_(std::move(listener)) { fcntl(listener_.get(), F_SETFL, O_NONBLOCK); }

  void run(int stop) {
    for (double next = 0; wait(stop, next - awake_.seconds());) {
      node_.advance(awake_.seconds());
      admit_clients();
      serve_clients();
      if (sockets_) serve_tree();
      next = node_.advance(awake_.seconds());
    }
  }

  std::string use_key(const std::string& key) override {
    constexpr size_t kKeyText = 40;
    sockets_.emplace();
    if (key.starts_with(kGuestMark)) {
      sockets_->use_keys(key.substr(1, kKeyText), key.substr(1 + kKeyText));
      return key;
    }
    std::string secret_key = key.empty() ? make_key_pair().secret_key : key;
    sockets_->use_keys(public_key_of(secret_key), secret_key);
    return secret_key;
  }
  Contact listen(const Ports& ports) override { return sockets_.value().listen(ports); }
  void dial(const Contact& parent) override { sockets_.value().dial(parent); }
  void hang_up() override {
    if (sockets_) sockets_->hang_up();
  }
  void send_up(const Items& items) override {
    for (const auto& frame : pack_frames(items)) sockets_->send_up(frame);
  }

  bool send_down(LinkId link, const Items& items) override {
    if ((link & TreeSockets::kChildBit) != 0)
      return all(pack_frames(items), [&](const std::string& frame) { return sockets_->send_down(link, frame); });
    try {
      if (clients_.contains(link)) clients_.at(link).send(items);
    } catch (const Error&) {
      // It is dropped when what it has sent has been read.
    }
    return true;
  }

 private:
  // Returns false when it is time to stop.
  bool wait(int stop, double seconds) {
    std::vector<zmq::pollitem_t> inputs = {{nullptr, stop, ZMQ_POLLIN, 0}, {nullptr, listener_.get(), ZMQ_POLLIN, 0}};
    for (const auto& [link, client] : clients_)
      inputs.push_back(
          {nullptr, client.fd(), static_cast<short>(ZMQ_POLLIN | (client.has_unsent() ? ZMQ_POLLOUT : 0)), 0});
    if (sockets_) append(inputs, sockets_->inputs());
    seconds = std::max(seconds, 0.0);
    const PlannedWait planned(seconds);
    zmq_poll(inputs.data(), static_cast<int>(inputs.size()), static_cast<long>(seconds * 1000) + 1);
    ready_.clear();
    for (auto input = inputs.begin() + 2; const auto& [link, client] : clients_) {
      if ((input++)->revents != 0) ready_.push_back(link);
    }
    return inputs[0].revents == 0;
  }

  void admit_clients() {
    while (Fd client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      if (peer_of_this_user(client.get())) clients_.emplace(++last_client_, std::move(client));
    }
  }

  void serve_clients() {
    for (const LinkId link : ready_) {
      try {
        ItemStream& client = clients_.at(link);
        Items items = client.receive();
        for (const Item& item : items) {
          if (sockets_ && item.key.starts_with(kGuestPrefix))
            sockets_->admit_guest(item.key.substr(kGuestPrefix.size()));
        }
        node_.from_client(link, std::move(items));
        if (client.has_unsent()) send_down(link, {});
      } catch (const std::exception& error) {
        log_debug("a client of the overlay goes: {}", error.what());
        clients_.erase(link);
        node_.drop(link);
      }
    }
  }

  void serve_tree() {
    using Event = TreeSockets::Event;
    for (const Event& event : sockets_->take_events()) {
      try {
        if (event.kind == Event::kFromChild) node_.from_child(event.child, unpack_frame(event.frame));
        if (event.kind == Event::kFromParent) node_.from_parent(unpack_frame(event.frame));
        if (event.kind == Event::kConnected) node_.note_connected();
        if (event.kind == Event::kDisconnected) node_.note_disconnected();
      } catch (const std::exception& error) {
        log_info("a message on the tree is refused: {}", error.what());
        if (event.kind == Event::kFromChild) node_.drop(event.child);
      }
    }
  }

  Fd listener_;
  std::map<LinkId, ItemStream> clients_;
  std::vector<LinkId> ready_;
  LinkId last_client_ = 0;
  std::optional<TreeSockets> sockets_;
  Stopwatch awake_;  // a job that is suspended loses no link
  Node node_{*this, random_token().substr(0, 12)};
};

}  // namespace

Overlay::Overlay(Fd listener, std::string socket_name) : socket_name_(std::move(socket_name)) {
  start(std::move(listener));
}

Overlay::Overlay() : socket_name_("mpitune-overlay-" + random_token()) {
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!bind_to(listener.get(), abstract_address(socket_name_)) || listen(listener.get(), SOMAXCONN) != 0)
    throw_errno("cannot make the overlay's socket");
  start(std::move(listener));
}

void Overlay::start(Fd listener) {
  auto [ours, theirs] = socket_pair();
  stop_ = std::move(ours);
  const auto owned = std::make_shared<std::pair<Fd, Fd>>(std::move(listener), std::move(theirs));
  thread_ = start_quiet_thread([owned] { Broker(std::move(owned->first)).run(owned->second.get()); });
}

Overlay::~Overlay() {
  stop_.reset();
  thread_.join();
}

}  // namespace mpitune
