#include "platform/inspect/hwloc_topology.h"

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

using OwnedTopology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

OwnedTopology new_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw_errno("hwloc");
  return {topology, hwloc_topology_destroy};
}

void add_cpu_nodes(CpuTree& tree, hwloc_obj_t object, int parent) {
  const auto add = [&](CpuLevel level, hwloc_obj_t node) {
    std::vector<int> cpus;
    for (int cpu = -1; (cpu = hwloc_bitmap_next(node->cpuset, cpu)) >= 0;) cpus.push_back(cpu);
    tree.push_back({level, static_cast<int>(node->logical_index), parent, format_ranges(cpus)});
    parent = static_cast<int>(tree.size()) - 1;
  };
  if (object->type == HWLOC_OBJ_PACKAGE) add(CpuLevel::kSocket, object);
  // hwloc hangs memory beside the cores that are near it; a trace has it above them.
  if (hwloc_obj_t memory = object->memory_first_child; memory != nullptr) add(CpuLevel::kNuma, memory);
  if (object->type == HWLOC_OBJ_L3CACHE) add(CpuLevel::kCache, object);
  if (object->type == HWLOC_OBJ_CORE) add(CpuLevel::kCore, object);
  for (hwloc_obj_t child = object->first_child; child != nullptr; child = child->next_sibling)
    add_cpu_nodes(tree, child, parent);
}

}  // namespace

CpuTree load_cpu_tree(const std::string& synthetic) {
  const OwnedTopology topology = new_topology();
  if (!synthetic.empty() && hwloc_topology_set_synthetic(topology.get(), synthetic.c_str()) != 0) throw_errno("hwloc");
#if HWLOC_API_VERSION >= 0x00020100
  // It would run on each CPU in turn, and so disturb every rank.
  hwloc_topology_set_components(topology.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
  hwloc_topology_set_flags(topology.get(), HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
  hwloc_topology_set_io_types_filter(topology.get(), HWLOC_TYPE_FILTER_KEEP_NONE);
  if (hwloc_topology_load(topology.get()) != 0) throw_errno("hwloc");
  CpuTree tree;
  add_cpu_nodes(tree, hwloc_get_root_obj(topology.get()), -1);
  return tree;
}

int node_holding(const CpuTree& tree, const std::string& cpus) {
  using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;
  const Bitmap wanted(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  const Bitmap offered(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  // hwloc would allocate room for any number.
  const auto parse = [](const Bitmap& bitmap, const std::string& text) {
    size_t digits = 0;
    for (const char letter : text) {
      digits = letter == ',' || (letter == '-' && digits != 0) ? 0 : digits + 1;
      if (digits > 5 || (digits != 0 && (letter < '0' || letter > '9'))) return false;
    }
    return !text.empty() && hwloc_bitmap_list_sscanf(bitmap.get(), text.c_str()) == 0;
  };
  if (!parse(wanted, cpus)) return -1;
  int found = -1;
  for (int node = 0; node < std::ssize(tree); ++node) {
    if (tree[node].parent == found && parse(offered, tree[node].cpus) &&
        hwloc_bitmap_isincluded(wanted.get(), offered.get()) != 0) {
      found = node;
    }
  }
  return found;
}

Topology load_topology(const std::string& xml) {
  const OwnedTopology owner = new_topology();
  hwloc_topology_t topology = owner.get();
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
