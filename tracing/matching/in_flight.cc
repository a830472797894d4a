#include "tracing/matching/in_flight.h"

#include <algorithm>

namespace mpitune {
namespace {

// Tries all ways to search a number of messages to the envelopes.
class CountSearch {
 public:
  explicit CountSearch(const std::vector<uint64_t>& envelopes)
      : envelopes_(envelopes), counts_(envelopes.size()), agreed_(envelopes.size()) {}

  std::vector<std::optional<int64_t>> agreed(int64_t messages, uint64_t sum) {
    if (!search(messages, sum)) std::fill(agreed_.begin(), agreed_.end(), std::nullopt);
    return agreed_;
  }

 private:
  static constexpr int kMostSteps = 4096;

  // What is left for this envelope and those after it.
  struct Remainder {
    size_t envelope;
    int64_t messages;
    uint64_t sum;
  };

  // Returns false if there are too many ways to try.
  bool search(int64_t messages, uint64_t sum) {
    std::vector<Remainder> path;
    Remainder next{0, messages, sum};
    for (int steps = 0; steps < kMostSteps; ++steps) {
      if (next.messages != 0) {
        path.push_back(next);
      } else if (next.sum == 0) {
        add_answer();
      }
      while (!path.empty() && !advance(path.back())) path.pop_back();
      if (path.empty()) return true;
      const Remainder& last = path.back();
      const int64_t count = counts_[last.envelope];
      next = {last.envelope + 1, last.messages - count, last.sum - envelopes_[last.envelope] * count};
    }
    return false;
  }

  // Moves on to the next choice of an envelope and its count, if there is one.
  bool advance(Remainder& choice) {
    for (; choice.envelope < envelopes_.size(); counts_[choice.envelope++] = 0) {
      int64_t& count = counts_[choice.envelope];
      if (count == choice.messages) continue;
      count = choice.envelope + 1 == envelopes_.size() ? choice.messages : count + 1;
      return true;
    }
    return false;
  }

  void add_answer() {
    for (size_t i = 0; i < counts_.size(); ++i)
      agreed_[i] = !has_answer_ || agreed_[i] == counts_[i] ? std::optional(counts_[i]) : std::nullopt;
    has_answer_ = true;
  }

  const std::vector<uint64_t>& envelopes_;
  std::vector<int64_t> counts_;
  std::vector<std::optional<int64_t>> agreed_;
  bool has_answer_ = false;
};

}  // namespace

std::vector<std::optional<int64_t>> messages_in_flight(const std::vector<uint64_t>& envelopes, int64_t surplus,
                                                       uint64_t sum) {
  const int64_t sign = surplus < 0 ? -1 : 1;
  std::vector<std::optional<int64_t>> counts;
  if (surplus == sign) {  // the sum is the envelope itself, which need not be a known one
    for (const uint64_t envelope : envelopes) counts.emplace_back(envelope * sign == sum ? sign : 0);
    return counts;
  }
  counts = CountSearch(envelopes).agreed(surplus * sign, sum * sign);
  for (auto& count : counts) {
    if (count) *count *= sign;
  }
  return counts;
}

}  // namespace mpitune
