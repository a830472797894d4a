#include "daemon/overlay/placement.h"

namespace mpitune {

bool Placement::has_room(size_t member, int most) const {
  const Member& one = members_[member];
  return one.children < most && one.contact.port != 0 && !one.is_shunned;
}

const Contact& Placement::parent_for(const JoinRequest& request) {
  if (request.is_visitor) return members_[0].contact;
  const auto [known, is_new] = by_name_.emplace(request.contact.name, members_.size());
  const size_t self = known->second;
  if (is_new) {
    while (first_with_room_ < self && !has_room(first_with_room_, kFanOut)) ++first_with_room_;
    members_.push_back({request.contact, first_with_room_ < self ? first_with_room_ : 0});
    ++members_[members_[self].parent].children;
  }

  Member& member = members_[self];
  if (member.parent != 0 && members_[member.parent].contact.name == request.failed_parent) {
    members_[member.parent].is_shunned = true;
    member.parent = 0;
    const size_t eligible = ++member.failed_parents < 3 ? self : 0;
    for (size_t other = 0; other < eligible; ++other) {
      if (!has_room(other, 2 * kFanOut)) continue;
      member.parent = other;
      break;
    }
    ++members_[member.parent].children;
  }
  return members_[member.parent].contact;
}

}  // namespace mpitune
