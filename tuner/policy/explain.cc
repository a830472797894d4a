#include "tuner/policy/explain.h"

#include "tuner/policy/compare.h"
#include "tuner/policy/marks.h"
#include "tuner/policy/options.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

std::string shell_line(Variables edits) {
  std::string unsets;
  std::erase_if(edits, [&](const auto& edit) {
    if (edit.second.empty()) unsets += " " + edit.first;
    return edit.second.empty();
  });
  Strings commands;
  if (!unsets.empty()) commands.push_back("unset" + unsets);
  if (!edits.empty()) commands.push_back(export_line(edits));
  return join(commands, "; ");
}

// The shell line that makes the changes, with a line for each host where they resolve differently.
std::string remedy_for(const Changes& changes, const Situation& situation) {
  std::vector<std::pair<std::string, Strings>> lines;  // with the hosts that need each
  for (const auto& rank : situation.trial_ranks) {
    const std::string line = shell_line(resolve(changes, rank));
    if (line.empty()) continue;
    auto same = std::find_if(lines.begin(), lines.end(), [&](const auto& other) { return other.first == line; });
    if (same == lines.end()) same = lines.insert(same, {line, {}});
    add_once(same->second, rank.host);
  }
  if (lines.size() <= 1 || !situation.several_hosts()) return lines.empty() ? "" : lines[0].first;
  std::string remedy = "case $(hostname) in";
  for (const auto& [line, hosts] : lines) {
    Strings patterns;
    for (const auto& host : hosts) patterns.push_back(shell_quote(host));
    remedy += fmt::format(" {}) {};;", &line == &lines.back().first ? "*" : join(patterns, "|"), line);
  }
  return remedy + " esac";
}

std::string describe_cause(const Situation& situation, const Trial& configured, const Candidate& chosen,
                           Strings& hosts) {
  if (configured.carries_messages()) {
    for (const auto& mark : situation.bad_marks) {
      if (mark.candidate == kAsConfigured) return fmt::format("as configured, an earlier start {}", mark.what);
    }
    return fmt::format("as configured, the job would use {}, which MPITUNE_FORBID excludes",
                       configured.transport.inter_node.text());
  }
  if (!chosen.network.empty() && probes_discriminate(situation.networks)) {
    Strings causes;
    for (const auto& network : situation.networks) {
      if (network.fault.empty()) continue;
      causes.push_back(fmt::format("{} does not carry traffic between {} ({})", network.label,
                                   join(network.faulty_hosts, " and "), network.fault));
      for (const auto& host : network.faulty_hosts) add_once(hosts, host);
    }
    return join_some(causes, 2);
  }
  hosts = configured.hosts;
  const std::string where = situation.several_hosts() ? " on " + join_some(hosts) : "";
  std::string cause = fmt::format("as configured, a trial {} in {}{}", name_of(configured.outcome),
                                  describe_step(configured.step), where);
  if (situation.discovery.libfabric.hung) cause += ", and libfabric does not answer";
  if (situation.discovery.ucx.hung) cause += ", and UCX does not answer";
  if (chosen.category == Category::kWithinHost && shm_is_small(situation)) {
    cause += fmt::format(", and /dev/shm has only {} free", format_bytes(situation.hosts[0].shm_free_bytes));
  }
  return cause;
}

Finding explain_differences(const Situation& situation, const Trial& configured, const Candidate& chosen) {
  Finding finding{
      .id = "settings-differ",
      .message = fmt::format("the ranks' transport settings do not work together; all ranks now use {}", chosen.name),
      .remedy = remedy_for(chosen.changes, situation) + "  # for every rank"};
  std::map<std::string, std::vector<int>> groups;
  for (const auto& rank : situation.trial_ranks) {
    Variables own;
    for (const auto& name : situation.differing_variables()) own[name] = value_of(rank.effective(), name, "(unset)");
    groups[join(assignments(own), " ")].push_back(rank.rank);
    if (!resolve(chosen.changes, rank).empty()) finding.ranks.push_back(rank.rank);
  }
  for (const auto& [values, ranks] : groups)
    finding.evidence.push_back(fmt::format("{}: {}", name_ranks(ranks), values));
  finding.evidence.push_back("trial " + configured.summary());
  return finding;
}

std::optional<Finding> explain_idle_rdma(const Situation& situation, const Trial& trial) {
  if (!trial.transport.inter_node.runs_over_ip() || situation.fabrics().empty()) return std::nullopt;
  Strings ports;
  for (const auto& port : situation.hosts[0].active_rdma()) ports.push_back(port.name());
  Finding finding{
      .id = "tcp-beside-rdma",
      .message = fmt::format("the job uses {} although its hosts have {} ({})", trial.transport.inter_node.text(),
                             name_of(situation.fabrics()[0]), join_some(ports)),
      .remedy = "compare all candidates with `mpitune tune -- LAUNCHER ARGS`"};
  for (const auto& candidate : candidates_for(Category::kNetworkLibrary, situation)) {
    if (candidate.last_resort || !overrides_anyone(candidate.changes, situation)) continue;
    finding.evidence = {fmt::format("your settings rule out \"{}\", which would use RDMA", candidate.name)};
    finding.remedy = remedy_for(candidate.changes, situation);
    break;
  }
  return finding;
}

}  // namespace

