// Ranks, grouped by where they are, so that a thousand fit on a screen. Pure.
#pragma once

#include <functional>
#include <variant>

#include "daemon/diagnosis/job_view.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {

// A library that is known to hang.
struct Cause {
  Strings signs;  // the start of a module's or a function's name
  const char* what;
  std::variant<const char*, Fault> remedy;  // the same for every MPI, or the vendor's

  [[nodiscard]] std::string remedy_on(const MpiIdentity& mpi) const;
};
const Cause* cause_of(const Stack& stack);

struct StackGroup {
  std::vector<int> ranks;
  Strings hosts;
  const ThreadView* example = nullptr;
};

// Equal for threads that are in the same place, as far as a person would care.
std::string place_signature(const ThreadView& thread);
// The smallest group comes first: it is the likeliest to be at fault.
std::vector<StackGroup> group_by_stack(const ThreadViews& threads);
Strings describe_groups(const std::vector<StackGroup>& groups, size_t most = 4);
// "waits for a message from rank 1 with tag 7"
std::string describe_waits(const ThreadView& thread);

// Sets the finding's ranks and hosts.
void blame(Finding& finding, const ThreadViews& threads, const std::function<bool(const ThreadView&)>& at_fault);
std::vector<int> unseen_ranks(const JobView& job);
void mention_unseen(Finding& finding, const JobView& job);

}  // namespace mpitune
