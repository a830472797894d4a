// Which of a communicator's ranks share a host.
#pragma once

#include <string>
#include <vector>

namespace mpitune {

class RankPlacement {
 public:
  // `hosts` has, for each rank, any number that the ranks of one host share.
  explicit RankPlacement(const std::vector<int>& hosts);

  [[nodiscard]] int ranks() const { return static_cast<int>(by_host_.size()); }
  [[nodiscard]] int hosts() const { return static_cast<int>(starts_.size()) - 1; }
  // Hosts are numbered in the order of their first ranks.
  [[nodiscard]] int host_of(int rank) const { return host_of_[rank]; }
  [[nodiscard]] int local_rank_of(int rank) const { return local_rank_of_[rank]; }
  [[nodiscard]] int ranks_on(int host) const { return starts_[host + 1] - starts_[host]; }
  [[nodiscard]] int rank_at(int host, int local_rank) const { return by_host_[starts_[host] + local_rank]; }
  [[nodiscard]] int fewest_on_a_host() const { return fewest_; }
  [[nodiscard]] int most_on_a_host() const { return most_; }
  // Whether there are several hosts, and some have several ranks.
  [[nodiscard]] bool has_two_levels() const { return hosts() > 1 && most_ > 1; }
  // The same for communicators whose ranks are grouped alike, on whichever hosts.
  [[nodiscard]] const std::string& signature() const { return signature_; }

 private:
  std::vector<int> host_of_;
  std::vector<int> local_rank_of_;
  std::vector<int> by_host_;
  std::vector<int> starts_;  // of each host in by_host_, and then its end
  int fewest_ = 0;
  int most_ = 0;
  std::string signature_;
};

}  // namespace mpitune
