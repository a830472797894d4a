// One daemon's part in the two services of common/exchange/exchange.h. It does no I/O.
//
// Each key is asked of the parent once, however many below watch it, and answers are merged while they wait to go up.
// Sending anything twice does no harm, so after a change of parent everything that may have been lost is sent again.
#pragma once

#include <set>

#include "common/exchange/exchange.h"

namespace mpitune {

// A child or a client.
using LinkId = uint64_t;

class Relay {
 public:
  // What has been waiting for a parent ends here.
  void become_root();
  void from_client(LinkId link, Item item);
  // Both throw on an item that has no business coming from there.
  void from_child(LinkId link, Item item);
  void from_parent(Item item);
  void drop(LinkId link);
  // For a new parent. Those among `children` are told to do the same.
  void resend(const std::vector<LinkId>& children);

  // The daemon's own, as if from a client.
  void post(const std::string& key, const std::string& value) { from_client(0, {ItemKind::kPost, key, value}); }
  void replace(const std::string& key, const std::string& value) { from_client(0, {ItemKind::kReplace, key, value}); }
  [[nodiscard]] const std::string* value_of(const std::string& key) const;

  [[nodiscard]] bool has_upward() const { return !upward_.empty() || !upward_answers_.empty(); }
  Items take_upward();
  std::map<LinkId, Items> take_downward() { return std::exchange(downward_, {}); }

 private:
  struct Key {
    std::optional<std::string> value;
    std::optional<Item> sent_up;  // the post that stands if no other has come first
    std::set<LinkId> watchers;
    bool is_asked_for = false;
  };
  struct Topic {
    Answers answers;  // at the root all, and elsewhere those of its own clients
    std::set<LinkId> collectors;
  };

  [[nodiscard]] bool ends_here(const std::string& key) const { return is_root_ || key.starts_with(kLocalPrefix); }
  void write(Item item);
  void watch(LinkId link, const std::string& name);
  void set_value(const std::string& name, std::string value);
  void keep_answer(const Item& item);
  void collect(LinkId link, const std::string& name);

  bool is_root_ = false;
  std::map<std::string, Key> keys_;
  std::map<std::string, Topic> topics_;
  Items upward_;
  std::map<std::string, Answers> upward_answers_;
  std::map<LinkId, Items> downward_;
};

}  // namespace mpitune
