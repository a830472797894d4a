// One daemon's place in the tree: it joins, keeps its links alive, finds another parent when it loses one, and leaves.
// All I/O is behind Wire and all time is given to it, so a whole tree can be simulated.
#pragma once

#include "daemon/overlay/placement.h"
#include "daemon/overlay/relay.h"

namespace mpitune {

class Wire {
 public:
  Wire() = default;
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  virtual ~Wire() = default;

  // From here on, only those with the key are let in. An empty key asks for a new one, which is then returned.
  virtual std::string use_key(const std::string& key) = 0;
  // It throws if there is no port.
  virtual Contact listen(const Ports& ports) = 0;
  // In the place of any earlier connection upwards.
  virtual void dial(const Contact& parent) = 0;
  virtual void hang_up() = 0;
  virtual void send_up(const Items& items) = 0;
  // To a child or a client. It returns false if that has gone.
  virtual bool send_down(LinkId link, const Items& items) = 0;
};

class Node {
 public:
  static constexpr double kHeartbeatEvery = 2;
  static constexpr double kLostAfter = 20;  // seconds of silence
  // What comes sooner after the last sending upwards waits, and is merged meanwhile.
  static constexpr double kSendUpEvery = 0.002;

  Node(Wire& wire, std::string name) : wire_(wire), contact_{std::move(name)} {}

  // The first three throw on an item that is out of place. The link should then be dropped.
  void from_client(LinkId link, Items items);
  void from_child(LinkId link, Items items);
  void from_parent(Items items);
  void drop(LinkId link, bool is_silent = false);
  // Of the connection upwards: TCP has connected, or has closed.
  void note_connected() { is_connected_ = true; }
  void note_disconnected();

  // Does what is due, and sends. To be called after any of the above, and again by the time that it returns.
  double advance(double now);
  [[nodiscard]] const TreeState& state() const { return state_; }

 private:
  [[nodiscard]] std::vector<LinkId> children() const;
  void follow_plan();
  void start_listening();
  void dial(const Contact& contact, const std::string& failed_parent = "");
  void take_assignment(const Contact& parent);
  void lose_parent(const std::string& why);
  void answer_join(LinkId link, const Item& join);
  void watch_links();
  void send_upward();

  Wire& wire_;
  Contact contact_;
  Relay relay_;
  std::optional<Plan> plan_;
  std::optional<Placement> placement_;
  TreeState state_;
  TreeState published_;
  std::map<LinkId, double> children_;  // when each was last heard
  std::optional<LinkId> bridge_;
  Contact dialled_;
  bool is_connected_ = false;
  bool has_said_goodbye_ = false;
  bool was_turned_away_ = false;
  double now_ = 0;
  double dialled_at_ = 0;
  double parent_heard_at_ = 0;
  double sent_up_at_ = -1;
  double beat_at_ = 0;
};

}  // namespace mpitune
