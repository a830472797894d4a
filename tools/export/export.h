// Writes a tuning verdict as shell, module or MCA settings, so that a job gets the same variables without the library.
// Values are quoted for their format; one that the format cannot hold becomes a comment.
#pragma once

#include <string>

#include "common/environment.h"
#include "common/fields.h"

namespace mpitune {

enum class ExportFormat { kSh, kLmod, kTcl, kMca, kJson };
MPITUNE_ENUM_NAMES(ExportFormat, "sh", "lmod", "tcl", "mca", "json")

// For all but kJson. An empty value unsets its variable. `remarks` become comments.
std::string export_settings(ExportFormat format, const Variables& settings, const Strings& remarks);

}  // namespace mpitune
