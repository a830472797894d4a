// How the processes of a job talk without MPI: each is a client of its host's daemon, and the daemons form a tree.
//
// There are two services. A value is posted under a key, and goes from the root to whoever watches that key. An answer
// is given on a topic, and goes to the root, merged on the way with those that are equal. Both arrive a moment later,
// so finding nothing does not show that nothing was sent. Any call throws ChannelClosed once the daemon has gone.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "common/exchange/item_stream.h"

namespace mpitune {

using KeepWaiting = std::function<bool()>;

class Exchange {
 public:
  explicit Exchange(Fd socket) : stream_(std::move(socket)) {}

  // The first value for a key to reach the root stands.
  void post(const std::string& key, const std::string& value) { send({{ItemKind::kPost, key, value}}); }
  void replace(const std::string& key, const std::string& value) { send({{ItemKind::kReplace, key, value}}); }
  // The latest value that has come, if any. The first call for a key asks for it.
  const std::string* peek(const std::string& key);
  // Null if `keep_waiting` says no first.
  const std::string* await(const std::string& key, const KeepWaiting& keep_waiting);

  void answer(const std::string& topic, const std::string& value, const RankSet& ranks) {
    send({{ItemKind::kAnswer, topic, value, ranks}});
  }
  struct Collected {
    Answers answers;
    RankSet ranks;  // all that have answered
  };
  // What has come so far: at the root from the whole job, and elsewhere from this daemon's clients.
  const Collected& collected(const std::string& topic);

  // Drops the keys and topics with this prefix, here and in this host's daemon.
  void forget(const std::string& prefix);

  void send(const Items& items);
  // Takes in what has come, and waits up to `seconds` for the first of it. `also` ends the wait if it has input.
  void wait(double seconds, int also = -1);
  // Returns whether `is_done` came true before `keep_waiting` said no. Both are asked at least 50 times a second.
  bool wait_until(const std::function<bool()>& is_done, const KeepWaiting& keep_waiting);
  [[nodiscard]] int fd() const { return stream_.fd(); }

 private:
  ItemStream stream_;
  std::map<std::string, std::optional<std::string>> values_;  // of the keys that are watched
  std::map<std::string, Collected> topics_;
};

// To a daemon's overlay, by the name of its socket. It throws unless that belongs to this user.
Fd connect_to_overlay(const std::string& name);

// It says yes for so many seconds from now.
KeepWaiting for_seconds(double seconds);

template <class Value>
void erase_keys_with_prefix(std::map<std::string, Value>& table, const std::string& prefix) {
  auto entry = table.lower_bound(prefix);
  while (entry != table.end() && entry->first.starts_with(prefix)) entry = table.erase(entry);
}

}  // namespace mpitune
