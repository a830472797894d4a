// The parts of a report that say why a job is slow.
#pragma once

#include "tools/report/table.h"
#include "tracing/report/report.h"

namespace mpitune::report {

struct EfficiencyFigure {
  std::string name;
  double share;
  std::string lost_to;
  int depth;  // a figure is the product of those one level below it
};

// In reading order. None if the run was too short to judge.
std::vector<EfficiencyFigure> efficiency_figures(const Report& report);

Table waits_table(const Report& report);
Table critical_path_table(const Report& report);
Table phases_table(const Report& report);
Table files_table(const Report& report);
Table collectives_table(const Report& report);

}  // namespace mpitune::report
