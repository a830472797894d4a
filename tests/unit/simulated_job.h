// A model of MPI's matching, which runs a random program one random step at a time and shows it to the watchdog.
#pragma once

#include <list>
#include <random>

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

class SimulatedJob {
 public:
  // All of a call's operations are posted at its entry, and it returns when all have ended, or with `any` one.
  struct PlannedCall {
    std::vector<Wait> operations;
    bool any = false;
  };
  struct Strand {
    int rank = 0;
    std::vector<PlannedCall> calls;
    size_t next = 0;
    bool inside = false;
  };
  static constexpr uint64_t kWorld = 77;

  SimulatedJob(int ranks, std::vector<Strand> strands)
      : ranks_(ranks), strands_(std::move(strands)), barriers_(ranks), traffic_(ranks, std::vector<PeerTotal>(ranks)) {}

  // Returns false if nothing can move.
  bool step(std::mt19937& random) {
    std::vector<std::function<void()>> moves;
    for (auto& strand : strands_) {
      if (!strand.inside && strand.next < strand.calls.size()) moves.emplace_back([&] { enter(strand); });
      if (strand.inside && can_return(strand)) moves.emplace_back([&] { leave(strand); });
    }
    for (auto& receive : posted_) add_deliveries(receive, moves);
    if (!moves.empty()) moves[random() % moves.size()]();
    return !moves.empty();
  }

  [[nodiscard]] size_t calls_done(int rank) const {
    size_t done = 0;
    for (const auto& strand : strands_) done += strand.rank == rank ? strand.next : 0;
    return done;
  }

  // As if the network had stopped long ago, with messages on it.
  [[nodiscard]] JobView view() const {
    JobView job{.ranks = ranks_, .limit = 10};
    for (int rank = 0; rank < ranks_; ++rank) {
      RankView& state = job.states.emplace_back(RankView{rank, {.is_whole = true}, traffic_[rank]});
      for (int peer = 0; peer < ranks_; ++peer) state.traffic[peer].peer = peer;
      state.snapshot.communicators = {{kWorld, fmt::format("0-{}", ranks_ - 1), barriers_[rank]}};
      for (const auto& strand : strands_)
        state.snapshot.threads += strand.rank == rank && strand.next < strand.calls.size() ? 1 : 0;
      state.snapshot.is_finalizing = state.snapshot.threads == 0;
    }
    for (const auto& strand : strands_) {
      if (!strand.inside) continue;
      const bool any_will_do = strand.calls[strand.next].any;
      ThreadView thread{.rank = strand.rank, .call = "MPI_Wait", .waited = 10, .any_will_do = any_will_do};
      for (const auto& operation : posted_) {
        if (operation.awaited_by != &strand) continue;
        thread.waits.push_back(operation.wait);
        // Once the receiver has returned, the sender is told long before any timeout.
        if (operation.wait.type == Wait::kSend && operation.partner != nullptr && operation.partner->reaped &&
            can_return(strand))
          thread.waited = 0;
      }
      job.threads.push_back(thread);
    }
    for (const auto& operation : posted_) {
      if (!operation.reaped) job.states[operation.rank].snapshot.pending.push_back(operation.wait);
    }
    return job;
  }

 private:
  struct Posted {
    int rank;
    Wait wait;
    const Strand* awaited_by;
    const Posted* partner = nullptr;
    bool reaped = false;
  };

  static bool fits(const Posted& receive, const Posted& send) {
    return receive.wait.type == Wait::kReceive && send.wait.type == Wait::kSend && receive.partner == nullptr &&
           send.partner == nullptr && send.wait.peer == receive.rank &&
           (receive.wait.peer == kAny || receive.wait.peer == send.rank) &&
           (receive.wait.tag == kAny || receive.wait.tag == send.wait.tag);
  }

  // Order is left open, so this allows more than an MPI does.
  void add_deliveries(Posted& receive, std::vector<std::function<void()>>& moves) {
    for (auto& send : posted_) {
      if (!fits(receive, send)) continue;
      moves.emplace_back([&] {
        receive.partner = &send;
        send.partner = &receive;
      });
    }
  }

  [[nodiscard]] bool has_ended(const Posted& operation) const {
    if (operation.wait.type == Wait::kCollective)
      return *std::min_element(barriers_.begin(), barriers_.end()) >= operation.wait.number;
    return operation.partner != nullptr ||
           (operation.wait.type == Wait::kSend && operation.wait.bytes == 8 && operation.wait.peer != operation.rank);
  }

  [[nodiscard]] bool can_return(const Strand& strand) const {
    const auto is_own = [&](const Posted& operation) { return operation.awaited_by == &strand; };
    if (strand.calls[strand.next].any)
      return any(posted_, [&](const Posted& operation) { return is_own(operation) && has_ended(operation); });
    return all(posted_, [&](const Posted& operation) { return !is_own(operation) || has_ended(operation); });
  }

  void enter(Strand& strand) {
    strand.inside = true;
    for (Wait wait : strand.calls[strand.next].operations) {
      wait.communicator = kWorld;
      if (wait.type == Wait::kCollective) wait.number = ++barriers_[strand.rank];
      posted_.push_back({strand.rank, wait, &strand});
      if (wait.type != Wait::kSend) continue;
      ++traffic_[strand.rank][wait.peer].sent;
      traffic_[strand.rank][wait.peer].sent_envelopes += kWorld << 32U | static_cast<uint32_t>(wait.tag);
    }
  }

  void leave(Strand& strand) {
    bool wants_more = true;
    for (auto& operation : posted_) {
      if (operation.awaited_by != &strand) continue;
      operation.awaited_by = nullptr;
      if (!wants_more || !has_ended(operation)) continue;
      operation.reaped = true;
      wants_more = !strand.calls[strand.next].any;
      if (operation.wait.type != Wait::kReceive) continue;
      PeerTotal& total = traffic_[strand.rank][operation.partner->rank];
      ++total.received;
      total.received_envelopes += kWorld << 32U | static_cast<uint32_t>(operation.partner->wait.tag);
    }
    strand.inside = false;
    ++strand.next;
  }

  int ranks_;
  std::vector<Strand> strands_;
  std::vector<uint64_t> barriers_;
  std::vector<std::vector<PeerTotal>> traffic_;
  std::list<Posted> posted_;
};

}  // namespace mpitune
