#include "daemon/recorder/surroundings.h"

#include <fmt/format.h>

#include "platform/inspect/link_speed.h"
#include "platform/interfaces.h"

namespace mpitune {

Variables settings_for_speed(const Variables& environment) {
  constexpr size_t kLongestValue = 200;
  Variables settings;
  for (const auto& [name, value] : environment) {
    const bool bears_on_speed = starts_with_any(name, {"OMPI_MCA_btl",
                                                       "OMPI_MCA_pml",
                                                       "OMPI_MCA_mtl",
                                                       "OMPI_MCA_osc",
                                                       "OMPI_MCA_coll",
                                                       "OMPI_MCA_io",
                                                       "OMPI_MCA_mpi_yield",
                                                       "UCX_",
                                                       "FI_",
                                                       "MPIR_CVAR_",
                                                       "MV2_",
                                                       "MVP_",
                                                       "I_MPI_ADJUST",
                                                       "I_MPI_FABRICS",
                                                       "I_MPI_OFI",
                                                       "I_MPI_PIN_DOMAIN",
                                                       "I_MPI_WAIT",
                                                       "OMP_",
                                                       "MPITUNE_MODE",
                                                       "MPITUNE_TUNE",
                                                       "MPITUNE_CHECK",
                                                       "MPITUNE_TRACE",
                                                       "MPITUNE_COLLECTIVES"});
    const bool is_the_launchers = any(Strings{"HOSTNAME", "KEY", "UUID", "VNI"},
                                      [&name = name](const std::string& part) { return contains(name, part); });
    if (bears_on_speed && !is_the_launchers) settings[name] = value.substr(0, kLongestValue);
  }
  return settings;
}

std::vector<Link> describe_links(const Variables& settings) {
  constexpr size_t kMostLinks = 16;
  std::vector<Link> links;
  for (const Interface& interface : list_interfaces()) {
    if (interface.is_loopback() || links.size() == kMostLinks) continue;
    Link& link = links.emplace_back(Link{interface.name, link_megabits(interface.name)});
    for (const auto& [name, value] : settings) {
      if (interface.is_in(value.substr(value.starts_with('^') ? 1 : 0)))
        link.named_by.push_back(fmt::format("{}={}", name, value));
    }
  }
  return links;
}

}  // namespace mpitune
