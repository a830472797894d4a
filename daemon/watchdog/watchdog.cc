#include "daemon/watchdog/watchdog.h"

#include <sys/wait.h>

#include <csignal>
#include <limits>

#include "common/debug_log.h"
#include "common/files.h"
#include "daemon/diagnosis/loaded_libraries.h"
#include "daemon/diagnosis/merged_view.h"
#include "daemon/diagnosis/other_jobs.h"
#include "daemon/diagnosis/source_lines.h"
#include "daemon/watchdog/last_states.h"
#include "daemon/watchdog/launcher_calls.h"
#include "daemon/watchdog/views.h"
#include "platform/processes.h"
#include "protocol/launcher_mismatch.h"
#include "tuner/cache/cache.h"

namespace mpitune {
namespace {

constexpr double kLookEvery = 0.25;
constexpr double kTimeoutsUntilEnd = 5;

// Not by Ctrl-C, a time limit, the launcher or the kernel's want of memory. In doubt it did not.
bool failed_by_itself(const WatchedRank& rank) {
  const std::optional<int> status = rank.exit ? rank.exit->status() : std::nullopt;
  if (!status) return false;
  if (WIFSIGNALED(*status)) return has(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}, WTERMSIG(*status));
  return WEXITSTATUS(*status) != 0 && !rank.state.handles_cancellation;
}

}  // namespace

double Watchdog::limit_for(const WatchedRank& rank) const {
  const Settings& settings = recorder_.job().settings;
  const double roll_call = 2 * settings.init_limit(rank.metadata.ranks) + 5;
  switch (rank.state.phase) {
    case Phase::kRollCall:  // both have limits of their own, which must run out first
      return roll_call;
    case Phase::kTuning:
      return settings.tuning_limit(rank.metadata.ranks) + 30;
    case Phase::kBeforeInit:
    case Phase::kInit:
      return settings.init_limit(rank.metadata.ranks) + (rank.state.missed_roll_call ? roll_call : 0);
    case Phase::kRunning:
      break;
  }
  return settings.stall_timeout;
}

void Watchdog::track_progress() {
  bool waiting = false;
  for (auto& rank : ranks_) {
    for (auto& watched : rank.event_buffers) {
      const uint64_t progress = rank.progress_of(watched);
      const uint64_t polls = watched.event_buffer.polls().get();
      const bool was_polling = watched.is_polling();
      const bool has_polled = std::exchange(watched.polls_seen, polls) != polls;
      if (has_polled) watched.polled_at = now_seconds();
      if (has_polled && !was_polling) watched.still.restart();
      if (std::exchange(watched.seen, progress) != progress) {
        watched.polled_at = 0;
        watched.still.restart();
        watched.next_look = 1;
        if (reported_ && reported_->thread == &watched) clear_report();
      }
      waiting |= watched.still.seconds() > 2 * kLookEvery;
    }
  }
  // A rank that is suspended, or sits at a breakpoint, holds up the others through no fault of the job's.
  if (!waiting || !any(ranks_, [](const WatchedRank& rank) { return rank.is_live() && process_is_stopped(rank.pid); }))
    return;
  for (auto& rank : ranks_) {
    for (auto& watched : rank.event_buffers) watched.still.restart();
  }
}

void Watchdog::look() {
  for (auto& rank : ranks_) {
    if (!rank.exit) rank.exit.emplace(rank.pid);
    if (rank.last_words() == nullptr || rank.last_words()->stage != LastWords::kSpoken) continue;
    const bool reads_stack = !over_ && !std::exchange(has_read_a_last_stack_, true);
    if (reads_stack) look_for_two_mpis(rank, modules_of(rank.pid));  // one may have been opened after MPI_Init
    hear_last_words(rank, reads_stack);
  }
  link_.serve(any(ranks_, [](const WatchedRank& rank) { return rank.greeted && rank.state.phase >= Phase::kInit; }));
  if (over_ || now_seconds() - looked_at_ < kLookEvery) return;
  looked_at_ = now_seconds();
  track_progress();
  keep_last_states();
  look_for_lost_hosts();
  look_for_unanswered_connections();

  // Rank 0's host goes first, since its cache is the one that the next start reads.
  const double delay =
      any(ranks_, [](const WatchedRank& rank) { return rank.greeted && rank.metadata.rank == 0; }) ? 0 : 1;
  for (auto& rank : ranks_) {
    for (auto& watched : rank.event_buffers) {
      if (!over_ && rank.is_live() && watched.still.seconds() >= watched.next_look * limit_for(rank) + delay &&
          is_waiting(recorder_.job(), rank, watched)) {
        return investigate(rank, watched);
      }
    }
  }
}

