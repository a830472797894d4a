// A [[suppress]] table of a settings file, which silences the findings that it describes.
#pragma once

#include "common/finding.h"

namespace mpitune {

// All are globs, and an empty one always matches. The last three must hold for one and the same place of the finding.
struct Suppression {
  std::string id;
  std::string place;     // FILE:LINE, with the file's path or its name alone
  std::string function;  // the calling function, or an MPI function that the finding names
  std::string module;    // with its path or its name alone
  MPITUNE_FIELDS(id, place, function, module)
};

// An error is never suppressed, since it says why a job has failed.
bool is_suppressed(const Finding& finding, const std::vector<Suppression>& suppressions);

}  // namespace mpitune
