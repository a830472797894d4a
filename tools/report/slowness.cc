#include "tools/report/slowness.h"

#include "tools/report/figures.h"
#include "tools/report/wording.h"

namespace mpitune::report {

std::vector<EfficiencyFigure> efficiency_figures(const Report& report) {
  if (!report.efficiency) return {};
  const Efficiency& efficiency = *report.efficiency;
  std::vector<EfficiencyFigure> figures = {
      {"parallel efficiency", efficiency.parallel, "all that is not the program's own work", 0},
      {"load balance", efficiency.load_balance, "ranks that have less work than the busiest", 1},
      {"communication", efficiency.communication, "the busiest rank's time in MPI", 1}};
  if (efficiency.serialisation && efficiency.transfer) {
    figures.push_back({"serialisation", *efficiency.serialisation, "waiting that no network would save", 2});
    figures.push_back({"transfer", *efficiency.transfer, "moving data, and the MPI's own work", 2});
  }
  for (EfficiencyFigure& figure : figures) figure.share = std::min(figure.share, 1.0);
  return figures;
}

Table waits_table(const Report& report) {
  const bool is_estimated = any(report.waits, [](const Wait& wait) { return wait.estimated; });
  Table table{"waits",
              is_estimated ? "Waiting, estimated" : "Waiting",
              "The time that calls spent waiting for another rank and not moving data, summed over all ranks.",
              "<><<<",
              {"function", "time", "reason", "for", "place"}};
  for (const Wait& wait : report.waits) {
    if (wait.seconds < report.waits[0].seconds / 200) continue;
    std::string reason = wait.kind;
    std::ranges::replace(reason, '_', ' ');
    const bool is_named = !wait.communicator.empty() && wait.communicator != "MPI_COMM_WORLD";
    table.rows.push_back({wait.function, format_seconds(wait.seconds), reason,
                          wait.caused_by.empty() ? "" : name_ranks(wait.caused_by),
                          describe_place(wait.place, wait.caller) + (is_named ? ", on " + wait.communicator : "")});
  }
  return table;
}

Table critical_path_table(const Report& report) {
  Table table{"critical-path",
              "Critical path",
              "The chain of work in which nobody waits, by the call that each part leads to. Only a saving here "
              "shortens the run.",
              "<>><<",
              {"work before", "time", "share", "done by", "place"}};
  double whole = 0;
  for (const PathStep& step : report.critical_path) whole += step.seconds;
  for (const PathStep& step : report.critical_path) {
    if (step.seconds < whole / 200) continue;
    table.rows.push_back({step.function.empty() ? "(in MPI)" : step.function, format_seconds(step.seconds),
                          percent_text(share_of(step.seconds, whole)), step.ranks.empty() ? "" : name_ranks(step.ranks),
                          describe_place(step.place, step.caller)});
  }
  return table;
}

Table phases_table(const Report& report) {
  Table table{"phases",
              "Phases",
              "As marked with MPI_Pcontrol, summed over all ranks.",
              "<>>>",
              {"phase", "time", "in MPI", "share"}};
  for (const Phase& phase : report.phases) {
    table.rows.push_back({phase.name, format_seconds(phase.seconds), format_seconds(phase.mpi_seconds),
                          percent_text(share_of(phase.mpi_seconds, phase.seconds))});
  }
  return table;
}

Table files_table(const Report& report) {
  Table table{"files",
              "MPI-IO",
              "The rate is all bytes over the time of the rank that spent longest in calls on the file.",
              "<>>>>>>",
              {"file", "read", "written", "calls", "collective", "time", "rate"}};
  for (const File& file : report.files) {
    const double bytes = static_cast<double>(file.bytes_read) + static_cast<double>(file.bytes_written);
    const double rate = file.longest_seconds > 0 ? std::min(bytes / file.longest_seconds, 1e18) : 0;
    table.rows.push_back({file.name, bytes_text(file.bytes_read), bytes_text(file.bytes_written),
                          count_text(file.accesses), percent_text(share_of(file.collective_accesses, file.accesses)),
                          format_seconds(file.seconds),
                          rate >= 1 ? format_bytes(static_cast<uint64_t>(rate)) + "/s" : ""});
  }
  return table;
}

Table collectives_table(const Report& report) {
  Table table{"collectives",
              "Tuned collectives",
              "The gain is how many times as fast as the MPI's default the algorithm was.",
              "<>>><<",
              {"function", "ranks", "up to", "gain", "source", "algorithm"}};
  for (const TunedCollective& choice : report.collectives) {
    table.rows.push_back({choice.function, count_text(choice.ranks), format_bytes(choice.up_to),
                          fmt::format("{:.1f}", choice.gain), choice.source, choice.algorithm});
  }
  return table;
}

}  // namespace mpitune::report