Findings explain_choice(const Situation& situation, const Trial& configured, const Candidate& chosen,
                        const Trial& trial) {
  Findings findings;
  Finding finding{.id = "transport-fallback",
                  .evidence = {"trial " + (configured.carries_messages() ? configured.figures() : configured.summary()),
                               "trial " + trial.figures()},
                  .remedy = remedy_for(chosen.changes, situation)};
  const bool was_usable = configured.carries_messages() && !is_marked(situation.bad_marks, kAsConfigured) &&
                          forbidden_word(configured.transport, situation.settings.forbid).empty();
  if (chosen.category == Category::kSettings) {
    findings.push_back(explain_differences(situation, configured, chosen));
  } else if (!was_usable && chosen.name != kAsConfigured && chosen.category != Category::kStartUp) {
    const std::string cause = describe_cause(situation, configured, chosen, finding.hosts);
    finding.message = fmt::format("{}; using \"{}\"{}", cause, chosen.name,
                                  overrides_anyone(chosen.changes, situation) ? ", which overrides your settings" : "");
    findings.push_back(finding);
  } else if (!(trial.transport == configured.transport)) {
    finding.severity = Severity::kNote;
    finding.message = fmt::format(
        "\"{}\" is faster than the {} that the MPI would have chosen", chosen.name,
        (situation.several_hosts() ? configured.transport.inter_node : configured.transport.intra_node).text());
    findings.push_back(finding);
  }
  if (!findings.empty() && !trial.price.empty()) findings[0].evidence.push_back("drawback: " + trial.price);
  if (auto idle = explain_idle_rdma(situation, trial)) findings.push_back(std::move(*idle));
  return findings;
}

Finding explain_forbidden(const Transport& transport, const Strings& forbid) {
  return {.id = "transport-forbidden",
          .severity = Severity::kError,
          .message = fmt::format("the job would use {} between hosts, but MPITUNE_FORBID excludes {}",
                                 transport.inter_node.text(), forbidden_word(transport, forbid)),
          .remedy = "repair the network that the job should use, or unset MPITUNE_FORBID"};
}

Finding explain_no_working_transport(const Situation& situation, const Trials& trials) {
  Finding finding{.id = "no-working-transport",
                  .message = "no candidate passed its trial; the job goes on as configured",
                  .remedy =
                      "look for a cause that the failed trials have in common; `mpitune tune -- LAUNCHER ARGS` tries "
                      "every candidate",
                  .hosts = trials[0].hosts};
  for (const auto& trial : trials) {
    if (!trial.carries_messages() || forbidden_word(trial.transport, situation.settings.forbid).empty()) continue;
    finding = explain_forbidden(trial.transport, situation.settings.forbid);
    break;
  }
  for (const auto& trial : trials) finding.evidence.push_back("trial " + trial.summary());
  for (const auto& mark : situation.bad_marks) {
    finding.evidence.push_back(fmt::format("with \"{}\", an earlier start {}", mark.candidate, mark.what));
  }
  for (const auto& network : situation.networks) {
    if (!network.fault.empty())
      finding.evidence.push_back(fmt::format("TCP test of {} without MPI: {}", network.label, network.fault));
  }
  for (const auto& rule : situation.settings.rules) {
    if (!rule.pin.empty())
      finding.evidence.push_back(
          fmt::format("the site rule \"{}\" does not let mpitune change {}", rule.name, join(rule.pin, ", ")));
  }
  return finding;
}

Finding explain_limit(const Trial& stopped) {
  Finding finding = feature_off(
      "tuning", fmt::format("a trial may have been stopped by {}; the job goes on as configured", stopped.limit));
  finding.evidence = {"trial " + stopped.summary()};
  finding.remedy = "raise that limit";
  return finding;
}

Finding explain_slow_init(const Trials& trials) {
  double longest = 0;
  for (const auto& trial : trials) longest = std::max(longest, trial.seconds);
  Finding finding = feature_off(
      "tuning", fmt::format("no trial got through MPI_Init in {:.0f} s; the job goes on as configured", longest));
  finding.remedy = "if MPI_Init really takes that long here, raise MPITUNE_TRIAL_TIMEOUT";
  return finding;
}

Finding explain_windows(const Situation& situation, const Trial& failed, const Candidate& fix,
                        const Trial& with_workaround) {
  Finding finding{.id = "no-working-transport",
                  .message = "the program creates an RMA window, but MPI_Win_create did not work with any candidate",
                  .evidence = {"trial " + failed.summary()},
                  .remedy = "compare all candidates with `mpitune tune -- LAUNCHER ARGS`",
                  .subject = "windows"};
  if (fix.name.empty()) return finding;
  finding.id = "transport-fallback";
  finding.message =
      fmt::format("as configured, MPI_Win_create (one-sided communication) does not work; using \"{}\"", fix.name);
  finding.evidence.push_back("trial " + with_workaround.summary());
  finding.remedy = remedy_for(fix.changes, situation);
  return finding;
}

Finding explain_empty_window(const Situation& situation, const Trial& refused, bool padded) {
  return {.id = "empty-window",
          .message = fmt::format("the program creates an RMA window of size 0, which the provider refuses; {}",
                                 padded ? "mpitune passes a one-byte buffer of its own instead"
                                        : "passing a one-byte buffer instead did not help"),
          .evidence = {"trial " + refused.summary()},
          .remedy = workaround(Fault::kEmptyWindow, situation.mpi)};
}

}  // namespace mpitune
