#include "tuner/rendezvous/bridge.h"

#include "common/debug_log.h"

namespace mpitune {
namespace {

std::string host_record_key(int rank) { return fmt::format("host/{}", rank); }
std::string series_up(int rank) { return fmt::format("up/{}/", rank); }
std::string series_down(int rank) { return fmt::format("down/{}/", rank); }

}  // namespace

void post_host_record(KeyValueStore& store, int rank, const RankSet& ranks) {
  store.raise(host_record_key(rank), pack_answers({{"", ranks}}));
}

std::optional<RankSet> peek_host_record(KeyValueStore& store, int rank) {
  const auto posted = store.peek(host_record_key(rank));
  return posted ? std::optional(ranks_in(unpack_answers(*posted))) : std::nullopt;
}

void ItemSeries::send(const Items& items) {
  for (const auto& frame : pack_frames(items)) {
    store_.post(out_ + std::to_string(sent_++), frame);
    polls_.restart();
  }
}

std::optional<Items> ItemSeries::receive() {
  const auto frame = polls_.is_due() ? store_.peek(in_ + std::to_string(received_)) : std::nullopt;
  if (!frame) return std::nullopt;
  ++received_;
  polls_.restart();
  return unpack_frame(*frame);
}

HostBridge::HostBridge(KeyValueStore& store, int rank, std::string overlay_name)
    : series_(store, series_up(rank), series_down(rank)), overlay_name_(std::move(overlay_name)) {}

void HostBridge::pump() {
  while (const auto items = series_.receive()) {
    if (daemon_) {
      daemon_->send(*items);
    } else {
      daemon_.emplace(connect_to_overlay(overlay_name_)).send({{ItemKind::kBridge}});
    }
  }
  if (!daemon_) return;
  daemon_->flush();
  series_.send(daemon_->receive());
}

bool RootBridge::look_for_host(int rank) {
  looked_at_ = std::max(looked_at_, rank);
  const auto record = peek_host_record(store_, rank);
  if (!record) return false;
  log_info("the host of rank {} is reached through the store", rank);
  found_.add(*record);
  found_.add(RankSet::of(rank));
  hosts_.push_back({ItemSeries(store_, series_down(rank), series_up(rank))});
  hosts_.back().series.send({{ItemKind::kAttach}});
  return true;
}

// A host's gateway is nearly always its lowest rank, so each host that is found lays bare the next.
bool RootBridge::look_for_hosts(const RankSet& absent, int more) {
  const size_t before = hosts_.size();
  RankSet rest = absent.without(found_);
  while (!rest.empty() && look_for_host(rest.lowest())) rest = rest.without(found_);
  for (; more > 0; --more) {
    rest = rest.without(found_).without(RankSet::between(0, looked_at_ + 1));
    if (rest.empty()) break;
    look_for_host(rest.lowest());
  }
  if (rest.empty()) looked_at_ = 0;
  return hosts_.size() > before;
}

void RootBridge::pump() {
  for (Host& host : hosts_) {
    while (auto items = host.series.receive()) {
      std::erase_if(*items, [&](const Item& item) {
        if (item.kind == ItemKind::kWatch) host.watched.insert(item.key);
        return item.kind == ItemKind::kWatch;
      });
      exchange_.send(*items);
    }
    Items values;
    std::erase_if(host.watched, [&](const std::string& key) {
      const std::string* const value = exchange_.peek(key);
      if (value != nullptr) values.push_back({ItemKind::kValue, key, *value});
      return value != nullptr;
    });
    host.series.send(values);
  }
}

}  // namespace mpitune
