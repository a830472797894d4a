// A verdict as text that sets the same variables without the library.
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
