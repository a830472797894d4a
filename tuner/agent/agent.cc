#include "tuner/agent/agent.h"

#include "common/process.h"
#include "tuner/agent/leader.h"

namespace mpitune {

int run_agent() {
  ignore_job_signals();  // only the agent knows which files its trial has made
  Channel rank{Fd(kParentChannel)};
  const auto assignment = rank.expect<Assignment>(60);
  AgentGroup agents(assignment, rank);
  agents.introduce();
  if (assignment.launcher.rank != 0) agents.follow();
  rank.send(FinalVerdict{lead_tuning(agents, assignment, rank)});
  return 0;
}

}  // namespace mpitune
