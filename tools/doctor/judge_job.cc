// What concerns the launcher, and where it puts the ranks.

#include "common/files.h"
#include "tools/doctor/judge.h"
#include "tuner/policy/host_workarounds.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

void judge_launcher(const Checkup& checkup, Findings& findings) {
  const LauncherFacts& launcher = checkup.launcher;
  const auto known = std::find_if(checkup.hosts.begin(), checkup.hosts.end(),
                                  [](const Examination& host) { return host.mpi && host.mpi->is_tunable(); });
  if (known == checkup.hosts.end()) return;
  const MpiIdentity mpi = known->mpi.value_or(MpiIdentity());
  const std::string option = vendor_of(mpi.family).srun_option();
  const std::string own = fmt::format("the mpiexec that came with {}", mpi.name());
  const std::string flavour = option.substr(option.find('=') + 1);
  const bool lacks_flavour = launcher.srun_flavours && !any(*launcher.srun_flavours, [&](const std::string& one) {
                               return one.starts_with(flavour);
                             });
  // Without a launcher of its own, the doctor may be in a step such as an interactive shell, which proves nothing.
  const bool is_hydra = launcher.kind == LauncherKind::kHydra || launcher.kind == LauncherKind::kIntel;
  const bool of_other_family = mpi.is_open_mpi() ? is_hydra : launcher.kind == LauncherKind::kOpenMpi;
  if (launcher.was_run ? !known->mpi_can_speak_to_launcher : of_other_family) {
    const bool by_srun = launcher.kind == LauncherKind::kSlurm && !lacks_flavour;
    findings.push_back(
        {.id = "launcher-mismatch",
         .severity = Severity::kError,
         .message = fmt::format("{} cannot talk to {}{}: each rank would be a job of its own, or fail", mpi.name(),
                                name_of(launcher.was_run ? known->launcher.kind : launcher.kind),
                                launcher.was_run ? "" : ", which is on the PATH"),
         .evidence = {"the launcher is " + launcher.path, "the library is " + mpi.library},
         .remedy = by_srun ? fmt::format("launch with srun {}, or with {}", option, own) : "launch with " + own});
  }
  const bool works_anyway = launcher.kind == LauncherKind::kSlurm && known->mpi_can_speak_to_launcher;
  if (!lacks_flavour || works_anyway) return;
  findings.push_back({.id = "pmi-missing",
                      .severity = launcher.kind == LauncherKind::kSlurm ? Severity::kError : Severity::kNote,
                      .message = fmt::format("srun does not support {}, which {} needs", option, mpi.name()),
                      .evidence = {"srun --mpi=list: " + join(launcher.srun_flavours.value_or(Strings()), ", ")},
                      .remedy = fmt::format("launch with {}, or have Slurm's {} plug-in installed", own, flavour)});
}

void judge_binding(const Checkup& checkup, Findings& findings) {
  if (checkup.ranks.empty()) return;
  std::vector<RankInfo> infos;
  infos.reserve(checkup.ranks.size());
  for (const auto& place : checkup.ranks) infos.push_back({.host = place.host, .cpus = place.cpus});
  Roster roster = make_roster(infos);
  Situation situation;
  for (auto& host : roster.hosts) {
    for (int& info : host.crowded) info = checkup.ranks[info].rank;
    HostFacts& facts = situation.hosts.emplace_back();
    for (const auto& examined : checkup.hosts) {
      if (examined.facts.name == host.name) facts = examined.facts;
    }
  }
  Verdict verdict;
  work_around_crowding(roster.hosts, situation, verdict);
  for (auto& finding : verdict.findings) {
    finding.message = fmt::format("{} would share cores on {}", name_ranks(finding.ranks), join_some(finding.hosts));
    findings.push_back(finding);
  }
}

void judge_ranks_of_one_host(const Checkup& checkup, Findings& findings) {
  std::map<std::string, const RankPlace*> first_on;
  Finding apart{.id = "container-namespaces",
                .message = "ranks of one host are in separate user namespaces, so large messages between them fail",
                .remedy = "start one container a host, and run its ranks in that",
                .subject = "ranks"};
  Finding differ{.id = "settings-differ",
                 .severity = Severity::kNote,
                 .message = "ranks of one host have different transport variables, which is right only for NIC pinning",
                 .remedy = "forward them to all ranks: -x NAME (Open MPI), -genv (Hydra) or --export (srun)",
                 .subject = "ranks"};
  for (const auto& place : checkup.ranks) {
    const RankPlace& first = *first_on.emplace(place.host, &place).first->second;
    for (const auto& [finding, differs] : {std::pair{&apart, place.user_namespace != first.user_namespace},
                                           {&differ, place.settings != first.settings}}) {
      if (!differs) continue;
      finding->ranks.push_back(place.rank);
      add_once(finding->hosts, place.host);
    }
  }
  for (Finding* finding : {&apart, &differ}) {
    if (finding->ranks.empty()) continue;
    finding->evidence = {name_ranks(finding->ranks) + ", compared with the first rank on the same host"};
    findings.push_back(*finding);
  }
}

}  // namespace

Findings judge_job(const Checkup& checkup) {
  Findings findings;
  for (const auto part : {judge_launcher, judge_binding, judge_ranks_of_one_host}) part(checkup, findings);
  return findings;
}

}  // namespace mpitune
