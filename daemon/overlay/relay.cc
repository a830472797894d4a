#include "daemon/overlay/relay.h"

#include "common/error.h"

namespace mpitune {

void Relay::become_root() {
  is_root_ = true;
  for (Item& item : std::exchange(upward_, {})) {
    if (item.kind != ItemKind::kWatch) write(std::move(item));
  }
  upward_answers_.clear();
}

void Relay::from_client(LinkId link, Item item) {
  if (item.kind == ItemKind::kCollect) return collect(link, item.key);
  if (item.kind == ItemKind::kForget) {
    erase_keys_with_prefix(keys_, item.key);
    return erase_keys_with_prefix(topics_, item.key);
  }
  if (item.kind == ItemKind::kPost || item.kind == ItemKind::kReplace) return write(std::move(item));
  if (item.kind == ItemKind::kWatch) return watch(link, item.key);
  if (item.kind == ItemKind::kAnswer && !is_root_) keep_answer(item);
  from_child(link, std::move(item));
}

void Relay::from_child(LinkId link, Item item) {
  if (item.key.starts_with(kLocalPrefix)) throw Error("a child has sent a local key");
  if (item.kind == ItemKind::kPost || item.kind == ItemKind::kReplace) return write(std::move(item));
  if (item.kind == ItemKind::kWatch) return watch(link, item.key);
  if (item.kind != ItemKind::kAnswer) throw Error("an item has come from the wrong side");
  is_root_ ? keep_answer(item) : upward_answers_[item.key][std::move(item.value)].add(item.ranks);
}

void Relay::from_parent(Item item) {
  if (item.kind != ItemKind::kValue || item.key.starts_with(kLocalPrefix))
    throw Error("an item has come from the wrong side");
  if (keys_.contains(item.key)) set_value(item.key, std::move(item.value));
}

void Relay::write(Item item) {
  Key& key = keys_[item.key];
  const bool is_post = item.kind == ItemKind::kPost;
  if (is_post && key.value) return;
  if (ends_here(item.key)) return set_value(item.key, std::move(item.value));
  if (is_post && key.sent_up) return;
  key.sent_up = item;
  upward_.push_back(std::move(item));
}

void Relay::watch(LinkId link, const std::string& name) {
  Key& key = keys_[name];
  key.watchers.insert(link);
  if (key.value) downward_[link].push_back({ItemKind::kValue, name, *key.value});
  if (!ends_here(name) && !std::exchange(key.is_asked_for, true)) upward_.push_back({ItemKind::kWatch, name});
}

void Relay::set_value(const std::string& name, std::string value) {
  Key& key = keys_[name];
  key.sent_up.reset();
  if (key.value == value) return;
  for (const LinkId watcher : key.watchers) downward_[watcher].push_back({ItemKind::kValue, name, value});
  key.value = std::move(value);
}

const std::string* Relay::value_of(const std::string& key) const {
  const auto found = keys_.find(key);
  return found != keys_.end() && found->second.value ? &*found->second.value : nullptr;
}

void Relay::keep_answer(const Item& item) {
  Topic& topic = topics_[item.key];
  topic.answers[item.value].add(item.ranks);
  for (const LinkId collector : topic.collectors) downward_[collector].push_back(item);
}

void Relay::collect(LinkId link, const std::string& name) {
  Topic& topic = topics_[name];
  topic.collectors.insert(link);
  for (const auto& [answer, ranks] : topic.answers) downward_[link].push_back({ItemKind::kAnswer, name, answer, ranks});
}

void Relay::drop(LinkId link) {
  for (auto& [name, key] : keys_) key.watchers.erase(link);
  for (auto& [name, topic] : topics_) topic.collectors.erase(link);
  downward_.erase(link);
}

void Relay::resend(const std::vector<LinkId>& children) {
  upward_.clear();
  for (const auto& [name, key] : keys_) {
    if (key.sent_up) upward_.push_back(*key.sent_up);
    if (key.is_asked_for) upward_.push_back({ItemKind::kWatch, name});
  }
  for (const auto& [name, topic] : topics_) {
    for (const auto& [answer, ranks] : topic.answers) upward_answers_[name][answer].add(ranks);
  }
  for (const LinkId child : children) downward_[child].push_back({ItemKind::kResend});
}

Items Relay::take_upward() {
  Items items = std::exchange(upward_, {});
  for (auto& [topic, answers] : std::exchange(upward_answers_, {})) {
    while (!answers.empty()) {
      auto entry = answers.extract(answers.begin());
      items.push_back({ItemKind::kAnswer, topic, std::move(entry.key()), std::move(entry.mapped())});
    }
  }
  return items;
}

}  // namespace mpitune
