// The ports and descriptors that mpitune takes for itself.
#include <fcntl.h>

#include "common/error.h"
#include "common/ports.h"
#include "common/soft_limits.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

TEST(Ports, EachMpisRangeIsKnown) {
  EXPECT_EQ(rank_ports({{"OMPI_MCA_btl_tcp_port_min_v4", "20100"},
                        {"OMPI_MCA_btl_tcp_port_range_v4", "4"},
                        {"UCX_TCP_PORT_RANGE", "20102-20105"},
                        {"FI_TCP_PORT_LOW_RANGE", "30000"},
                        {"FI_TCP_PORT_HIGH_RANGE", "30001"}}),
            "20100-20105,30000-30001");
  EXPECT_EQ(rank_ports({{"OMPI_MCA_btl_tcp_port_min_v4", "60000"}}), "60000-65535");
  EXPECT_EQ(rank_ports({{"UCX_TCP_PORT_RANGE", "0"}, {"FI_TCP_PORT_LOW_RANGE", "x"}, {"MPIEXEC_PORT_RANGE", "1:9"}}),
            "");
  EXPECT_EQ(launcher_ports({{"MPIEXEC_PORT_RANGE", "20000:20099"}}), "20000-20099");
}

TEST(Ports, OnlyAFreeOneThatIsAllowedAndNotTheRanksIsTaken) {
  const std::string own = "127.0.0.1";
  Listener first = listen_on(own, {});
  const std::string port = std::to_string(first.port);
  EXPECT_THROW(listen_on(own, {port}), Error);
  first.socket.reset();
  EXPECT_THROW(listen_on(own, {port, port}), Error);
  EXPECT_EQ(listen_on(own, {port}).port, first.port);
  EXPECT_LT(listen_on(own, {"", "30000-65535"}).port, 30000);
}

class LowDescriptorLimit : public testing::Test {
 protected:
  static constexpr int kLimit = 40;
  LowDescriptorLimit() {
    getrlimit(RLIMIT_NOFILE, &before_);
    set_limit(kLimit);
  }
  ~LowDescriptorLimit() override { setrlimit(RLIMIT_NOFILE, &before_); }

  void set_limit(rlim_t soft) const {
    const rlimit low{soft, before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
  }
  static Fd open_one() { return Fd(open("/dev/null", O_RDONLY | O_CLOEXEC)); }
  static std::vector<Fd> open_all() {
    std::vector<Fd> all;
    while (Fd one = open_one()) all.push_back(std::move(one));
    return all;
  }

 private:
  rlimit before_{};
};

TEST_F(LowDescriptorLimit, OneThatIsMovedCostsTheProgramNone) {
  const size_t bare = open_all().size();
  const Fd ours = move_above_soft_limit(open_one());
  EXPECT_GE(ours.get(), kLimit);
  EXPECT_EQ(fcntl(ours.get(), F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(open_all().size(), bare);
}

TEST_F(LowDescriptorLimit, SpareOnesLastUntilTheLastUserIsDone) {
  const std::vector<Fd> programs = open_all();
  {
    const SpareDescriptors outer;
    {
      const SpareDescriptors inner;
      EXPECT_TRUE(open_one());
    }
    EXPECT_TRUE(open_one());
  }
  EXPECT_FALSE(open_one());
}

TEST_F(LowDescriptorLimit, ALimitThatTheProgramSetsMeanwhileStays) {
  {
    const std::vector<Fd> programs = open_all();
    const SpareDescriptors spare;
    set_limit(200);
  }
  EXPECT_EQ(sysconf(_SC_OPEN_MAX), 200);
}

}  // namespace
}  // namespace mpitune
