// Real Nodes on a simulated network, in simulated time. Frames are packed and parsed as on a real one. Each host has
// one client, a callback, and one processor, which is charged the CPU time that the real code takes if that is asked
// for.
#pragma once

#include <queue>

#include "common/clock.h"
#include "common/json.h"
#include "daemon/overlay/node.h"

namespace mpitune {

class SimulatedTree {
 public:
  struct Costs {
    double hop = 100e-6;
    double handshake = 0;  // of CPU time, on both ends of a connection
    bool charges_cpu_time = false;
  };

  struct Host : Wire {
    Host(SimulatedTree& own_tree, int own_number) : tree(own_tree), number(own_number) {}

    std::string use_key(const std::string& /*key*/) override { return "key"; }
    Contact listen(const Ports& /*ports*/) override { return {.addresses = {"10.0.0.1"}, .port = number + 1}; }
    void dial(const Contact& callee) override { tree.connect(*this, callee.port - 1); }
    void hang_up() override { link = 0; }
    void send_up(const Items& items) override { tree.carry_up(*this, items); }
    bool send_down(LinkId to, const Items& items) override { return tree.carry_down(*this, to, items); }

    SimulatedTree& tree;
    int number;
    Node node{*this, std::to_string(number)};
    std::function<void(const Item&)> client = [](const Item& /*item*/) {};
    bool is_dead = false;
    int parent = -1;
    LinkId link = 0;  // upwards
    double link_is_up_at = 0;
    double busy_until = 0;
    double wakes_at = 0;
    double cpu_seconds = 0;
    uint64_t frames = 0;  // that it has sent or got, over the network
    uint64_t bytes = 0;
  };

  SimulatedTree(int count, Costs costs) : costs_(costs) {
    for (int number = 0; number < count; ++number) hosts.emplace_back(*this, number);
  }

  // The host's client sends them.
  void send(int host, Items items, double delay = 0) {
    at(now_ + delay, host, [this, host, items = std::move(items)] { hosts[host].node.from_client(kClient, items); });
  }
  void start_root() {
    send(0, {{ItemKind::kPost, kPlanKey, encode(Plan{Plan::kRoot})}, {ItemKind::kPost, kListenKey}});
  }
  void join(int host, double delay = 0) {
    send(host, {{ItemKind::kPost, kPlanKey, encode(Plan{Plan::kMember, {{"0", "", {"10.0.0.1"}, 1}}})}}, delay);
  }
  // Without a word, as when its power fails.
  void kill(int host) { hosts[host].is_dead = true; }
  void at(double time, int host, std::function<void()> action) {
    events_.push({time, ++made_, host, std::move(action)});
  }

  // Returns whether `is_done` came true within so many more seconds.
  bool run_until(double seconds, const std::function<bool()>& is_done) {
    for (const double end = now_ + seconds; !is_done(); run_next()) {
      if (events_.empty() || events_.top().time > end) return false;
    }
    return true;
  }
  [[nodiscard]] double now() const { return now_; }

  std::deque<Host> hosts;

 private:
  static constexpr LinkId kClient = 1;

  struct Event {
    double time;
    uint64_t order;
    int host;
    mutable std::function<void()> action;
    bool operator<(const Event& other) const { return std::tie(time, order) > std::tie(other.time, other.order); }
  };

  [[nodiscard]] double cpu_clock() const {
    return costs_.charges_cpu_time ? 1e-9 * static_cast<double>(clock_ns(CLOCK_THREAD_CPUTIME_ID)) : 0;
  }
  // On the host whose event is running.
  [[nodiscard]] double time_on(const Host& host) const { return host.busy_until + cpu_clock() - event_began_; }

  // An event that comes while its host is busy starts when the host is free, so their order is kept.
  void run_next() {
    const std::function<void()> action = std::move(events_.top().action);
    Host& host = hosts[events_.top().host];
    now_ = std::max(now_, events_.top().time);
    events_.pop();
    if (host.is_dead) return;
    host.busy_until = std::max(host.busy_until, now_);
    event_began_ = cpu_clock();
    host.node.advance(now_);
    action();
    const double next = host.node.advance(now_);
    const double spent = cpu_clock() - event_began_;
    host.cpu_seconds += spent;
    host.busy_until += spent;
    if (host.wakes_at > now_ && host.wakes_at <= next + 1e-6) return;
    host.wakes_at = next + 1e-6;
    at(host.wakes_at, host.number, [] {});
  }

  void connect(Host& host, int parent) {
    constexpr int kHopsOfHandshakes = 8;  // TCP's, ZeroMQ's and CURVE's
    host.parent = parent;
    const LinkId link = host.link = ++last_link_;
    links_[link] = host.number;
    host.link_is_up_at = time_on(host) + kHopsOfHandshakes * costs_.hop + costs_.handshake;
    if (hosts[parent].is_dead) return;
    at(time_on(host) + costs_.hop, parent, [this, parent] {
      hosts[parent].busy_until += costs_.handshake;
      hosts[parent].cpu_seconds += costs_.handshake;
    });
    at(time_on(host) + 2 * costs_.hop, host.number, [&host] { host.node.note_connected(); });
  }

  static void count(Host& one, Host& other, const std::string& frame) {
    for (Host* host : {&one, &other}) {
      ++host->frames;
      host->bytes += frame.size();
    }
  }

  void carry_up(Host& host, const Items& items) {
    Host& parent = hosts[host.parent];
    for (std::string& frame : pack_frames(items)) {
      count(host, parent, frame);
      at(std::max(time_on(host), host.link_is_up_at) + costs_.hop, parent.number,
         [&parent, link = host.link, bytes = std::move(frame)] { parent.node.from_child(link, unpack_frame(bytes)); });
    }
  }

  bool carry_down(Host& host, LinkId link, const Items& items) {
    if (link == kClient) {
      at(time_on(host), host.number, [&host, items] { std::for_each(items.begin(), items.end(), host.client); });
      return true;
    }
    Host& child = hosts[links_.at(link)];
    for (std::string& frame : pack_frames(items)) {
      count(host, child, frame);
      at(time_on(host) + costs_.hop, child.number, [&child, link, bytes = std::move(frame)] {
        if (child.link == link) child.node.from_parent(unpack_frame(bytes));
      });
    }
    return child.link == link;
  }

  Costs costs_;
  std::priority_queue<Event> events_;
  uint64_t made_ = 0;
  std::map<LinkId, int> links_;  // to the child
  LinkId last_link_ = kClient;
  double now_ = 0;
  double event_began_ = 0;
};

}  // namespace mpitune
