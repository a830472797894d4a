#include "tuner/trial/probe_ring.h"

#include "tests/unit/support.h"

namespace mpitune {
namespace {

TEST(ProbeRing, AHostFindsTheAddressesThatWereChosenFromAllHosts) {
  // A shared bridge address, nested subnets, one subnet twice, a routed network with one name, and one with none.
  const auto host = [](int number) {
    const auto address = [&](const char* start, int last) { return fmt::format("{}.{}", start, last + number); };
    return HostFacts{.name = fmt::format("node{}", number),
                     .interfaces = {{"lo", "127.0.0.1", 8},
                                    {"docker0", "172.17.0.1", 16},
                                    {"wide", address("10.0.0", 0), 16},
                                    {"narrow", address("10.0.1", 0), 24},
                                    {"a", address("10.2.0", 0), 24},
                                    {"b", address("10.2.0", 100), 24},
                                    {"routed", fmt::format("10.3.{}.1", number), 24},
                                    {fmt::format("en{}", number), fmt::format("10.4.{}.1", number), 24}}};
  };
  std::vector<HostFacts> hosts = {host(1), host(2), host(3)};
  std::reverse(hosts[1].interfaces.begin(), hosts[1].interfaces.end());
  const Networks networks = find_networks(hosts);
  ASSERT_EQ(networks.size(), 7);
  for (size_t own = 0; own < hosts.size(); ++own) {
    const size_t next = next_in_ring(own, hosts.size());
    const ProbeAddresses responder{{{networks[1].addresses[next], 4000}}, "token"};
    const auto targets = probe_targets(plan_probes(networks), hosts[own].interfaces, hosts[next].interfaces, responder);
    ASSERT_EQ(targets.size(), 6);
    for (size_t i = 0; i < targets.size(); ++i) {
      EXPECT_EQ(targets[i].from, networks[i + 1].addresses[own]);
      EXPECT_EQ(targets[i].to, networks[i + 1].addresses[next]);
      EXPECT_EQ(targets[i].port, i == 0 ? 4000 : 0);
    }
  }
}

TEST(ProbeRing, ResultsAreFoldedIntoTheNetworksThatWereProbed) {
  const Networks before = {{.fault = "ruled out"}, {}, {}};
  const std::vector<HostProbes> ring = {
      {"a", {{"", 10}, {"", 5}}}, {"b", {{"", 30}, {"no answer"}}}, {"c", {{"", 20}}}};
  Networks networks = before;
  EXPECT_THAT(fold_probe_results(networks, ring, FaultDetail::kFirstPair), IsEmpty());
  EXPECT_EQ(networks[0].fault, "ruled out");
  EXPECT_EQ(networks[1].fault, "");
  EXPECT_EQ(networks[1].round_trip_us, 30);
  EXPECT_EQ(networks[2].fault, "no answer");
  EXPECT_THAT(networks[2].faulty_hosts, ElementsAre("b", "c"));

  networks = before;
  fold_probe_results(networks, ring, FaultDetail::kAllHosts);
  EXPECT_EQ(networks[2].fault, "from b to c: no answer");
  EXPECT_THAT(networks[2].faulty_hosts, ElementsAre("b", "c", "a"));

  networks = before;
  const auto inconclusive =
      fold_probe_results(networks, ring, FaultDetail::kAllHosts, [](const FailedProbe& /*failed*/) { return true; });
  ASSERT_EQ(inconclusive.size(), 2);
  EXPECT_EQ(inconclusive[1].result.fault, "no result");
  EXPECT_EQ(inconclusive[1].to, 0);
  EXPECT_EQ(networks[2].fault, "");
  EXPECT_EQ(networks[2].round_trip_us, 0);
}

}  // namespace
}  // namespace mpitune
