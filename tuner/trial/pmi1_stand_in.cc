// Serves PMI-1 to one trial rank of the MPICH family.
#include "common/encoding.h"
#include "common/fd.h"
#include "common/hash.h"
#include "tuner/rendezvous/pmi1_wire.h"
#include "tuner/rendezvous/uplink.h"
#include "tuner/trial/stand_in.h"

namespace mpitune {
namespace {

// "(vector,(FIRST HOST,HOSTS,RANKS ON EACH),...)"
std::string process_mapping(const std::vector<int>& ranks_per_host) {
  std::string mapping = "(vector";
  for (size_t first = 0, end = 0; first < ranks_per_host.size(); first = end) {
    while (end < ranks_per_host.size() && ranks_per_host[end] == ranks_per_host[first]) ++end;
    mapping += fmt::format(",({},{},{})", first, end - first, ranks_per_host[first]);
  }
  return mapping + ")";
}

class Pmi1StandIn : public StandIn {
 public:
  explicit Pmi1StandIn(const TrialContext& context) : context_(context) {
    std::tie(ours_, theirs_) = socket_pair();
    known_["PMI_process_mapping"] = process_mapping(context.order.ranks_per_host);
  }

  void prepare(Command& command) override {
    const TrialOrder& order = context_.order;
    for (const char* name : kPmiVersionVariables) command.environment.erase(name);
    command.descriptors.emplace_back(kTrialPmiFd, theirs_.get());
    command.environment["PMI_FD"] = std::to_string(kTrialPmiFd);
    command.environment["PMI_RANK"] = std::to_string(order.rank);
    command.environment["PMI_SIZE"] = std::to_string(order.size());
    command.environment["MPI_LOCALNRANKS"] = std::to_string(order.ranks_per_host[order.host()]);
    command.environment["MPI_LOCALRANKID"] = order.leads_host() ? "0" : "1";
  }

  [[nodiscard]] int descriptor() const override { return ours_.get(); }

  void serve() override {
    while (const auto line = read_pmi_line(ours_.get(), 0)) send_all(ours_.get(), answer(parse_pmi_line(*line)));
  }

 private:
  // PMI promises to show a value only after the next barrier.
  void share_values() {
    const std::string own = encode(std::exchange(unshared_, {}));
    const std::string key = fmt::format("barrier/{}", barriers_++);
    for (const auto& text : all_gather_in_trial(context_, key, context_.order.rank, context_.order.size(), own)) {
      for (const auto& [name, value] : decode<Variables>(text)) known_[name] = value;
    }
  }

  std::string answer(const Variables& request) {
    const std::string command = value_of(request, "cmd");
    const std::string key = value_of(request, "key");
    if (command == "put") {
      known_[key] = unshared_[key] = value_of(request, "value");
      return "cmd=put_result rc=0 msg=success\n";
    }
    if (command == "get") {
      return known_.contains(key) ? fmt::format("cmd=get_result rc=0 msg=success value={}\n", known_[key])
                                  : "cmd=get_result rc=-1 msg=key_not_found value=unknown\n";
    }
    if (command == "barrier_in") share_values();
    const Variables replies = {
        {"init", std::string(kPmiInitReply)},
        {"barrier_in", "cmd=barrier_out\n"},
        {"get_maxes", "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024\n"},
        {"get_appnum", "cmd=appnum appnum=0\n"},
        // MPICH names its shared memory after this, so each trial needs its own.
        {"get_my_kvsname", fmt::format("cmd=my_kvsname kvsname=kvs_{}\n", digest(context_.name))},
        {"get_universe_size", fmt::format("cmd=universe_size size={}\n", context_.order.size())},
        {"finalize", "cmd=finalize_ack\n"}};
    if (command == "abort") throw TrialAborted();
    return value_of(replies, command, fmt::format("cmd={}_result rc=-1\n", command));
  }

  const TrialContext& context_;
  Fd ours_;
  Fd theirs_;
  Variables known_;
  Variables unshared_;
  int barriers_ = 0;
};

}  // namespace

std::unique_ptr<StandIn> make_pmi1_stand_in(const TrialContext& context) {
  return std::make_unique<Pmi1StandIn>(context);
}

}  // namespace mpitune
