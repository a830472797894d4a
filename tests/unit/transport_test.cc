#include "common/transport.h"

#include "common/json.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

TEST(TransportPath, IsStoredAsItsText) {
  const std::string stored =
      R"json({"inter_node":"cm/ofi/verbs;ofi_rxm on mlx5_0,mlx5_1","intra_node":"ch4/shm (inferred)"})json";
  const auto transport = decode<Transport>(stored);
  EXPECT_EQ(transport.inter_node, TransportPath::through({"cm", "ofi", "verbs;ofi_rxm"}, {"mlx5_0", "mlx5_1"}));
  EXPECT_TRUE(transport.intra_node.inferred && transport.intra_node.uses("shm"));
  EXPECT_EQ(encode(transport), stored);
  EXPECT_TRUE(TransportPath::parse("").empty());
}

TEST(TransportPath, AnyTextSurvivesParsing) {
  EXPECT_TRUE(holds([] {
    const Strings pieces = {"tcp", "/", "+", ";", ",", " ", " on ", " (inferred)", " (inferred from its trial)"};
    const std::string text = join(*rc::gen::container<Strings>(rc::gen::elementOf(pieces)), "");
    RC_ASSERT(TransportPath::parse(text).text() == text);
  }));
}

TEST(TransportPath, OnlyItsLayersSayWhetherItRunsOverIp) {
  for (const char* text : {"ob1/tcp on ib0", "ofi/tcp;ofi_rxm", "ucx/rc_mlx5+tcp on mlx5_0:1,eth0", "ofi/sockets"})
    EXPECT_TRUE(TransportPath::parse(text).runs_over_ip()) << text;
  for (const char* text : {"", "ucx/rc_mlx5 on tcp", "ofi/verbs;ofi_rxm on net"})
    EXPECT_FALSE(TransportPath::parse(text).runs_over_ip()) << text;
}

TEST(TransportPath, OneTakenFromATrialSaysSo) {
  Transport transport = transport_named("", "ob1/tcp on eth0");
  transport.fill_gaps_from_trial(transport_named("shm (inferred)", "ob1/tcp on eth1"));
  EXPECT_EQ(transport.intra_node.text(), "shm (inferred) (inferred from its trial)");
  EXPECT_EQ(transport.inter_node.text(), "ob1/tcp on eth0");
  Transport unknown;
  unknown.fill_gaps_from_trial({});
  EXPECT_EQ(unknown, Transport());
}

}  // namespace
}  // namespace mpitune
