// An agent's first report. It travels as two answers, so that what hosts have in common reaches rank 0 once. Pure.
#pragma once

#include "common/exchange/items.h"
#include "tuner/model/situation.h"

namespace mpitune {

struct Introduction {
  RankSettings settings;
  // Only a host's first agent fills these in.
  std::optional<HostFacts> host;
  int hwloc_hang_port = 0;
  MPITUNE_FIELDS(settings, host, hwloc_hang_port)
};

constexpr const char* kIntroductionTopic = "start/introductions";
Items introduction_answers(Introduction own);
// In the order of `ranks`, all of which have answered.
std::vector<Introduction> read_introductions(const Answers& answers, const std::vector<int>& ranks);

}  // namespace mpitune
