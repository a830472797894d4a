#include "platform/inspect/link_speed.h"

#include <linux/ethtool.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>
#include <vector>

#include "common/fd.h"

namespace mpitune {
namespace {

// Unlike /sys, this answers for the caller's network namespace.
uint64_t driver_megabits(const std::string& interface) {
  const Fd asker(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ethtool_cmd answer{.cmd = ETHTOOL_GSET};
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&answer);
  if (ioctl(asker.get(), SIOCETHTOOL, &request) != 0) return 0;
  const uint32_t speed = ethtool_cmd_speed(&answer);
  return speed == static_cast<uint32_t>(SPEED_UNKNOWN) ? 0 : speed;
}

const rtattr* find_attribute(const void* first, size_t bytes, unsigned type) {
  auto left = static_cast<int>(bytes);
  for (const auto* attribute = static_cast<const rtattr*>(first); RTA_OK(attribute, left);
       attribute = RTA_NEXT(attribute, left)) {
    if (attribute->rta_type == type) return attribute;
  }
  return nullptr;
}

// 0 unless the message describes a token bucket on this interface.
uint64_t bucket_in(const nlmsghdr* message, int index) {
  const auto* const qdisc = static_cast<const tcmsg*>(NLMSG_DATA(message));
  if (message->nlmsg_type != RTM_NEWQDISC || qdisc->tcm_ifindex != index) return 0;
  const rtattr* const kind = find_attribute(TCA_RTA(qdisc), TCA_PAYLOAD(message), TCA_KIND);
  const rtattr* const options = find_attribute(TCA_RTA(qdisc), TCA_PAYLOAD(message), TCA_OPTIONS);
  if (kind == nullptr || options == nullptr || std::strcmp(static_cast<const char*>(RTA_DATA(kind)), "tbf") != 0)
    return 0;
  const rtattr* const parameters = find_attribute(RTA_DATA(options), RTA_PAYLOAD(options), TCA_TBF_PARMS);
  if (parameters == nullptr) return 0;
  const uint64_t bytes_a_second = static_cast<const tc_tbf_qopt*>(RTA_DATA(parameters))->rate.rate;
  return std::max<uint64_t>(bytes_a_second * 8 / 1000000, 1);
}

uint64_t bucket_megabits(const std::string& interface) {
  const Fd kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  const struct {
    nlmsghdr header;
    tcmsg filter;
  } request = {{sizeof request, RTM_GETQDISC, NLM_F_REQUEST | NLM_F_DUMP}, {}};
  if (send(kernel.get(), &request, sizeof request, 0) < 0) return 0;
  const auto index = static_cast<int>(if_nametoindex(interface.c_str()));
  std::vector<nlmsghdr> answer(4096);
  while (true) {  // the kernel has the next part ready whenever the last is read
    ssize_t left = recv(kernel.get(), answer.data(), answer.size() * sizeof(nlmsghdr), MSG_DONTWAIT);
    if (left <= 0) return 0;
    for (const nlmsghdr* message = answer.data(); NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
      if (const uint64_t megabits = bucket_in(message, index)) return megabits;
    }
  }
}

}  // namespace

uint64_t link_megabits(const std::string& interface) {
  const uint64_t driver = driver_megabits(interface);
  const uint64_t bucket = bucket_megabits(interface);
  return driver != 0 && bucket != 0 ? std::min(driver, bucket) : std::max(driver, bucket);
}

}  // namespace mpitune
