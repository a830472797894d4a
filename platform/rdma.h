// RDMA devices, as sysfs shows them.
#pragma once

#include <string>
#include <vector>

#include "common/fabric.h"
#include "common/fields.h"

namespace mpitune {

struct RdmaPort {
  std::string device;
  int port = 1;
  Fabric fabric = Fabric::kInfiniBand;
  bool active = false;
  MPITUNE_FIELDS(device, port, fabric, active)

  // As UCX_NET_DEVICES spells it.
  [[nodiscard]] std::string name() const { return device + ":" + std::to_string(port); }
};

std::vector<RdmaPort> list_rdma_ports(const std::string& sysfs = "/sys");
// From the PCI vendor and the device's name, which tell everything but InfiniBand from RoCE.
Fabric fabric_of(unsigned pci_vendor, std::string_view device, bool ethernet_link);

}  // namespace mpitune
