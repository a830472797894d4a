#include "tuner/agent/agent.h"

#include "common/hash.h"
#include "common/process.h"
#include "tuner/agent/leader.h"

namespace mpitune {
namespace {

// The rank's key-value store, reached through the rank: only that process may talk to the launcher.
class RelayedStore : public KeyValueStore {
 public:
  explicit RelayedStore(Channel& rank) : rank_(rank) {}

  void post(const std::string& key, const std::string& value) override {
    rank_.send("post", Strings{key, to_hex(value)});
    rank_.expect("answer", kPatience);
  }

  std::optional<std::string> peek(const std::string& key) override {
    rank_.send("peek", key);
    const Json value = rank_.expect("answer", kPatience);
    return value.is_null() ? std::nullopt : std::optional(from_hex(value.get<std::string>()));
  }

 private:
  // The rank may be suspended. If it dies, the channel closes.
  static constexpr double kPatience = 7 * 24 * 3600;
  Channel& rank_;
};

}  // namespace

int run_agent() {
  ignore_job_signals();  // only the agent knows which files its trial has made
  Channel rank{Fd(kParentChannel)};
  const auto assignment = rank.expect("assignment", 60).get<Assignment>();
  RelayedStore store(rank);
  AgentGroup agents(store, assignment);
  if (agents.leads()) {
    const Verdict verdict = lead_tuning(agents, assignment, rank);
    agents.dismiss();
    rank.send("verdict", verdict);
  } else {
    agents.introduce();
    agents.follow();
    rank.send("verdict");
  }
  return 0;
}

}  // namespace mpitune
