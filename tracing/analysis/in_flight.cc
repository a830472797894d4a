#include "tracing/analysis/in_flight.h"

#include <algorithm>

namespace mpitune {
namespace {

// Tries all ways to deal a number of messages to the envelopes.
class Dealer {
 public:
  explicit Dealer(const std::vector<uint64_t>& envelopes)
      : envelopes_(envelopes), counts_(envelopes.size()), agreed_(envelopes.size()) {}

  std::vector<std::optional<int64_t>> agreed(int64_t messages, uint64_t sum) {
    deal(0, messages, sum);
    if (steps_ >= kMostSteps) std::fill(agreed_.begin(), agreed_.end(), std::nullopt);
    return agreed_;
  }

 private:
  static constexpr int kMostSteps = 4096;

  void deal(size_t first, int64_t messages, uint64_t sum) {
    if (messages == 0 && sum == 0) note_answer();
    for (size_t i = first; i < envelopes_.size() && messages != 0; counts_[i++] = 0) {
      for (counts_[i] = i + 1 == envelopes_.size() ? messages : 1; counts_[i] <= messages; ++counts_[i]) {
        if (++steps_ >= kMostSteps) return;
        deal(i + 1, messages - counts_[i], sum - envelopes_[i] * counts_[i]);
      }
    }
  }

  void note_answer() {
    for (size_t i = 0; i < counts_.size(); ++i)
      agreed_[i] = !has_answer_ || agreed_[i] == counts_[i] ? std::optional(counts_[i]) : std::nullopt;
    has_answer_ = true;
  }

  const std::vector<uint64_t>& envelopes_;
  std::vector<int64_t> counts_;
  std::vector<std::optional<int64_t>> agreed_;
  bool has_answer_ = false;
  int steps_ = 0;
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
  counts = Dealer(envelopes).agreed(surplus * sign, sum * sign);
  for (auto& count : counts) {
    if (count) *count *= sign;
  }
  return counts;
}

}  // namespace mpitune
