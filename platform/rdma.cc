#include "platform/rdma.h"

#include "common/fabric.h"
#include "common/files.h"

namespace mpitune {

Fabric fabric_of(unsigned pci_vendor, std::string_view device, bool ethernet_link) {
  constexpr unsigned kAmazon = 0x1d0f;
  constexpr unsigned kCornelis = 0x434e;
  constexpr unsigned kIntel = 0x8086;
  if (device.starts_with("cxi") || device.starts_with("hsn")) return Fabric::kSlingshot;
  // udev renames devices (rdmap0s6, opap59s0), so the vendor counts for more than the name.
  if (pci_vendor == kAmazon || device.starts_with("efa")) return Fabric::kEfa;
  if (pci_vendor == kCornelis || device.starts_with("hfi1") || (pci_vendor == kIntel && !ethernet_link)) {
    return Fabric::kOmniPath;
  }
  return ethernet_link ? Fabric::kRoce : Fabric::kInfiniBand;
}

std::vector<RdmaPort> list_rdma_ports(const std::string& sysfs) {
  std::vector<RdmaPort> ports;
  for (const auto& device : list_folder(sysfs + "/class/infiniband")) {
    // RDMA in software runs over the same sockets as TCP, and is no faster.
    if (device.starts_with("rxe") || device.starts_with("siw")) continue;
    const std::string folder = fmt::format("{}/class/infiniband/{}", sysfs, device);
    const auto vendor = static_cast<unsigned>(std::strtoul(read_fact(folder + "/device/vendor").c_str(), nullptr, 16));
    for (const auto& number : list_folder(folder + "/ports")) {
      const std::string port = fmt::format("{}/ports/{}", folder, number);
      ports.push_back({device, static_cast<int>(parse_integer(number).value_or(1)),
                       fabric_of(vendor, device, read_fact(port + "/link_layer") == "Ethernet"),
                       read_fact(port + "/state").starts_with("4:")});
    }
  }
  // Slingshot's driver is no verbs driver, and has a class of its own.
  for (const auto& device : list_folder(sysfs + "/class/cxi")) {
    const std::string folder = fmt::format("{}/class/cxi/{}/device", sysfs, device);
    const Strings links = list_folder(folder + "/net");
    const bool down = !links.empty() && read_fact(fmt::format("{}/net/{}/operstate", folder, links[0])) == "down";
    ports.push_back({device, 1, Fabric::kSlingshot, !down});
  }
  return ports;
}

}  // namespace mpitune
