// What the start-up tells the daemon, the report and `mpitune tune`.
#pragma once

#include "protocol/messages.h"
#include "tuner/model/verdict.h"
#include "tuner/protocol/assignment.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {

Hello make_hello(const Settings& settings, const Launcher& launcher, const MpiIdentity& mpi,
                 const Variables& environment, const FunctionTable& table);
// The report's "tuning" object, but for the settings.
std::string describe_tuning(const Verdict& verdict);
Finding explain_absence(const std::vector<int>& absent, double waited, bool remembered, bool by_folder);
// It is no fault if some ranks start no session.
Finding excuse_for_sessions(Finding absence);
std::string why_not_tunable(const MpiIdentity& mpi);
Finding explain_no_tree(const std::string& cause);
// From the roll call, or else from the launcher's variables.
Neighbours find_neighbours(const std::optional<HostPlace>& place, const Launcher& launcher,
                           const Variables& environment);
bool lie_on_one_of_several_hosts(const std::vector<int>& ranks, const std::optional<HostPlace>& place);
void print_sweep(const Verdict& verdict, const Assignment& assignment);

}  // namespace mpitune
