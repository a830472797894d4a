// What the settings ask for, against what the host offers.
#include "tools/doctor/judge.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

class SettingsJudge {
 public:
  explicit SettingsJudge(const Examination& host)
      : host_(host), libraries_(network_libraries_of(host.mpi, host.settings)) {}

  Findings run() {
    if (host_.failed.contains("host")) return {};
    judge_own_transports();
    if (libraries_.libfabric) judge_libfabric();
    if (libraries_.ucx) judge_ucx();
    judge_idle_rdma();
    return findings_;
  }

 private:
  [[nodiscard]] std::string set(const std::string& name) const { return value_of(host_.settings, name); }
  [[nodiscard]] Strings chosen(const std::string& name, const char* qualifier = ";") const {
    return chosen_items(set(name), qualifier);
  }

  // A list works if any one of its items is there.
  template <class IsThere>
  void require_some(const std::string& name, const Strings& asked, const Strings& offered, IsThere is_there) {
    if (asked.empty() || any(asked, is_there)) return;
    findings_.push_back(
        {.id = "provider-absent",
         .severity = Severity::kError,
         .message = fmt::format("{}={} names nothing that is available on the host", name, set(name)),
         .evidence = {"the host has " + (offered.empty() ? "none" : join_some(offered, 12))},
         .remedy = fmt::format("unset {}, also in the MPI's settings files, or name one of those", name),
         .subject = name});
  }

  [[nodiscard]] Strings interface_names() const {
    Strings names;
    for (const auto& interface : host_.facts.interfaces) add_once(names, interface.name);
    return names;
  }

  void require_interface(const std::string& name) {
    require_some(name, chosen(name), interface_names(), [&](const std::string& item) {
      return any(host_.facts.interfaces, [&](const Interface& interface) { return interface.is_in(item); });
    });
  }

  void judge_own_transports() {
    require_interface(libraries_.interface_variable);
    Strings fabrics = {"ethernet"};
    for (const auto& port : host_.facts.active_rdma()) add_once(fabrics, std::string(name_of(port.fabric)));
    require_some(libraries_.driver_variable, chosen(libraries_.driver_variable), fabrics,
                 [&](const std::string& driver) { return !driver.starts_with("psm") || has(fabrics, "omni-path"); });
  }

  void judge_libfabric() {
    require_interface("FI_TCP_IFACE");
    const ProviderList& offer = host_.discovery.libfabric;
    if (!offer.answered) return;
    Strings names = {"FI_PROVIDER"};
    append(names, libraries_.provider_variables);
    for (const auto& name : names) {
      Strings asked = chosen(name);
      std::erase_if(asked, [](const std::string& provider) { return provider.starts_with("ofi_"); });  // only layers
      require_some(name, asked, offer.names, [&](const std::string& item) { return has(offer.names, lower(item)); });
    }
  }

  // UCX_TLS has aliases for families of transports.
  [[nodiscard]] bool ucx_offers(std::string item) const {
    const std::map<std::string, Strings> aliases = {{"ib", {"rc_", "dc_", "ud_"}},
                                                    {"sm", {"posix", "sysv"}},
                                                    {"shm", {"posix", "sysv"}},
                                                    {"mm", {"posix", "sysv"}}};
    if (item.starts_with('\\')) item.erase(0, 1);
    if (item.ends_with("_x")) item.replace(item.size() - 1, 1, "mlx5");
    return any(aliases.contains(item) ? aliases.at(item) : Strings{item},
               [&](const std::string& prefix) { return host_.discovery.ucx.may_have(prefix); });
  }

  void judge_ucx() {
    if (!host_.discovery.ucx.answered) return;
    Strings transports;
    Strings devices;
    for (const auto& name : host_.discovery.ucx.names) {
      add_once(transports, name.substr(0, name.find('/')));
      if (!name.ends_with("/memory")) add_once(devices, name.substr(name.find('/') + 1));
    }
    // The transports within a host are always there, and cannot stand in for a network that was asked for.
    Strings asked = chosen("UCX_TLS", ":");
    Strings networks = asked;
    std::erase_if(networks, [](const std::string& item) {
      return starts_with_any(
          item, {"self", "sm", "shm", "mm", "posix", "sysv", "cma", "knem", "xpmem", "cuda", "rocm", "gdr", "ze"});
    });
    require_some("UCX_TLS", networks.empty() ? asked : networks, transports,
                 [&](const std::string& item) { return ucx_offers(item); });
    require_some("UCX_NET_DEVICES", chosen("UCX_NET_DEVICES"), devices, [&](const std::string& item) {
      return any(devices, [&](const std::string& device) { return device == item || device.starts_with(item + ":"); });
    });
  }

  // Empty if some library that the MPI may use can drive the device.
  [[nodiscard]] Strings reasons_for_tcp() const {
    const auto reason = [&](const std::string& name) { return fmt::format("{}={}", name, set(name)); };
    if (libraries_.own_rdma) return {};
    Strings reasons;
    if (!libraries_.ucx_barred_by.empty()) reasons.push_back(reason(libraries_.ucx_barred_by) + " leaves out UCX");
    if (libraries_.ucx) {
      const bool offered = ucx_offers("ib") || host_.discovery.ucx.may_have("srd");
      const Strings asked = chosen("UCX_TLS", ":");
      const bool wanted =
          asked.empty() ? list_allows("UCX_TLS", set("UCX_TLS"), "ib") : any(asked, [](const std::string& item) {
            return starts_with_any(item, {"ib", "rc", "dc", "ud", "srd"});
          });
      if (offered && wanted) return {};
      reasons.push_back(offered ? reason("UCX_TLS") + " leaves out RDMA" : "UCX offers no RDMA transport");
    }
    if (libraries_.libfabric) {
      Strings offered = {"verbs", "mlx", "efa", "cxi", "opx", "psm2", "psm3"};
      std::erase_if(offered, [&](const std::string& name) { return !host_.discovery.libfabric.may_have(name); });
      const Strings asked = chosen("FI_PROVIDER");
      if (any(offered, [&](const std::string& name) { return asked.empty() || has(asked, name); })) return {};
      reasons.push_back(offered.empty() ? "libfabric offers no RDMA provider"
                                        : reason("FI_PROVIDER") + " leaves out RDMA");
    }
    return reasons;
  }

  void judge_idle_rdma() {
    const auto active = host_.facts.active_rdma();
    const Strings reasons = active.empty() || !host_.mpi ? Strings() : reasons_for_tcp();
    if (reasons.empty()) return;
    findings_.push_back(
        {.id = "tcp-beside-rdma",
         .message = fmt::format("jobs would use TCP beside an active {} port", name_of(active[0].fabric)),
         .evidence = reasons,
         .remedy =
             "remove such a setting, or install the device's user-space driver (rdma-core) and an MPI built for it"});
  }

  const Examination& host_;
  NetworkLibraries libraries_;
  Findings findings_;
};

}  // namespace

Findings judge_settings(const Examination& host) { return SettingsJudge(host).run(); }

}  // namespace mpitune
