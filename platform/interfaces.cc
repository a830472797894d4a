#include "platform/interfaces.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <bit>
#include <memory>

#include "common/sockets.h"
#include "common/text.h"

namespace mpitune {
namespace {

std::string masked(const std::string& address, int64_t prefix) {
  in_addr binary{};
  if (inet_pton(AF_INET, address.c_str(), &binary) != 1 || prefix < 0 || prefix > 32) return "";
  binary.s_addr &= htonl(static_cast<uint32_t>(~uint64_t{0} << static_cast<unsigned>(32 - prefix)));
  return address_text(binary);
}

in_addr address_of(const sockaddr* address) { return reinterpret_cast<const sockaddr_in*>(address)->sin_addr; }

}  // namespace

std::string Interface::subnet() const { return fmt::format("{}/{}", masked(address, prefix), prefix); }

bool Interface::is_in(std::string_view selector) const {
  return any(split(selector), [this](const std::string& term) {
    const size_t slash = term.find('/');
    if (slash == std::string::npos) return term == name;
    const int64_t bits = parse_integer(term.substr(slash + 1)).value_or(-1);
    return !masked(address, bits).empty() && masked(address, bits) == masked(term.substr(0, slash), bits);
  });
}

std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET || (entry->ifa_flags & IFF_UP) == 0)
      continue;
    interfaces.push_back({entry->ifa_name, address_text(address_of(entry->ifa_addr)),
                          std::popcount(address_of(entry->ifa_netmask).s_addr)});
  }
  return interfaces;
}

}  // namespace mpitune
