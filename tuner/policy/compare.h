// The ranking of trials: works, then latency (unless bandwidth collapses), then init time.
#pragma once

#include "tuner/model/situation.h"

namespace mpitune {

enum class Gain { kNone, kInit, kBandwidth, kLatency };
MPITUNE_ENUM_NAMES(Gain, "nothing", "init time", "bandwidth", "latency")

struct Advantage {
  Gain gain = Gain::kNone;
  double factor = 1;
};

// By what factor the challenger's worst run is ahead of the incumbent's best. A difference within the noise is no
// advantage. Where the challenger `only_drops_slow_networks` from the same engine, a loss of latency can only be noise.
Advantage advantage_of(const Trials& challenger, const Trials& incumbent, bool only_drops_slow_networks = false);
// Whether latency or bandwidth is several times better, whatever else is worse.
bool shows_large_gain(const Trial& challenger, const Trial& incumbent);
// What the trials show that the program has under `before` and not under `after`, in words; "" for nothing.
std::string measured_losses(const Trial& after, const Trial& before);
// Whether the program would lose something that it has under `before`.
bool takes_away(const Trial& after, const Trial& before, const Situation& situation);

// The word of MPITUNE_FORBID that the transport between hosts has, or "".
std::string forbidden_word(const Transport& transport, const Strings& forbid);

}  // namespace mpitune
