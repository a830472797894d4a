#include "tuner/trial/discovery.h"

#include "common/clock.h"
#include "common/debug_log.h"
#include "common/layout.h"
#include "common/subprocess.h"
#include "platform/inspect/fabric_libraries.h"
#include "platform/inspect/hwloc_topology.h"
#include "platform/modules.h"
#include "platform/topology.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// `library` is the path of the MPI's own copy of `subject`, or "" for the system's.
Subprocess start_query(const std::string& subject, const std::string& library, Variables environment) {
  Command command = helper_command("discovery", -1);  // Subprocess adds the channel
  remove_launcher_variables(environment);
  environment.erase("LD_PRELOAD");
  environment.erase("FI_PROVIDER");  // the question is what is available, not what was asked for
  // The helper is linked to the system's hwloc, whose plug-ins need not be those of the MPI's.
  if (subject == "hwloc" && !library.empty()) environment["LD_PRELOAD"] = library;
  pass_on_debug_log(environment);
  command.environment = std::move(environment);
  return {std::move(command), subject, library};
}

ProviderList await_providers(Subprocess& query, const char* library, double seconds) {
  const Subprocess::Outcome outcome = query.finish(seconds);
  if (!outcome.answer) {
    log_info("{} did not list its transports: {}", library, outcome.problem);
    return {.hung = outcome.hung};
  }
  return {.answered = true, .names = outcome.answer->get<Strings>()};
}

void keep_common(ProviderList& common, const ProviderList& own) {
  common.answered &= own.answered;
  common.hung |= own.hung;
  // Devices may be named differently on each host.
  std::erase_if(common.names, [&](const std::string& name) { return !own.may_have(name.substr(0, name.find('/'))); });
}

}  // namespace

Variables without_x11_probe(Variables environment) {
  environment["HWLOC_COMPONENTS"] = join(split(value_of(environment, "HWLOC_COMPONENTS") + ",-gl"));
  return environment;
}

Discovery discover_host(const MpiIdentity& mpi, const Variables& environment, double seconds) {
  Subprocess libfabric = start_query("libfabric", mpi.companion("libfabric.so.1"), environment);
  Subprocess ucx = start_query("ucx", mpi.companion("libuct.so.0"), environment);
  Subprocess hwloc = start_query("hwloc", "", without_x11_probe(environment));
  Discovery discovery{.libfabric = await_providers(libfabric, "libfabric", seconds),
                      .ucx = await_providers(ucx, "UCX", seconds)};
  if (const auto answer = hwloc.finish(seconds).answer) {
    const auto topology = answer->get<Topology>();
    discovery.rdma = topology.rdma;
    discovery.has_gpu = topology.has_gpu;
  }
  return discovery;
}

Discovery common_to(const std::vector<Discovery>& hosts) {
  Discovery common = hosts.at(0);
  for (const auto& host : hosts) {
    keep_common(common.libfabric, host.libfabric);
    keep_common(common.ucx, host.ucx);
    common.has_gpu |= host.has_gpu;
    std::erase_if(common.rdma, [&](const RdmaPort& port) {
      return !any(host.rdma, [&](const RdmaPort& own) { return own.active && own.fabric == port.fabric; });
    });
  }
  return common;
}

int hwloc_hang_port(const MpiIdentity& mpi, const Variables& environment) {
  const std::string library = find_module(mpi.companions, "libhwloc.so.15");
  if (library.empty() || contains(value_of(environment, "HWLOC_COMPONENTS"), "-gl")) return 0;
  const std::vector<int> ports = listening_x11_ports();
  if (ports.empty()) return 0;
  const double start = now_seconds();
  Subprocess with_probe = start_query("hwloc", library, environment);
  if (!start_query("hwloc", library, without_x11_probe(environment)).finish(10).answer) return 0;
  // With the probe, it counts as hung after three times as long as it took without, and a second more.
  return with_probe.finish(1 + 3 * (now_seconds() - start)).hung ? ports[0] : 0;
}

int run_discovery() {
  return answer_request(
      Channel(Fd(kParentChannel)),
      {{"libfabric", [](const Json& library) { return Json(list_libfabric_providers(library.get<std::string>())); }},
       {"ucx", [](const Json& library) { return Json(list_ucx_transports(library.get<std::string>())); }},
       {"hwloc", [](const Json& /*library*/) { return Json(load_topology()); }}});
}

}  // namespace mpitune