// Most hung jobs are killed before any timeout has passed, and can then be explained only from what was saved.
void Watchdog::keep_last_states() {
  constexpr double kBlockedFor = 1.5;
  constexpr double kOtherHostsKeepWithin = 0.5;
  const double now = now_seconds();
  const bool samples = now - sampled_at_ >= 1;
  if (samples) sampled_at_ = now;
  std::vector<WatchedRank*> blocked;
  for (auto& rank : ranks_) {
    if (!rank.is_live()) continue;
    if (samples) rank.usage.sample_memory();
    forget_view_if_moved(rank);
    for (auto& watched : rank.event_buffers) {
      const double waited = watched.still.seconds();
      if (waited < std::max(kBlockedFor, rank.keep_again_at) || !is_waiting(recorder_.job(), rank, watched)) continue;
      if (rank.keep_again_at == 0 && !wants_checkpoint_at_) wants_checkpoint_at_ = now + kOtherHostsKeepWithin;
      rank.keep_again_at = waited + std::clamp(waited, 10.0, 600.0);
      blocked.push_back(&rank);
      break;
    }
  }
  keep_views_of(blocked, recorder_.job());
  const bool is_due = wants_checkpoint_at_ && now >= *wants_checkpoint_at_;
  if (is_due) wants_checkpoint_at_.reset();
  if (recorder_.take_new_finding() || is_due) other_hosts().wish_for_checkpoint();
}

// A scheduler may end the job before the stall timeout. A network may also come back, so the job is not ended yet.
void Watchdog::look_for_lost_hosts() {
  constexpr double kBlockedFor = 10;
  if (has_looked_for_lost_hosts_ || reported_ || !link_.may_have_lost_a_host()) return;
  for (auto& rank : ranks_) {
    for (auto& watched : rank.event_buffers) {
      if (!rank.is_live() || watched.still.seconds() < kBlockedFor || !is_waiting(recorder_.job(), rank, watched))
        continue;
      has_looked_for_lost_hosts_ = true;
      const std::optional<JobView> job = look_at_job(rank, watched);
      watched.next_look = 1;
      if (!job || job->lost_hosts.empty()) return;
      recorder_.announce(rank, diagnose_lost_hosts(*job).finding.value_or(Finding()));
      reported_ = Report{&rank, &watched, ""};
      return;
    }
  }
}

// The kernel gives a connection up after about two minutes, long before the usual stall timeout. The MPI may then try
// another network, so the job is not ended for it.
void Watchdog::look_for_unanswered_connections() {
  constexpr double kBlockedFor = 10;
  constexpr double kKernelTriesFor = 130;
  const Hello& job = recorder_.job();
  const double blocked_for = std::min(kBlockedFor, job.settings.stall_timeout);
  if (reported_ || now_seconds() - read_connections_at_ < blocked_for) return;
  std::optional<Connections> connections;
  for (auto& rank : ranks_) {
    if (!rank.is_live() || !rank.state.has_other_job) continue;
    for (auto& watched : rank.event_buffers) {
      const double waited = watched.still.seconds();
      if (waited < blocked_for || waited > kKernelTriesFor || !is_waiting(job, rank, watched)) continue;
      read_connections_at_ = now_seconds();
      if (!connections) connections = read_connections();
      const std::string call = rank.state.phase == Phase::kRunning ? current_call(job, watched) : "MPI_Init";
      std::optional<Finding> finding =
          explain_unanswered_connection({.rank = rank.metadata.rank, .host = job.host, .call = call, .waited = waited},
                                        job.mpi, without_others_attempts(*connections, rank.pid), list_interfaces());
      if (!finding) break;
      finding->subject = call;
      recorder_.announce(rank, *finding);
      reported_ = Report{&rank, &watched, call, finding};
      return;
    }
  }
}

