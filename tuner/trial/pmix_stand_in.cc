// Starts a private PMIx server on each host for a trial, and carries its fences between hosts.
#include "common/channel.h"
#include "common/debug_log.h"
#include "common/hash.h"
#include "common/json.h"
#include "common/layout.h"
#include "tuner/rendezvous/pmix_support.h"
#include "tuner/trial/stand_in.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

class PmixStandIn : public StandIn {
 public:
  explicit PmixStandIn(const TrialContext& context) : context_(context) {}

  void prepare(Command& command) override {
    const std::string key = fmt::format("environment/{}", context_.order.host());
    Variables& environment = command.environment;
    environment["PMIX_MCA_gds"] = "hash";  // leaves no shared memory, and works across containers
    std::vector<Variables> of_ranks;
    if (context_.order.leads_host()) {
      of_ranks = start_server(environment);
      if (of_ranks.size() > 1) context_.exchange.post(context_.name + "/" + key, encode(of_ranks));
    } else {
      context_.exchange.post(context_.name + "/" + locality_key(), encode(context_.locality));
      of_ranks = decode<std::vector<Variables>>(await_in_trial(context_, key));
    }
    for (const auto& [name, value] : of_ranks.at(context_.order.leads_host() ? 0 : 1)) environment[name] = value;
    vendor_of(context_.order.mpi.family).prepare_pmix_trial(environment, context_.name, context_.folder);
  }

  [[nodiscard]] int descriptor() const override { return channel_.fd(); }

  void serve() override {
    while (const auto message = channel_.receive(0)) {
      if (message->type == "abort") throw TrialAborted();
      const Strings parts = all_gather_in_trial(context_, fmt::format("fence/{}", fences_++), context_.order.host(),
                                                context_.order.hosts(), from_hex(decode<std::string>(message->body)));
      channel_.send("fence", to_hex(join(parts, "")));
    }
  }

 private:
  [[nodiscard]] std::string locality_key() const { return fmt::format("locality/{}", context_.order.host()); }

  [[nodiscard]] std::vector<Variables> localities_on_host() const {
    std::vector<Variables> localities = {context_.locality};
    if (context_.order.ranks_per_host[context_.order.host()] == 1) return localities;
    localities.push_back(decode<Variables>(await_in_trial(context_, locality_key())));
    return localities;
  }

  std::vector<Variables> start_server(const Variables& environment) {
    auto [ours, theirs] = socket_pair();
    Command command = helper_command("pmix-server", theirs.get());
    command.environment = environment;
    command.environment.erase("LD_PRELOAD");
    pass_on_debug_log(command.environment);
    command.environment["HWLOC_COMPONENTS"] = "-gl,-opencl,-cuda,-nvml,-rsmi,-levelzero,-pci";
    server_.emplace(command);
    theirs.reset();
    channel_ = Channel(std::move(ours));
    const std::string own = own_pmix_library(context_.order.mpi);
    channel_.send("job", Json{{"library", own.empty() ? "libpmix.so.2" : own},
                              {"namespace", "mpitune-" + digest(context_.name)},
                              {"order", context_.order},
                              {"hosts", context_.hosts},
                              {"localities", localities_on_host()},
                              {"folder", context_.folder}});
    return channel_.expect<std::vector<Variables>>("environments", 20);
  }

  const TrialContext& context_;
  int fences_ = 0;
  Channel channel_;
  std::optional<Child> server_;
};

}  // namespace

std::unique_ptr<StandIn> make_pmix_stand_in(const TrialContext& context) {
  return std::make_unique<PmixStandIn>(context);
}

}  // namespace mpitune
