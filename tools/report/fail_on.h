// Whether a job passes in CI.
#pragma once

#include "tracing/report/report.h"

namespace mpitune::report {

// "2 findings of severity warning or above: data-race, left-open", or nothing if there is none. Advice does not count,
// since it depends on how busy the machine was.
std::string findings_that_fail(const std::vector<FindingEntry>& findings, Severity least);

}  // namespace mpitune::report
