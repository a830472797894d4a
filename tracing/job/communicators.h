// A job's communicators, merged from each rank's own definitions. All members of a communicator get the same entry,
// whose ranks are distinct and within the job. A definition that breaks this is left out.
#pragma once

#include <unordered_map>

#include "tracing/job/job.h"

namespace mpitune {

class CommunicatorTable {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Group {
    std::vector<int> ranks;  // in the world
    std::vector<int> sorted;
    [[nodiscard]] bool has(int rank) const { return std::binary_search(sorted.begin(), sorted.end(), rank); }
  };
  struct Entry {
    uint32_t index;  // in entries()
    uint64_t id;     // as in the journals
    const Group* group;
    const Group* other_group;  // of an intercommunicator
    std::string name;
    std::optional<uint32_t> parent;  // kNone where the members disagree
    [[nodiscard]] size_t size() const {
      return group->ranks.size() + (other_group != nullptr ? other_group->ranks.size() : 0);
    }
  };
  // A communicator as one rank sees it.
  struct View {
    uint32_t index = kNone;  // kNone for a mere group, which need not hold the rank
    const Group* peers = nullptr;
    [[nodiscard]] bool has_peer(int32_t peer) const { return peer >= 0 && peer < std::ssize(peers->ranks); }
  };
  class Views {
   public:
    // `number` is the one in the rank's records. Null if its definition is lost or invalid.
    [[nodiscard]] const View* communicator(uint32_t number) const {
      const auto found = by_number_.find(number);
      return found != by_number_.end() && found->second.index != kNone ? &found->second : nullptr;
    }
    [[nodiscard]] const Group* group(uint32_t number) const {
      return by_number_.contains(number) ? by_number_.at(number).peers : nullptr;
    }

   private:
    friend CommunicatorTable;
    std::unordered_map<uint32_t, View> by_number_;
  };

  explicit CommunicatorTable(const Job& job);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Views& of_rank(int rank) const { return views_.at(rank); }

 private:
  const Group* group_of(const std::string& ranges);
  View add(const CommunicatorMetadata& metadata);

  std::unordered_map<std::string, Group> groups_;
  std::map<std::tuple<uint64_t, const Group*, const Group*>, uint32_t> indices_;
  std::vector<Entry> entries_;
  std::vector<Views> views_;
};

}  // namespace mpitune
