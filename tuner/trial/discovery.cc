#include "tuner/trial/discovery.h"

#include "common/channel.h"
#include "common/clock.h"
#include "common/debug_log.h"
#include "common/layout.h"
#include "platform/inspect/fabric_libraries.h"
#include "platform/inspect/hwloc_topology.h"
#include "platform/modules.h"
#include "platform/topology.h"
#include "tuner/trial/supervisor.h"

namespace mpitune {
namespace {

class DiscoveryQuery {
 public:
  DiscoveryQuery(const std::string& subject, const std::string& library, Variables environment) {
    auto [ours, theirs] = socket_pair();
    Command command = helper_command("discovery", theirs.get());
    scrub_launcher_variables(environment);
    environment.erase("LD_PRELOAD");
    environment.erase("FI_PROVIDER");  // the question is what there is, not what was asked for
    // The helper is linked to the system's hwloc, whose plug-ins need not be those of the MPI's.
    if (subject == "hwloc" && !library.empty()) environment["LD_PRELOAD"] = library;
    pass_on_debug_log(environment);
    command.environment = std::move(environment);
    channel_ = Channel(std::move(ours));
    channel_.send(subject, library);
    process_.emplace(command);
  }

  // Nothing if it failed or hung.
  std::optional<Json> answer(double seconds) {
    try {
      auto message = channel_.receive(seconds);
      hung_ = !message;
      if (message && message->type == "answer") return std::move(message->body);
    } catch (const ChannelClosed&) {
      // It crashed.
    }
    return std::nullopt;
  }

  Offer offer(double seconds) {
    const auto names = answer(seconds);
    return {.answered = names.has_value(), .hung = hung_, .names = names ? names->get<Strings>() : Strings()};
  }

  [[nodiscard]] bool hung() const { return hung_; }

 private:
  Channel channel_;
  std::optional<Child> process_;
  bool hung_ = false;
};

void narrow(Offer& common, const Offer& own) {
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
  DiscoveryQuery libfabric("libfabric", mpi.companion("libfabric.so.1"), environment);
  DiscoveryQuery ucx("ucx", mpi.companion("libuct.so.0"), environment);
  DiscoveryQuery hwloc("hwloc", "", without_x11_probe(environment));
  const double end = now_seconds() + seconds;
  const auto left = [end] { return std::max(0.0, end - now_seconds()); };
  Discovery discovery{.libfabric = libfabric.offer(left()), .ucx = ucx.offer(left())};
  if (const auto answer = hwloc.answer(left())) {
    const auto topology = answer->get<Topology>();
    discovery.rdma = topology.rdma;
    discovery.has_gpu = topology.has_gpu;
  }
  return discovery;
}

Discovery common_to(const std::vector<Discovery>& hosts) {
  Discovery common = hosts.at(0);
  for (const auto& host : hosts) {
    narrow(common.libfabric, host.libfabric);
    narrow(common.ucx, host.ucx);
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
  DiscoveryQuery as_it_is("hwloc", library, environment);
  const double start = now_seconds();
  if (!DiscoveryQuery("hwloc", library, without_x11_probe(environment)).answer(10)) return 0;
  as_it_is.answer(1 + 2 * (now_seconds() - start));
  return as_it_is.hung() ? ports[0] : 0;
}

int run_discovery() {
  Channel asker{Fd(kParentChannel)};
  const auto question = asker.receive(20);
  if (!question) return 1;
  const auto library = question->body.get<std::string>();
  if (question->type == "libfabric") asker.send("answer", list_libfabric_providers(library));
  if (question->type == "ucx") asker.send("answer", list_ucx_transports(library));
  if (question->type == "hwloc") asker.send("answer", load_topology());
  return 0;
}

}  // namespace mpitune
