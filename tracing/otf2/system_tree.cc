#include "tracing/otf2/system_tree.h"

#include "platform/inspect/hwloc_topology.h"

namespace mpitune {
namespace {

class SystemTreeWriter {
 public:
  SystemTreeWriter(OTF2_GlobalDefWriter* writer, const std::function<OTF2_StringRef(const std::string&)>& text)
      : writer_(writer), text_(text) {}

  void write(const Job& job) {
    const OTF2_SystemTreeNodeRef machine =
        add_node("Linux", "machine", OTF2_UNDEFINED_SYSTEM_TREE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    const auto add_host = [&](const std::string& name) {
      return add_node(name, "node", machine, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    };
    std::vector<const CpuTree*> trees(job.hosts.size());
    for (const auto& [number, rank] : job.ranks) {
      if (trees[rank.host] == nullptr || trees[rank.host]->empty()) trees[rank.host] = &rank.journal->host().cpu_tree;
    }
    std::vector<OTF2_SystemTreeNodeRef> hosts;
    for (size_t host = 0; host < trees.size(); ++host) {
      hosts.push_back(add_host(job.hosts[host]));
      add_cpus(*trees[host], hosts.back());
    }
    const OTF2_SystemTreeNodeRef nowhere = std::ssize(job.ranks) < job.size ? add_host("not recorded") : machine;
    for (int number = 0; number < job.size; ++number) {
      const auto found = job.ranks.find(number);
      if (found == job.ranks.end()) {
        add_process(number, nowhere, "");
        continue;
      }
      const auto& [journal, metadata, host] = found->second;
      add_process(number, hosts[host] + 1 + node_holding(*trees[host], metadata->cpus), metadata->cpus);
    }
  }

 private:
  OTF2_SystemTreeNodeRef add_node(const std::string& name, const std::string& kind, OTF2_SystemTreeNodeRef parent,
                                  OTF2_SystemTreeDomain domain) {
    check_otf2(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, nodes_, text_(name), text_(kind), parent));
    check_otf2(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer_, nodes_, domain));
    return nodes_++;
  }

  // They get the numbers that follow the host's.
  void add_cpus(const CpuTree& tree, OTF2_SystemTreeNodeRef host) {
    constexpr std::array<OTF2_SystemTreeDomain, 4> kDomains = {
        OTF2_SYSTEM_TREE_DOMAIN_SOCKET, OTF2_SYSTEM_TREE_DOMAIN_NUMA, OTF2_SYSTEM_TREE_DOMAIN_CACHE,
        OTF2_SYSTEM_TREE_DOMAIN_CORE};
    for (int index = 0; const CpuNode& cpu : tree) {
      const std::string kind(name_of(cpu.level));
      const OTF2_SystemTreeNodeRef parent = cpu.parent >= 0 && cpu.parent < index ? host + 1 + cpu.parent : host;
      const auto node =
          add_node(fmt::format("{} {}", kind, cpu.number), kind, parent, kDomains.at(static_cast<size_t>(cpu.level)));
      check_otf2(OTF2_GlobalDefWriter_WriteSystemTreeNodeProperty(writer_, node, text_("cpus"), OTF2_TYPE_STRING,
                                                                  {.stringRef = text_(cpu.cpus)}));
      ++index;
    }
  }

  void add_process(int rank, OTF2_SystemTreeNodeRef node, const std::string& cpus) {
    check_otf2(OTF2_GlobalDefWriter_WriteLocationGroup(writer_, rank, text_(fmt::format("MPI Rank {}", rank)),
                                                       OTF2_LOCATION_GROUP_TYPE_PROCESS, node,
                                                       OTF2_UNDEFINED_LOCATION_GROUP));
    if (cpus.empty()) return;
    check_otf2(OTF2_GlobalDefWriter_WriteLocationGroupProperty(writer_, rank, text_("binding"), OTF2_TYPE_STRING,
                                                               {.stringRef = text_(cpus)}));
  }

  OTF2_GlobalDefWriter* writer_;
  const std::function<OTF2_StringRef(const std::string&)>& text_;
  OTF2_SystemTreeNodeRef nodes_ = 0;
};

}  // namespace

void write_system_tree(OTF2_GlobalDefWriter* writer, const Job& job,
                       const std::function<OTF2_StringRef(const std::string&)>& text) {
  SystemTreeWriter(writer, text).write(job);
}

}  // namespace mpitune
