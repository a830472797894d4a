#include "tuner/collectives/placement.h"

#include <algorithm>
#include <map>

#include "common/hash.h"

namespace mpitune {

RankPlacement::RankPlacement(const std::vector<int>& hosts) : by_host_(hosts.size()), starts_{0} {
  std::map<int, int> numbers;
  std::vector<int> sizes;
  std::string text;
  for (const int host : hosts) {
    const auto [entry, is_new] = numbers.try_emplace(host, static_cast<int>(sizes.size()));
    if (is_new) sizes.push_back(0);
    host_of_.push_back(entry->second);
    local_rank_of_.push_back(sizes[entry->second]++);
    text += std::to_string(entry->second) + ",";
  }
  for (const int size : sizes) {
    starts_.push_back(starts_.back() + size);
    fewest_ = fewest_ == 0 ? size : std::min(fewest_, size);
    most_ = std::max(most_, size);
  }
  for (int rank = 0; rank < ranks(); ++rank) by_host_[starts_[host_of_[rank]] + local_rank_of_[rank]] = rank;
  signature_ = digest(text);
}

}  // namespace mpitune
