#include "tuner/agent/introduction.h"

#include <unordered_map>

#include "common/encoding.h"

namespace mpitune {
namespace {

constexpr char kCommonPart = 'c';
constexpr char kOwnPart = 'o';

struct OwnPart {
  std::string host;
  Strings addresses;
  uint64_t shm_free_bytes = 0;
  MPITUNE_FIELDS(host, addresses, shm_free_bytes)
};

}  // namespace

Items introduction_answers(Introduction own) {
  const RankSet self = RankSet::of(std::exchange(own.settings.rank, 0));
  OwnPart part{std::exchange(own.settings.host, {})};
  for (Interface& interface : own.settings.interfaces) part.addresses.push_back(std::exchange(interface.address, {}));
  if (own.host) {
    own.host->name.clear();
    own.host->interfaces.clear();
    part.shm_free_bytes = std::exchange(own.host->shm_free_bytes, 0);
  }
  return {{ItemKind::kAnswer, kIntroductionTopic, kCommonPart + encode(own), self},
          {ItemKind::kAnswer, kIntroductionTopic, kOwnPart + encode(part), self}};
}

std::vector<Introduction> read_introductions(const Answers& answers, const std::vector<int>& ranks) {
  static_assert(kCommonPart < kOwnPart, "the common parts must be read first");
  std::unordered_map<int, size_t> places;
  for (size_t place = 0; place < ranks.size(); ++place) places[ranks[place]] = place;
  std::vector<Introduction> everybody(ranks.size());
  for (const auto& [answer, givers] : answers) {
    const std::string_view text = std::string_view(answer).substr(1);
    if (answer[0] == kCommonPart) {
      const auto common = decode<Introduction>(text);
      for (const int rank : givers.list()) everybody[places.at(rank)] = common;
      continue;
    }
    const auto part = decode<OwnPart>(text);
    for (const int rank : givers.list()) {
      Introduction& one = everybody[places.at(rank)];
      one.settings.rank = rank;
      one.settings.host = part.host;
      for (size_t i = 0; i < part.addresses.size(); ++i) one.settings.interfaces.at(i).address = part.addresses[i];
      if (!one.host) continue;
      one.host->name = part.host;
      one.host->interfaces = one.settings.interfaces;
      one.host->shm_free_bytes = part.shm_free_bytes;
    }
  }
  return everybody;
}

}  // namespace mpitune
