#include "tools/status/status.h"

#include "common/error.h"
#include "common/files.h"
#include "common/hash.h"
#include "daemon/diagnosis/diagnosis.h"
#include "daemon/diagnosis/source_lines.h"
#include "daemon/diagnosis/stack_groups.h"
#include "daemon/watchdog/exchange.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {

JobView ask_for_status(const std::string& folder, Strings& silent) {
  constexpr double kStatusWithin = 8;
  const auto path_of = [&](const std::string& name) { return OutputFolder::exchange_path_in(folder, name); };
  silent = OutputFolder::open_journals_in(folder);
  if (silent.empty()) {
    throw Error(exists(folder + "/report.json") ? "the job has ended; see: mpitune report " + shell_quote(folder)
                                                : folder + " is not the output folder of a running job");
  }
  const std::string token = random_token();
  const std::string prefix = status_answer_prefix(token);
  const Strings hosts = silent;
  replace_file(path_of(kStatusQuestion), token);
  // An administrator may ask about a user's job.
  const auto views = await_views(folder, prefix, silent, kStatusWithin, [&](const std::string& answer) {
    return is_own_file(answer) || same_owner(answer, path_of(""));
  });
  unlink(path_of(kStatusQuestion).c_str());
  for (const auto& host : hosts) unlink(path_of(prefix + host).c_str());
  if (views.empty())
    throw Error("no host answers, so the job was killed or is suspended; see: mpitune trace " + shell_quote(folder));

  JobView job = views[0];
  for (const auto& view : std::span(views).subspan(1)) job.add(view);
  job.limit = 2;
  return job;
}

std::string format_status(const JobView& job, const Strings& silent) {
  std::string text = fmt::format("{} {} of {}\n", job.ranks, job.ranks == 1 ? "rank" : "ranks", job.mpi.name());
  for (const auto& [where, transport] :
       {std::pair{"within a host", job.transport.intra_node}, {"between hosts", job.transport.inter_node}}) {
    if (!transport.empty()) text += fmt::format("transport {}: {}\n", where, printable(transport.text()));
  }
  if (!silent.empty()) text += fmt::format("no answer from {}\n", printable(join_some(silent)));
  const bool has_started = all(job.threads, [](const ThreadView& thread) { return thread.phase == Phase::kRunning; });
  const bool some_wait = any(job.threads, [&](const ThreadView& thread) { return job.is_held(thread); });
  const Diagnosis diagnosis = has_started && some_wait ? diagnose_stall(job) : Diagnosis();
  Symbols symbols;
  if (diagnosis.finding && diagnosis.finding->severity == Severity::kError)
    return text + format_finding(with_source_lines({*diagnosis.finding, diagnosis.sites}, symbols));
  if (diagnosis.finding && diagnosis.finding->id == "stall" && !diagnosis.finding->hosts.empty())
    text += fmt::format("others wait for {}\n", name_ranks(diagnosis.finding->ranks));
  if (diagnosis.finding && diagnosis.finding->id == "transport-stall")
    text += fmt::format("the calls of {} match, and wait for the transport\n", name_ranks(diagnosis.finding->ranks));
  for (const auto& line : describe_groups(group_by_stack(job.threads), 8)) text += printable(line) + "\n";
  return text;
}

}  // namespace mpitune
