// How fast a network interface can send.
#pragma once

#include <cstdint>
#include <string>

namespace mpitune {

// In Mbit/s: the speed that its driver reports, or the rate of a token bucket (tc-tbf) on it if that is lower. 0 if it
// is unknown.
uint64_t link_megabits(const std::string& interface);

}  // namespace mpitune
