#include "pmpi/lifecycle/start_up_metadata.h"

#include <unistd.h>

#include <cmath>

#include "common/files.h"
#include "common/json.h"
#include "common/log.h"
#include "common/placeholders.h"
#include "platform/batch_job.h"
#include "platform/processes.h"

namespace mpitune {
namespace {

double rounded(double value) { return std::round(value * 1000) / 1000; }

}  // namespace

Hello make_hello(const Settings& settings, const Launcher& launcher, const MpiIdentity& mpi,
                 const Variables& environment, const FunctionTable& table) {
  const std::string program = program_name(program_invocation_short_name, process_arguments(getpid()));
  std::string folder = settings.dir.empty()
                           ? absolute_path(fmt::format("mpitune-{}-{}", file_name_for(program), launcher.job))
                           : settings.dir;
  if (contains(settings.dir, "{"))
    folder = fill_placeholders(folder, {user_name(geteuid(), environment), launcher.job, program});
  if (launcher.spawned && !settings.dir.empty()) folder += "/spawned-" + launcher.job;
  return {settings, launcher, mpi, host_name(environment), program, folder, table};
}

std::string describe_tuning(const Verdict& verdict) {
  Json trials = Json::array();
  for (const auto& trial : verdict.decision.trials) {
    Json& row =
        trials.emplace_back(Json{{"name", trial.name}, {"outcome", trial.outcome}, {"settings", trial.settings}});
    for (const auto& [key, figure] : {std::pair{"latency_us", trial.latency_us},
                                      {"bandwidth_gbs", trial.bandwidth_gbs},
                                      {"init_ms", trial.init_ms}}) {
      if (figure > 0) row[key] = rounded(figure);
    }
    if (trial.carries_messages()) row["transport"] = trial.transport;
    if (trial.outcome != Outcome::kOk)
      row.update({{"step", trial.step}, {"detail", trial.detail}, {"hosts", trial.hosts}});
  }
  Json tuning = {{"source", verdict.source}, {"trials", trials}};
  if (verdict.decision.kind != DecisionKind::kNothingWorked) tuning["candidate"] = verdict.decision.candidate.name;
  return dump(tuning);
}

Finding explain_absence(const std::vector<int>& absent, double waited, bool remembered, bool by_folder) {
  Finding finding{
      .id = "ranks-absent",
      .message = fmt::format("{} did not answer the roll call within {}; the job goes on untuned", name_ranks(absent),
                             format_seconds(waited)),
      .evidence = {remembered ? "they lacked the library at an earlier start, so the wait was short"
                              : "they are late, stuck before MPI_Init, or run without the library"},
      .remedy = "check that they reach MPI_Init with LD_PRELOAD set; if they are only slow, raise MPITUNE_INIT_TIMEOUT",
      .ranks = absent};
  if (by_folder) {
    finding.evidence.insert(
        finding.evidence.begin(),
        "this launcher has no name service, so the hosts must share MPITUNE_DIR to meet; if they do:");
    finding.remedy = "start the job with `mpitune run`, or put MPITUNE_DIR on a file system that all hosts share";
  }
  return finding;
}

Finding excuse_for_sessions(Finding absence) {
  absence.severity = Severity::kNote;
  absence.evidence.back() = "they start their first session later or never, or run without the library";
  absence.remedy = "set what `mpitune tune` finds in the job's environment; MPITUNE_MODE=observe skips the wait";
  return absence;
}

std::string why_not_tunable(const MpiIdentity& mpi) {
  return fmt::format("mpitune does not know the settings of {} ({})", mpi.name(), base_name(mpi.library));
}

Finding explain_no_tree(const std::string& cause) {
  Finding finding =
      feature_off("the overlay between the hosts", cause + "; they use the launcher and the output folder instead");
  finding.remedy = "set MPITUNE_PORTS to a few open TCP ports that the ranks do not use";
  return finding;
}

Neighbours find_neighbours(const std::optional<HostPlace>& place, const Launcher& launcher,
                           const Variables& environment) {
  if (launcher.size == 1) return {};
  if (place) return {place->ranks.size() > 1, place->hosts > 1};
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) {
    if (const auto local = integer_of(environment, name)) return {*local > 1, *local < launcher.size};
  }
  const int hosts = integer_of(environment, "SLURM_STEP_NUM_NODES").value_or(0);
  return {hosts < launcher.size, hosts != 1};
}

bool lie_on_one_of_several_hosts(const std::vector<int>& ranks, const std::optional<HostPlace>& place) {
  return place && place->hosts > 1 && !ranks.empty() &&
         all(ranks, [&](int rank) { return std::binary_search(place->ranks.begin(), place->ranks.end(), rank); });
}

void print_sweep(const Verdict& verdict, const Assignment& assignment) {
  const auto print = [](const char* type, const Json& body) {
    print_to_stderr(fmt::format("{}{} {}\n", kSweepPrefix, type, dump(body)));
  };
  for (const auto& trial : verdict.decision.trials) print("trial", trial);
  const Decision& decision = verdict.decision;
  print("verdict",
        SweepVerdict{assignment.mpi.name(), decision.kind != DecisionKind::kNothingWorked, decision.candidate.name,
                     decision.window_workaround.name, decision.window_workaround.pad_empty_windows,
                     verdict.same_on_all_hosts,
                     resolve(verdict.changes(), read_rank_settings(assignment.mpi, assignment.environment, 0))});
}

}  // namespace mpitune