void Watchdog::look_for_two_mpis(WatchedRank& rank, const Strings& modules) {
  const std::optional<Finding> finding = rank.has_two_mpis ? std::nullopt : explain_two_mpis(modules);
  if (!finding) return;
  rank.has_two_mpis = true;
  recorder_.announce(rank, *finding);
}

void Watchdog::note_arrival(WatchedRank& rank) {
  const Strings modules = modules_of(rank.pid);
  begin_last_state(rank, modules);
  look_for_two_mpis(rank, modules);
}

std::optional<Finding> Watchdog::corrected(const WatchedRank& rank, Finding finding) const {
  if (finding.id == "launcher-mismatch" && rank.has_two_mpis) return std::nullopt;
  if (finding.id != "ranks-absent") return finding;
  std::optional<Finding> unreached = explain_unreached_hosts(rank, recorder_.job());
  if (!unreached) return finding;
  unreached->ranks = std::move(finding.ranks);
  return unreached;
}

// Open MPI tries for ever to accept a connection, and prints each failure. It goes on once the limit is higher.
void Watchdog::free_ranks_without_descriptors(JobView& view) {
  for (auto& rank : ranks_) {
    if (!rank.is_live() || !rank.usage.raise_descriptor_limit()) continue;
    for (ThreadView& thread : view.threads) {
      if (thread.rank == rank.metadata.rank && thread.limit) thread.limit->what += ", which mpitune has now raised";
    }
  }
}

Answers Watchdog::view(bool for_diagnosis) {
  was_examined_ |= for_diagnosis;
  for (auto& rank : ranks_) {
    for (auto& watched : rank.event_buffers) {
      const double timeouts = watched.still.seconds() / limit_for(rank);
      if (!for_diagnosis || timeouts < 0.5 || !is_waiting(recorder_.job(), rank, watched)) continue;
      const bool look_again = rank.state.phase != Phase::kRunning && timeouts < kTimeoutsUntilEnd - 0.5;
      watched.next_look = look_again ? kTimeoutsUntilEnd : std::numeric_limits<double>::infinity();
    }
  }
  JobView view = view_ranks(ranks_, recorder_.job());
  if (for_diagnosis && recorder_.job().settings.mode == Mode::kOn) free_ranks_without_descriptors(view);
  return view_as_answers(view);
}

// Nothing if another host was quicker, which this one then answers, or if a rank is stopped.
std::optional<JobView> Watchdog::look_at_job(const WatchedRank& rank, WatchedThread& thread) {
  std::optional<Answers> views = other_hosts().gather_views();
  if (!views || over_) return std::nullopt;
  link_.add_lost_root(*views);
  JobView job = view_from_answers(*views);
  job.attendance = rank.state.attendance;
  job.limit = limit_for(rank);
  if (!any(job.threads, [](const ThreadView& seen) { return seen.stopped; })) return job;
  thread.still.restart();
  thread.next_look = 1;
  return std::nullopt;
}

void Watchdog::investigate(WatchedRank& rank, WatchedThread& thread) {
  log_info("rank {} has not moved for {}; looking at the whole job", rank.metadata.rank,
           format_seconds(thread.still.seconds()));
  std::optional<JobView> job = look_at_job(rank, thread);
  if (!job) return;
  if (rank.state.phase != Phase::kRunning) return act_on(diagnose_start_up(*job), *job, rank, thread);
  Diagnosis diagnosis = diagnose_stall(*job);
  if (diagnosis.is_proven) {
    // A proof may end the job, so it must hold again when everything has been read anew.
    sleep_seconds(kLookEvery);
    track_progress();
    if (job = look_at_job(rank, thread); !job) return;
    diagnosis = diagnose_stall(*job);
  }
  if (diagnosis.finding && !diagnosis.is_proven && reported_ && reported_->cause)
    diagnosis = {.finding = reported_->cause};
  if (diagnosis.finding) act_on(diagnosis, *job, rank, thread);
}

