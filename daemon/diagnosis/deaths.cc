// Which rank's death ended a job, and what is known of it.
#include <sys/wait.h>

#include <cstring>

#include "common/containers.h"
#include "daemon/diagnosis/ending.h"
#include "daemon/diagnosis/stack_evidence.h"

namespace mpitune {
namespace {

// Deaths that are closer than this may have been seen in the wrong order, by hosts whose clocks differ.
constexpr int64_t kSameMomentNs = 50'000'000;

bool has_died(const EndedRank& rank) {
  return rank.state.went_at != 0 && has(std::array{ExitState::kKilled, ExitState::kHung}, rank.metadata->exit_state);
}

bool was_asked_to_end(const EndedRank& rank) {
  // A handler for such a signal may exit, while the call that it interrupted is still open.
  return has(std::array{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}, rank.signal()) ||
         (rank.has_exited() && rank.state.handles_cancellation && rank.state.was_inside_call);
}

bool was_killed(const EndedRank& rank) { return !rank.state.status || rank.signal() == SIGKILL; }

// An MPI also aborts a rank whose peer has gone.
bool may_follow_another(const EndedRank& rank) {
  return rank.state.was_inside_call && (rank.has_exited() || rank.signal() == SIGABRT || rank.signal() == SIGPIPE);
}

// How the rank's memory shows that it was killed for it, or "".
std::string memory_evidence(const EndedJob& job, const EndedRank& rank) {
  constexpr uint64_t kLeastGrowth = uint64_t{100} << 20U;
  const Usage& usage = rank.state.usage;
  if (!was_killed(rank)) return "";
  if (usage.was_oom_killed) return "the kernel has counted an out-of-memory kill in its cgroup";
  if (!usage.is_growing || usage.resident < usage.resident_at_start + kLeastGrowth) return "";
  uint64_t on_host = 0;
  size_t much_smaller = 0;
  for (const EndedRank& other : job.ranks) {
    on_host += other.host == rank.host ? other.state.usage.resident : 0;
    much_smaller += other.state.usage.resident < usage.resident / 2 ? 1 : 0;
  }
  if (on_host < usage.memory_limit / 2 && 2 * much_smaller < job.ranks.size()) return "";
  return fmt::format("this is inferred: its memory had grown from {} to {}, and was still growing",
                     format_bytes(usage.resident_at_start), format_bytes(usage.resident));
}

std::string describe_end(const EndedRank& rank) {
  if (rank.has_exited())
    return fmt::format("exited with status {} before MPI_Finalize", WEXITSTATUS(*rank.state.status));
  if (rank.signal() == 0) return "has gone; this kernel has not kept its exit status";
  const char* const name = sigabbrev_np(rank.signal());
  return fmt::format("died of SIG{} ({})", name != nullptr ? name : std::to_string(rank.signal()),
                     strsignal(rank.signal()));
}

std::string remedy_for_death(const EndedRank& rank) {
  const Language language = rank.state.language;
  if (rank.signal() == SIGILL) return "build the program for this host's processor, without -march=native or -xHost";
  if (rank.signal() == SIGPIPE) return "see why the reader of its output, or its peer, has gone";
  if (was_killed(rank)) return "see who sent it: look in the scheduler's log, and in dmesg on " + rank.host;
  if (rank.has_exited() || rank.signal() == SIGABRT)
    return rank.state.was_inside_call ? "read the MPI's message about that call; MPITUNE_CHECK=strict may say more"
                                      : "read what the rank printed last; every rank must reach MPI_Finalize";
  if (language == Language::kPython) return "run with python -X faulthandler, to see the line of Python";
  if (language == Language::kFortran) return "build with -g -fcheck=all (Intel: -g -check all), and run again";
  return "build with -g -fsanitize=address, and run again";
}

}  // namespace

// Without the frames of the handler that has let the daemon look.
Strings describe_last_stack(const Stack& stack) {
  constexpr size_t kMostFrames = 12;
  Strings lines;
  const auto& frames = stack.frames;
  auto frame = std::find_if(frames.begin(), frames.end(), is_mpitunes);
  for (frame = frame == frames.end() ? frames.begin() : frame; frame != frames.end(); ++frame) {
    const bool is_return_from_handler = lines.empty() && frame->function.empty() && frame->shows({"libc."});
    if (!is_mpitunes(*frame) && !is_return_from_handler) lines.push_back("  " + frame->text());
    if (frame->function == "main" || lines.size() == kMostFrames) break;
  }
  if (!lines.empty()) lines.insert(lines.begin(), "its stack:");
  if (!stack.problem.empty()) lines.push_back(stack.problem);
  return lines;
}

int EndedRank::signal() const { return state.status && WIFSIGNALED(*state.status) ? WTERMSIG(*state.status) : 0; }

const EndedRank* first_to_die(const EndedJob& job, bool only_own_doing) {
  std::vector<const EndedRank*> dead;
  for (const EndedRank& rank : job.ranks) {
    if (has_died(rank)) dead.push_back(&rank);
  }
  if (dead.empty()) return nullptr;
  sort_stably(dead, [](auto* one, auto* other) { return one->went_at() < other->went_at(); });
  const bool others_went_on = dead.size() < job.ranks.size();
  const int64_t start = dead[0]->went_at();
  std::erase_if(dead, [&](const EndedRank* rank) { return rank->went_at() > start + kSameMomentNs; });

  const auto first_that = [&](auto holds) {
    const auto found = std::find_if(dead.begin(), dead.end(), [&](const EndedRank* rank) { return holds(*rank); });
    return found != dead.end() ? *found : nullptr;
  };
  if (const auto* own = first_that([](const EndedRank& rank) {
        return !was_killed(rank) && !was_asked_to_end(rank) && !may_follow_another(rank);
      }))
    return own;
  if (first_that(was_asked_to_end) != nullptr) return nullptr;
  const EndedRank* const largest = *std::max_element(dead.begin(), dead.end(), [](auto* one, auto* other) {
    return one->state.usage.resident < other->state.usage.resident;
  });
  if (!memory_evidence(job, *largest).empty()) return largest;
  if (dead[0]->state.launcher_had_gone) return nullptr;
  if (!was_killed(*dead[0])) return dead[0];
  const bool all_at_once = dead.size() > 1 && dead[1]->went_at() == start && !others_went_on;
  return only_own_doing || all_at_once ? nullptr : dead[0];
}

std::string describe_last_call(const EndedRank& rank, Symbols& symbols) {
  const LastState& state = rank.state;
  if (state.last_call.empty()) return "it had made no MPI call since MPI_Init";
  return fmt::format("{} {}, at {}", state.was_inside_call ? "it was inside" : "its last MPI call was", state.last_call,
                     symbols.call_before(state.last_call_site).text());
}

Finding explain_death(const EndedJob& job, const EndedRank& rank, Symbols& symbols) {
  const Usage& usage = rank.state.usage;
  Finding finding{.id = "rank-died",
                  .severity = Severity::kError,
                  .message = fmt::format("rank {} on {} {}", rank.number(), rank.host, describe_end(rank)),
                  .evidence = {describe_last_call(rank, symbols)},
                  .remedy = remedy_for_death(rank),
                  .ranks = {rank.number()},
                  .hosts = {rank.host}};
  if (const std::string evidence = memory_evidence(job, rank); !evidence.empty()) {
    finding.message += usage.was_oom_killed ? ", since memory ran out" : ", probably since memory ran out";
    finding.evidence.push_back(evidence);
    finding.remedy = "ask for more memory (Slurm: --mem), run fewer ranks on each host, or look for a leak";
  }
  finding.evidence.push_back(fmt::format("its peak memory was at least {}, of the {} that its cgroup or host has",
                                         format_bytes(usage.peak_resident), format_bytes(usage.memory_limit)));
  append(finding.evidence, describe_last_stack(rank.state.last_stack));
  return finding;
}

}  // namespace mpitune
