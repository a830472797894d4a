// What every rank does. rendezvous_root.cc has rank 0's part, and rendezvous_gateway.cc the gateways'.
#include "tuner/rendezvous/rendezvous.h"

#include "common/channel.h"
#include "common/debug_log.h"
#include "tuner/rendezvous/keys.h"

namespace mpitune {
namespace {

std::optional<Resolution> read_host_page(int page) {
  std::string text(size_t{256} << 10U, '\0');
  text.resize(static_cast<size_t>(std::max<ssize_t>(pread(page, text.data(), text.size(), 0), 0)));
  return text.ends_with('\n') ? std::optional(decode<Resolution>(text)) : std::nullopt;
}

}  // namespace

KeyValueStore& Rendezvous::store() {
  if (!store_fault_.empty()) throw Error(store_fault_);
  if (store_ == nullptr) store_ = &setup_.open_store();
  return *store_;
}

double Rendezvous::roll_limit() {
  // Where the store is likely to be this host's alone, the others get the time that it takes to start a rank.
  constexpr double kWithoutSharedStore = 4;
  if (!roll_limit_) roll_limit_ = std::min(setup_.roll_limit, setup_.own_roll_limit());
  const bool may_be_alone = store_ != nullptr && store_->may_be_unshared() && !setup_.local.job_has_one_host &&
                            (!exchange_ || tree_state_of(*exchange_).children == 0) && !has_planned_;
  return may_be_alone ? std::min(*roll_limit_, kWithoutSharedStore) : *roll_limit_;
}

void Rendezvous::guarded(const std::function<void()>& step) {
  try {
    step();
  } catch (const ChannelClosed&) {
    log_info("the daemon has gone during the start-up");
    root_bridge_.reset();
    host_bridge_.reset();
    exchange_.reset();
    interruption_ = fmt::format("the daemon of rank {} has gone", setup_.rank);
  } catch (const std::exception& error) {
    log_info("the start-up does without the store: {}", error.what());
    root_bridge_.reset();
    host_bridge_.reset();
    interruption_ = store_fault_ = error.what();
  }
}

void Rendezvous::step(int input) {
  const bool is_bridging = host_bridge_ || (root_bridge_ && root_bridge_->is_in_use());
  exchange_->wait(is_bridging                             ? 0.002
                  : has_claimed_gateway_ && !has_planned_ ? std::clamp(polls_.pause(), 0.001, 0.1)
                                                          : 0.1,
                  input);
  if (const std::string* const word = exchange_->peek(kResolutionKey)) {
    resolution_ = decode<Resolution>(*word);
  } else if (setup_.rank != 0) {
    serve_as_gateway();
  } else if (root_bridge_) {
    root_bridge_->pump();
  }
}

std::optional<HostPlace> Rendezvous::call_the_roll(const RankInfo& info) {
  const std::string own_place = place_key(info.host);
  guarded([&] {
    exchange_.emplace(connect_to_overlay(setup_.overlay_name));
    has_answered_ = true;
    exchange_->peek(own_place);
    exchange_->peek(kResolutionKey);
    exchange_->send(roll_answers(setup_.rank, info));
    if (setup_.rank == 0) lead_the_roll();
  });
  if (setup_.rank == 0 && !roster_) return std::nullopt;

  std::optional<HostPlace> place;
  while (exchange_ && !place && !resolution_ && waited_.seconds() < 2 * setup_.roll_limit) {
    guarded([&] {
      if (setup_.rank != 0) serve_as_gateway();
      step();
      if (const std::string* const text = exchange_->peek(own_place)) place = decode<HostPlace>(*text);
    });
  }
  return place;
}

bool Rendezvous::attend(int input) {
  guarded([&] {
    if (!exchange_) return;
    step(input);
    if (setup_.rank != 0) return;
    if (const std::string* const cause = exchange_->peek(kInterruptedKey)) interruption_ = *cause;
    if (exchange_->peek(kLostDaemonKey) != nullptr) interruption_ = "the daemon of some host has gone";
  });
  return exchange_ && !resolution_ && interruption_.empty();
}

void Rendezvous::interrupt(const std::string& cause) {
  guarded([&] {
    if (exchange_) exchange_->post(kInterruptedKey, cause);
  });
}

Resolution Rendezvous::resolve(const std::string& verdict) {
  if (setup_.rank == 0 && !resolution_) return commit(verdict);
  const double limit = 2 * setup_.roll_limit + setup_.tuning_limit + 15;
  while (exchange_ && !resolution_ && waited_.seconds() < limit) guarded([&] { step(); });
  if (!exchange_ && !resolution_) await_resolution_without_daemon();
  return resolution_.value_or(Resolution());
}

// Rank 0 would otherwise wait for this rank until its time is up.
void Rendezvous::give_up_alone(const std::string& cause) {
  if (!std::exchange(has_called_off_, true)) guarded([&] { store().raise(kCalledOffKey, cause); });
}

void Rendezvous::await_resolution_without_daemon() {
  if (resolution_ = read_host_page(setup_.host_page); resolution_) return;
  give_up_alone(fmt::format("rank {} has no daemon", setup_.rank));
  const double limit = 2 * setup_.roll_limit + setup_.tuning_limit + 15;
  bool may_be_counted = has_answered_;
  for (polls_.restart(); may_be_counted && !resolution_ && waited_.seconds() < limit; sleep_seconds(0.005)) {
    if (!polls_.is_due()) continue;
    resolution_ = read_host_page(setup_.host_page);
    guarded([&] {
      if (const auto word = resolution_ ? std::nullopt : store().peek(kResolutionKey))
        resolution_ = decode<Resolution>(*word);
      // If rank 0 has not shown itself by now, it has never heard from this rank.
      if (waited_.seconds() > setup_.roll_limit) may_be_counted = store().peek(kRootKey).has_value();
    });
    if (!store_fault_.empty() && waited_.seconds() > setup_.roll_limit) break;
  }
}

}  // namespace mpitune