void Watchdog::act_on(const Diagnosis& diagnosis, const JobView& job, WatchedRank& rank, WatchedThread& thread) {
  const bool starting = rank.state.phase != Phase::kRunning;
  if (diagnosis.finding) {
    Symbols symbols;
    Finding finding = with_source_lines({*diagnosis.finding, diagnosis.sites}, symbols);
    // A program that waits long in a loop is reported once for each call that it waits in.
    if (!starting && finding.severity != Severity::kError) finding.subject = current_call(recorder_.job(), thread);
    if (diagnosis.blames_transport) mark_bad(rank, starting ? "hung in MPI_Init" : "stalled with matching calls");
    recorder_.announce(rank, corrected(rank, finding).value_or(finding));
    reported_ = Report{&rank, &thread, finding.subject};
  }
  const Settings& settings = recorder_.job().settings;
  const bool is_overdue = starting && thread.still.seconds() >= kTimeoutsUntilEnd * job.limit;
  // A host whose proxy has never called back is not late.
  const bool hopeless = diagnosis.is_confirmed ||
                        (is_overdue && (!diagnosis.may_be_late || explain_unreached_hosts(rank, recorder_.job())));
  const bool debugged = any(job.threads, [](const ThreadView& seen) { return seen.traced; });
  log_info("the diagnosis is {}: proven {}, confirmed {}, under a debugger {}",
           diagnosis.finding ? diagnosis.finding->id : "nothing", diagnosis.is_proven, diagnosis.is_confirmed,
           debugged);
  if (settings.mode == Mode::kOn && !debugged &&
      (settings.on_hang == OnHang::kAbort || (settings.on_hang == OnHang::kAuto && hopeless))) {
    if (starting) confirm_mark(rank);
    end_job(rank);
  }
}

void Watchdog::mark_bad(const WatchedRank& rank, const std::string& what) {
  if (rank.state.cache_entry.empty()) return;
  log_info("marking \"{}\" in the cache: it {}", rank.state.candidate.candidate, what);
  mark_ = rank.state.candidate;
  mark_->what = what;
  Cache(recorder_.job().settings).mark_bad(rank.state.cache_entry, *mark_);
}

// The init will now never turn out to have been slow.
void Watchdog::confirm_mark(const WatchedRank& rank) {
  if (!mark_) return;
  mark_->confirmed = true;
  Cache(recorder_.job().settings).mark_bad(rank.state.cache_entry, *mark_);
}

void Watchdog::clear_report() {
  const Report report = *std::exchange(reported_, std::nullopt);
  if (mark_)
    Cache(recorder_.job().settings).unmark(report.rank->state.cache_entry, *std::exchange(mark_, std::nullopt));
  recorder_.announce(*report.rank, {.id = "stall-cleared",
                                    .severity = Severity::kNote,
                                    .message = "the job has moved on; it was slow, not stuck",
                                    .remedy = "raise MPITUNE_INIT_TIMEOUT or MPITUNE_STALL_TIMEOUT if this is normal",
                                    .subject = report.subject});
}

void Watchdog::note_finish(WatchedRank& rank) {
  rank.metadata.last_state.clear();
  if (reported_ && reported_->rank == &rank) clear_report();
}

// The launcher ends all ranks when one has died, and another's death may be complete sooner than that one's.
std::vector<int> Watchdog::first_to_go() const {
  std::map<uint64_t, std::vector<int>> by_time;
  for (const auto& rank : ranks_) {
    if (rank.greeted) by_time[rank.hung_up_at].push_back(rank.metadata.rank);
  }
  return by_time.begin()->second;
}

