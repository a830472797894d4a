// A site's rule: a [[rule]] table of a settings file.
#pragma once

#include <string>
#include <vector>

#include "common/environment.h"
#include "common/fields.h"

namespace mpitune {

struct RuleCandidate {
  std::string name;
  Variables set;
  MPITUNE_FIELDS(name, set)
};

struct SiteRule {
  std::string name;
  // Conditions. An empty one always holds, and a list holds if one of its items does.
  Strings mpi;             // globs on the MPI's name
  std::string version;     // a range
  Strings fabric;          // names of Fabric
  Strings hosts;           // globs; every host of the job must match one
  std::string ranks;       // a range
  std::string host_count;  // a range
  // Actions.
  Variables set;   // defaults, which the user's environment overrides
  Strings pin;     // variables that no fallback may change
  Strings forbid;  // globs on candidates' names
  std::vector<RuleCandidate> candidates;
  MPITUNE_FIELDS(name, mpi, version, fabric, hosts, ranks, host_count, set, pin, forbid, candidates)
};

// Whether a dotted number lies in a range such as ">=4.1, <5" or "4.1" (any 4.1.x). Throws if the range is malformed.
bool in_range(const std::string& number, const std::string& range);

// Whether a variable configures an MPI or a fabric library. Only these are recorded, cached or set.
bool is_transport_variable(std::string_view name);
// Whether a verdict may set it. That leaves out those that name code to load or a file to write.
bool is_settable_variable(std::string_view name);

}  // namespace mpitune
