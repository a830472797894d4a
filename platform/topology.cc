#include "platform/topology.h"

#include <hwloc.h>

#include <memory>

#include "common/error.h"
#include "common/text.h"

namespace mpitune {
namespace {

std::string info_of(hwloc_obj_t object, const std::string& name) {
  const char* value = hwloc_obj_get_info_by_name(object, name.c_str());
  return value != nullptr ? value : "";
}

void add_device(Topology& result, hwloc_obj_t device) {
  const bool on_pci = device->parent != nullptr && device->parent->type == HWLOC_OBJ_PCI_DEVICE;
  const unsigned vendor = on_pci ? device->parent->attr->pcidev.vendor_id : 0;
  const std::string name = device->name != nullptr ? device->name : "";
  if (device->attr->osdev.type == HWLOC_OBJ_OSDEV_COPROC) result.has_gpu = true;
  if (device->subtype != nullptr && std::string_view(device->subtype) == "Slingshot") {
    result.rdma.push_back({name, 1, Fabric::kSlingshot, true});
  }
  if (device->attr->osdev.type != HWLOC_OBJ_OSDEV_OPENFABRICS) return;
  for (int port = 1; !info_of(device, fmt::format("Port{}State", port)).empty(); ++port) {
    // hwloc does not give the link layer, but only InfiniBand assigns a LID.
    const bool ethernet_link = info_of(device, fmt::format("Port{}LID", port)) == "0x0";
    result.rdma.push_back(
        {name, port, fabric_of(vendor, name, ethernet_link), info_of(device, fmt::format("Port{}State", port)) == "4"});
  }
}

}  // namespace

Topology load_topology(const std::string& xml) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw_errno("hwloc");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology, hwloc_topology_destroy);
  if (!xml.empty() && hwloc_topology_set_xml(topology, xml.c_str()) != 0) throw_errno("hwloc cannot read " + xml);
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (hwloc_topology_load(topology) != 0) throw_errno("hwloc");

  Topology result;

  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_osdev(topology, device)) != nullptr;) {
    add_device(result, device);
  }
  return result;
}

}  // namespace mpitune
