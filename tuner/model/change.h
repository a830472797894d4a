// Changes to transport settings. They are stated once for the job, and each rank resolves them against its own
// settings and interfaces: so exclusion lists are merged, and hosts may name their interfaces differently.
#pragma once

#include <string>
#include <vector>

#include "common/environment.h"
#include "common/fields.h"
#include "platform/interfaces.h"

namespace mpitune {

enum class Edit {
  kSet,
  kDefault,          // set, unless the rank's environment has it
  kUnset,            // back to the library's own default
  kExclude,          // take components out of a list such as "a,b" or "^c"
  kAllow,            // let components into such a list
  kAppend,           // add an item to a plain list
  kNetwork,          // set to the names of the interfaces that the value selects
  kOtherNetworks,    // add the names of all other interfaces
  kTemporaryFolder,  // set to the rank's TMPDIR
  kForInterface,     // for each interface on `network`, a default for the variable with its name appended
};
MPITUNE_ENUM_NAMES(Edit, "set", "default", "unset", "exclude", "allow", "append", "network", "other-networks",
                   "temporary-folder", "for-interface")

struct Change {
  Edit edit = Edit::kSet;
  std::string variable;
  std::string value;
  std::string network;
  MPITUNE_FIELDS(edit, variable, value, network)
};
using Changes = std::vector<Change>;

// One rank's transport settings before any change, and the facts about its host that resolving a change needs.
struct RankSettings {
  int rank = 0;
  std::string host;
  Variables from_environment;
  Variables from_files;  // the MPI's and UCX's own files, as the variables that would say the same
  std::vector<Interface> interfaces;
  std::string temporary_folder;
  Strings copy_modules;  // those of knem and xpmem that the host has
  MPITUNE_FIELDS(rank, host, from_environment, from_files, interfaces, temporary_folder, copy_modules)

  // The environment takes precedence over the files.
  [[nodiscard]] Variables effective() const;
};

// Sets each of `edits` in the environment. An empty value unsets the variable.
void apply_edits(const Variables& edits, Variables& environment);
// Whether a list names what to use, rather than what to leave out.
bool is_choice(const std::string& list);
// What it names to use, without a qualifier such as ";ofi_rxm". Nothing for a list of exclusions.
Strings chosen_items(const std::string& list, const char* qualifier = ";");

}  // namespace mpitune