void Watchdog::explain_early_death(WatchedRank& rank) {
  const auto& spans = rank.metadata.spans;
  const auto step = std::find_if(spans.begin() + std::min<ptrdiff_t>(std::ssize(spans), 1), spans.end(),
                                 [](const Span& span) { return span.end == 0; });
  if (step == spans.end()) return;
  const std::string& host = recorder_.job().host;
  recorder_.announce(
      rank, {.id = "init-failed",
             .severity = Severity::kError,
             .message = fmt::format("the job ended during mpitune's {}, before the MPI's own MPI_Init", step->name),
             .evidence = {fmt::format("on {}, the first seen to go: {}", host, name_ranks(first_to_go()))},
             .remedy = "see what the launcher says ended it; to rule out mpitune: export MPITUNE_MODE=off",
             .subject = "before the init"});
}

void Watchdog::note_death(WatchedRank& rank) {
  log_info("rank {} has gone without MPI_Finalize (phase: {})", rank.metadata.rank, name_of(rank.state.phase));
  // The launcher ends the others, wherever they are, and that says nothing about their settings.
  const bool is_first =
      !any(ranks_, [](const WatchedRank& other) { return other.metadata.exit_state == ExitState::kKilled; });
  rank.metadata.last_seen = clock_ns();
  rank.metadata.exit_state =
      reported_ || (was_examined_ && rank.state.phase != Phase::kRunning) ? ExitState::kHung : ExitState::kKilled;
  end_last_state(rank, recorder_.job());
  if (over_ || rank.state.phase == Phase::kRunning || was_examined_ || rank.has_two_mpis) return;
  // With a rank missing, the others were only waiting for it when the launcher ended them.
  const bool some_absent = rank.state.attendance == Attendance::kSomeAbsent;
  if (rank.state.phase == Phase::kInit && !mark_ && !some_absent && rank.state.speaks_to_launcher &&
      failed_by_itself(rank))
    mark_bad(rank, "died in MPI_Init");
  if (!is_first) return;
  if (rank.state.phase != Phase::kInit) return explain_early_death(rank);
  const Hello& job = recorder_.job();
  if (!rank.state.speaks_to_launcher)
    return recorder_.announce(rank, explain_launcher_mismatch(job.launcher, job.mpi, 0));
  if (some_absent) return;
  recorder_.announce(
      rank,
      {.id = "init-failed",
       .severity = Severity::kError,
       .message = fmt::format("the job ended during MPI_Init; the first rank to exit was on host \"{}\"", job.host),
       .remedy = mark_ ? fmt::format("start it again; if this happens twice, \"{}\" will be avoided", mark_->candidate)
                       : "see which transports start with `mpitune tune -- LAUNCHER ARGS`",
       .ranks = {rank.metadata.rank},
       .hosts = {job.host}});
}

void Watchdog::settle_rank(WatchedRank& rank, ExitState exit_state) {
  if (!rank.is_live()) return;
  rank.metadata.last_seen = clock_ns();
  rank.metadata.exit_state = exit_state;
  end_last_state(rank, recorder_.job());
}

void Watchdog::settle(ExitState exit_state) {
  over_ = true;
  for (auto& rank : ranks_) settle_rank(rank, exit_state);
}

void Watchdog::end_job(WatchedRank& rank) {
  const std::string folder = other_hosts().results_folder();
  recorder_.announce(rank, {.id = "job-ended",
                            .severity = Severity::kError,
                            .message = fmt::format("ending the hung job with status {}{}", kExitHang,
                                                   folder.empty() ? "" : "; its report and trace are in " + folder),
                            .remedy = "export MPITUNE_ON_HANG=report  # to keep a hung job for a debugger"});
  other_hosts().end_job(ExitState::kHung);
  // One request is enough where the launcher listens. The others are for ranks that are jobs of their own.
  rank.order(kExitHang);
  for (Stopwatch waited; process_is_alive(rank.pid) && waited.seconds() < 2;) sleep_seconds(0.02);
  for (const auto& other : ranks_) other.order(kExitHang);
}

}  // namespace mpitune
