// The root's choice of a parent for each daemon that joins. A parent has always joined before its children, so no cycle
// can form, also when daemons join again.
#pragma once

#include <map>

#include "common/exchange/membership.h"

namespace mpitune {

constexpr int kFanOut = 16;

struct JoinRequest {
  Contact contact;
  std::string failed_parent;  // the one that it has lost, or could not reach
  bool is_visitor = false;
  MPITUNE_FIELDS(contact, failed_parent, is_visitor)
};

class Placement {
 public:
  explicit Placement(const Contact& root) : members_{{root}} {}
  // Asking again, with no failed parent, gives the same one. A parent has at most kFanOut children, and twice as many
  // where others have failed. A daemon that has failed with three parents, or finds no room, gets the root.
  const Contact& parent_for(const JoinRequest& request);

 private:
  struct Member {
    Contact contact;
    size_t parent = 0;
    int children = 0;
    int failed_parents = 0;
    bool is_shunned = false;
  };

  [[nodiscard]] bool has_room(size_t member, int most) const;

  std::vector<Member> members_;  // in the order of their joining
  std::map<std::string, size_t> by_name_;
  size_t first_with_room_ = 0;
};

}  // namespace mpitune
