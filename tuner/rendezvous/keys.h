// The keys by which the ranks of a Rendezvous meet.
#pragma once

namespace mpitune {

// In the store, beside kResolutionKey.
constexpr const char* kRootKey = "root";             // an Invitation
constexpr const char* kCalledOffKey = "called-off";  // some rank will not go on with the others, and says why

// On the overlay.
constexpr const char* kGatewayKey = "local/gateway";
constexpr const char* kInterruptedKey = "start/interrupted";

// A job that the launcher says is on one host gets this long to gather at one daemon before the store is tried, and so
// does a host's first rank to come and be its gateway.
constexpr double kLocalGathering = 2;

}  // namespace mpitune
