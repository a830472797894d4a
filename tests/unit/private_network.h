#pragma once

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "common/fd.h"
#include "tests/unit/support.h"

namespace mpitune {

// For tests that open TCP ports. They get a network of their own, with nothing but loopback.
class InPrivateNetwork : public testing::Test {
 protected:
  void SetUp() override {
    if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
      GTEST_SKIP() << "this user cannot make namespaces";
    ifreq loopback{};
    std::strcpy(loopback.ifr_name, "lo");
    loopback.ifr_flags = IFF_UP;
    ASSERT_EQ(ioctl(Fd(socket(AF_INET, SOCK_DGRAM, 0)).get(), SIOCSIFFLAGS, &loopback), 0);
  }
};

}  // namespace mpitune
