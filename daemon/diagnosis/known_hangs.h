// Ways in which a running job is known to get stuck, and what helps. Pure.
#pragma once

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

// Gives the finding the cause and the remedy of the first known hang that fits where the ranks are, if one does. A
// remedy that the job has followed already is passed over.
void fit_remedy(Finding& finding, const JobView& job, bool is_proven);

// Those variables of which a remedy may speak.
Variables settings_that_remedies_name(const Variables& environment);
// Whether the remedy is "export NAME=VALUE ...", and the job has each of these settings.
bool is_followed(const std::string& remedy, const Variables& settings);

}  // namespace mpitune
