#include "tools/status/status.h"

#include "common/error.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/json.h"
#include "daemon/diagnosis/diagnosis.h"
#include "daemon/diagnosis/merged_view.h"
#include "daemon/diagnosis/source_lines.h"
#include "daemon/diagnosis/stack_groups.h"
#include "daemon/hosts/folder_exchange.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {

namespace {

// Only where the job has started, and some rank waits.
std::optional<Finding> finding_now(const JobView& job) {
  if (!all(job.threads, [](const ThreadView& thread) { return thread.phase == Phase::kRunning; })) return std::nullopt;
  const Diagnosis diagnosis = diagnose_stall(job);
  Symbols symbols;
  return diagnosis.finding ? std::optional(with_source_lines({*diagnosis.finding, diagnosis.sites}, symbols))
                           : std::nullopt;
}

}  // namespace

JobView ask_for_status(const std::string& folder) {
  constexpr double kStatusWithin = 14;
  const auto path_of = [&](const std::string& name) { return OutputFolder::exchange_path_in(folder, name); };
  Strings hosts = OutputFolder::open_journals_in(folder);
  if (hosts.empty()) {
    throw Error(exists(folder + "/report.json") ? "the job has ended; see: mpitune report " + shell_quote(folder)
                                                : folder + " is not the output folder of a running job");
  }
  const std::string token = random_token();
  const std::string prefix = status_answer_prefix(token);
  replace_file(path_of(kStatusQuestion), token);
  // An administrator may ask about a user's job.
  const auto views = await_views(folder, prefix, hosts, kStatusWithin, [&](const std::string& answer) {
    return is_own_file(answer) || same_owner(answer, path_of(""));
  });
  unlink(path_of(kStatusQuestion).c_str());
  hosts.emplace_back(kWholeJob);
  for (const auto& host : hosts) unlink(path_of(prefix + host).c_str());
  JobView job = view_from_answers(views);
  if (job.ranks == 0)
    throw Error("no host answers, so the job was killed or is suspended; see: mpitune trace " + shell_quote(folder));

  job.limit = 2;
  return job;
}

std::string format_status(const JobView& job) {
  std::string text = fmt::format("{} {} of {}\n", job.ranks, job.ranks == 1 ? "rank" : "ranks", job.mpi.name());
  for (const auto& [where, transport] :
       {std::pair{"within a host", job.transport.intra_node}, {"between hosts", job.transport.inter_node}}) {
    if (!transport.empty()) text += fmt::format("transport {}: {}\n", where, printable(transport.text()));
  }
  if (!job.silent_hosts.empty()) text += fmt::format("no answer from {}\n", printable(join_some(job.silent_hosts)));
  const Finding finding = finding_now(job).value_or(Finding());
  if (finding.severity == Severity::kError) return text + format_finding(finding);
  if (finding.id == "stall" && !finding.hosts.empty())
    text += fmt::format("others wait for {}\n", name_ranks(finding.ranks));
  if (finding.id == "transport-stall")
    text += fmt::format("the calls of {} match, and wait for the transport\n", name_ranks(finding.ranks));
  for (const auto& line : describe_groups(group_by_stack(job.threads), 8)) text += printable(line) + "\n";
  return text;
}

Json status_as_json(const JobView& job) {
  Json groups = Json::array();
  for (const StackGroup& group : group_by_stack(job.threads)) {
    const ThreadView& thread = *group.example;
    Strings stack;
    for (const Frame& frame : thread.call_stack().frames) stack.push_back(frame.text());
    groups.push_back(
        {{"ranks", format_ranges(group.ranks)},
         {"hosts", group.hosts},
         {"call", thread.call.empty() ? Json() : Json(thread.call)},
         {"seconds", thread.waited},
         {"waits",
          thread.waits.empty() ? Json() : Json(fmt::format("rank {} {}", thread.rank, describe_waits(thread)))},
         {"stack", stack}});
  }
  return {{"format", 1},
          {"ranks", job.ranks},
          {"mpi", job.mpi.name()},
          {"transport", job.transport},
          {"silent_hosts", job.silent_hosts},
          {"finding", finding_now(job)},
          {"groups", groups}};
}

}  // namespace mpitune
