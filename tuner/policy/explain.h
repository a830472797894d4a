// The findings that go with a decision.
#pragma once

#include "common/finding.h"
#include "tuner/model/situation.h"

namespace mpitune {

// Why the job does not run as configured, if it does not, and whether it leaves an RDMA device idle.
Findings explain_choice(const Situation& situation, const Trial& configured, const Candidate& chosen,
                        const Trial& trial);
Finding explain_no_working_transport(const Situation& situation, const Trials& trials);
// Notes for a search whose trials prove nothing, because of a resource limit or a slow MPI_Init.
Finding explain_limit(const Trial& stopped);
Finding explain_slow_init(const Trials& trials);
Finding explain_forbidden(const Transport& transport, const Strings& forbid);
// `fix` has no name if none was found.
Finding explain_windows(const Situation& situation, const Trial& failed, const Candidate& fix,
                        const Trial& with_workaround);
Finding explain_empty_window(const Situation& situation, const Trial& refused, bool padded);

}  // namespace mpitune
