#include "tracing/job/communicators.h"

namespace mpitune {

CommunicatorTable::CommunicatorTable(const Job& job) : views_(static_cast<size_t>(job.size)) {
  for (const auto& journal : job.journals) {
    std::map<std::pair<int, uint64_t>, uint32_t> by_id;
    for (const auto& metadata : journal.communicators()) {
      const auto rank = job.ranks.find(metadata.rank);
      if (metadata.number == 0 || rank == job.ranks.end() || rank->second.journal != &journal) continue;
      const View view = views_[metadata.rank].by_number_[metadata.number] = add(metadata);
      if (view.index == kNone) continue;
      if (const auto parent = by_id.find({metadata.rank, metadata.parent});
          metadata.parent != 0 && parent != by_id.end()) {
        auto& known = entries_[view.index].parent;
        known = known.value_or(parent->second) == parent->second ? parent->second : kNone;
      }
      by_id[{metadata.rank, metadata.id}] = view.index;
    }
  }
}

const CommunicatorTable::Group* CommunicatorTable::group_of(const std::string& ranges) {
  const auto [place, is_new] = groups_.try_emplace(ranges);
  Group& group = place->second;
  if (is_new) {
    group.sorted = group.ranks = ranks_in(ranges, static_cast<int>(views_.size()));
    std::sort(group.sorted.begin(), group.sorted.end());
    if (std::adjacent_find(group.sorted.begin(), group.sorted.end()) != group.sorted.end()) group = {};
  }
  return group.ranks.empty() ? nullptr : &group;
}

CommunicatorTable::View CommunicatorTable::add(const CommunicatorMetadata& metadata) {
  const Group* own = group_of(metadata.members);
  const Group* remote = group_of(metadata.remote);
  if (own == nullptr || !own->has(metadata.rank) || (remote == nullptr && !metadata.remote.empty()))
    return {kNone, own};
  const bool is_first = remote == nullptr || own->sorted[0] < remote->sorted[0];
  const Entry entry{static_cast<uint32_t>(entries_.size()), metadata.id, is_first ? own : remote,
                    is_first ? remote : own};
  const auto [place, is_new] = indices_.try_emplace({entry.id, entry.group, entry.other_group}, kNone);
  if (is_new && (remote == nullptr || !any(own->ranks, [&](int rank) { return remote->has(rank); }))) {
    place->second = entry.index;
    entries_.push_back(entry);
  }
  if (place->second != kNone && !metadata.name.empty()) entries_[place->second].name = metadata.name;
  return {place->second, remote != nullptr ? remote : own};
}

}  // namespace mpitune
