#include "common/exchange/exchange.h"

#include <poll.h>
#include <sys/socket.h>

#include "common/channel.h"
#include "common/clock.h"
#include "common/sockets.h"

namespace mpitune {

void Exchange::send(const Items& items) {
  stream_.send(items);
  constexpr double kLongestSend = 15;
  for (Stopwatch waited; stream_.has_unsent(); stream_.flush()) {
    if (waited.seconds() > kLongestSend) throw ChannelClosed();
    pollfd output{fd(), POLLOUT, 0};
    poll(&output, 1, 100);
  }
}

void Exchange::wait(double seconds, int also) {
  std::array<pollfd, 2> inputs = {{{fd(), POLLIN, 0}, {also, POLLIN, 0}}};
  if (seconds > 0) poll(inputs.data(), inputs.size(), std::max(1, static_cast<int>(seconds * 1000)));
  std::map<std::string, Answers> fresh;
  for (Item& item : stream_.receive()) {
    if (item.kind == ItemKind::kValue && values_.contains(item.key)) values_[item.key] = std::move(item.value);
    if (item.kind == ItemKind::kAnswer && topics_.contains(item.key))
      fresh[item.key][std::move(item.value)].add(item.ranks);
  }
  for (auto& [topic, answers] : fresh) {
    Collected& collected = topics_[topic];
    collected.ranks.add(ranks_in(answers));
    collected.answers.merge(answers);  // which leaves behind those that were known
    for (const auto& [answer, ranks] : answers) collected.answers[answer].add(ranks);
  }
}

bool Exchange::wait_until(const std::function<bool()>& is_done, const KeepWaiting& keep_waiting) {
  for (; !is_done(); wait(0.02)) {
    if (!keep_waiting()) return is_done();
  }
  return true;
}

const std::string* Exchange::peek(const std::string& key) {
  const auto [entry, is_new] = values_.try_emplace(key);
  if (is_new) send({{ItemKind::kWatch, key}});
  return entry->second ? &*entry->second : nullptr;
}

const std::string* Exchange::await(const std::string& key, const KeepWaiting& keep_waiting) {
  wait_until([&] { return peek(key) != nullptr; }, keep_waiting);
  return peek(key);
}

const Exchange::Collected& Exchange::collected(const std::string& topic) {
  const auto [entry, is_new] = topics_.try_emplace(topic);
  if (is_new) send({{ItemKind::kCollect, topic}});
  return entry->second;
}

void Exchange::forget(const std::string& prefix) {
  erase_keys_with_prefix(values_, prefix);
  erase_keys_with_prefix(topics_, prefix);
  send({{ItemKind::kForget, prefix}});
}

Fd connect_to_overlay(const std::string& name) {
  Fd link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!link) throw_errno("socket");
  if (name.empty() || !connect_to(link.get(), abstract_address(name))) throw ChannelClosed();
  if (!peer_of_this_user(link.get())) throw Error("another user holds the daemon's socket");
  return link;
}

KeepWaiting for_seconds(double seconds) {
  return [seconds, waited = Stopwatch()]() mutable { return waited.seconds() < seconds; };
}

}  // namespace mpitune
