#pragma once

#include <string>

#include "common/fields.h"

namespace mpitune {

// What carries a job's messages, such as "ob1/vader" and "ob1/tcp on eth1". Empty means not seen.
struct Transport {
  std::string intra_node;
  std::string inter_node;
  MPITUNE_FIELDS(intra_node, inter_node)

  bool operator==(const Transport&) const = default;

  void fill_gaps_from(const Transport& other, const std::string& remark = "") {
    if (intra_node.empty() && !other.intra_node.empty()) intra_node = other.intra_node + remark;
    if (inter_node.empty() && !other.inter_node.empty()) inter_node = other.inter_node + remark;
  }
};

}  // namespace mpitune
