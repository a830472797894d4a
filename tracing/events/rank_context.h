// What the parts that turn one rank's records into events share: its clock, the meaning of the numbers in its records,
// and the way to its readers.
#pragma once

#include <unordered_map>
#include <vector>

#include "tracing/events/events.h"
#include "tracing/matching/matching.h"

namespace mpitune::events {

using RankReaders = std::vector<std::unique_ptr<RankReader>>;

class RankContext {
 public:
  // A communicator as the rank sees it. False if the record's number is unknown.
  struct Membership {
    const Communicator* communicator = nullptr;
    const CommunicatorTable::View* view = nullptr;

    explicit operator bool() const { return communicator != nullptr; }
  };

  RankContext(const CallSites& sites, const MatchedJob& matched, const RankInfo& info, RankReaders readers);

  template <class Method, class Event>
  void emit(Method method, At at, const Event& event) {
    latest_[at.thread] = at.time;
    for (const auto& reader : readers_) ((*reader).*method)(at, event);
  }
  void finish(Time end) const {
    for (const auto& reader : readers_) reader->finish(end);
  }

  [[nodiscard]] int rank() const { return rank_.metadata->rank; }
  RankClock& clock() { return clock_; }
  [[nodiscard]] At at(uint32_t thread, const Record& record) const { return {thread, clock_.at(record.time)}; }
  // The thread's latest event.
  [[nodiscard]] At latest(uint32_t thread) const { return {thread, latest_[thread]}; }

  const Function& function(uint16_t number) {
    if (functions_[number].info == nullptr) [[unlikely]]
      functions_[number] = classify(number, rank_.journal->host().functions[number]);
    return functions_[number];
  }
  Membership communicator(uint32_t number) {
    if (number != last_number_) look_up_communicator(number);
    return last_communicator_;
  }
  [[nodiscard]] const CommunicatorTable::Group* group(uint32_t number) const { return views_.group(number); }
  const CallSites::Source* source(uint64_t return_address);

 private:
  void look_up_communicator(uint32_t number);

  const Job::Rank& rank_;
  const CallSites& sites_;
  const CommunicatorTable& table_;
  const CommunicatorTable::Views& views_;
  RankClock clock_;
  std::vector<Time> latest_;
  std::vector<Function> functions_;
  uint32_t last_number_ = 0;  // most calls use the same communicator as the one before
  Membership last_communicator_;
  std::unordered_map<uint64_t, const CallSites::Source*> sources_;
  RankReaders readers_;
};

}  // namespace mpitune::events
