#include "daemon/recorder/recorder.h"

#include "common/debug_log.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/layout.h"

namespace mpitune {
namespace {

// A full journal grows by each metadata, so one that differs only in its totals is written seldom.
constexpr double kSecondsBetweenMetadata = 10;
// The programs of one job may differ, and with them the folder's default name.
std::string agreed_folder(const Hello& job) {
  if (!job.settings.dir.empty() || exists(job.folder)) return job.folder;
  for (const auto& name : list_folder(folder_of(job.folder))) {
    if (name.starts_with("mpitune-") && name.ends_with("-" + job.launcher.job))
      return folder_of(job.folder) + "/" + name;
  }
  return job.folder;
}

}  // namespace

Recorder::Recorder(Hello first, std::list<WatchedRank>& ranks)
    : job_(std::move(first)), ranks_(ranks), journal_(job_, ranks, files_), full_(job_.settings.traces_in_full()) {
  if (!job_.settings.log.empty()) log_.emplace(job_, ranks, journal_);
}

RankSet Recorder::own_ranks() const {
  RankSet ranks;
  for (const auto& rank : ranks_) {
    if (rank.greeted) ranks.add(RankSet::of(rank.metadata.rank));
  }
  return ranks;
}

bool Recorder::has_results() const {
  return any(ranks_,
             [](const WatchedRank& rank) { return rank.greeted && rank.metadata.exit_state != ExitState::kWithdrawn; });
}

bool Recorder::has_lost_a_rank() const {
  return any(ranks_, [](const WatchedRank& rank) {
    return rank.metadata.exit_state == ExitState::kKilled && rank.last.status != 0;
  });
}

void Recorder::open_folder() {
  if (std::exchange(tried_folder_, true)) return;
  try {
    folder_ = files_.run([job = job_] {
      return std::make_shared<OutputFolder>(agreed_folder(job), job.launcher.run, job.host, job.launcher.rank);
    });
    log_info("the output folder is {}", folder_->path());
    if (full_) journal_.open(folder_->journal_path());
  } catch (const Error& error) {
    turn_off(error.what());
  }
}

void Recorder::turn_off(const std::string& cause) {
  log_info("recording stops: {}", cause);
  journal_.give_up();
  patience_ms_ = kIdlePatienceMs;
  if (!std::exchange(is_off_, true)) off_because_ = cause;
}

void Recorder::add_communicator(WatchedRank& rank, const CommunicatorMetadata& metadata) {
  journal_.take_queued_communicators(rank);
  journal_.add_communicator(rank, metadata);
}

bool Recorder::add_finding(WatchedRank& rank, const Finding& finding) {
  has_new_finding_ = true;
  rank.metadata.findings.push_back({clock_ns(), finding});
  rank.metadata_changed = true;
  if (is_suppressed(finding, job_.settings.suppressions)) return false;
  const std::string key = "said-" + digest(finding.id + finding.subject);
  const bool is_first = announced_.insert(key).second && (!claim_ || claim_(key));
  if (is_first && log_) log_->note_finding();
  return is_first;
}

void Recorder::announce(WatchedRank& rank, const Finding& finding) {
  if (add_finding(rank, finding)) print_finding(finding);
}

// The aim is to find the fullest event buffer a quarter full. A pause is the longest that a sudden burst can be held
// up.
void Recorder::adjust_patience(uint64_t fullest) {
  constexpr double kLongestPause = 0.016;
  const double now = now_seconds();
  const double since = now - std::exchange(drained_at_, now);
  const double pause = since * EventBuffer::kFullRecords / 4 / static_cast<double>(fullest + 1);
  patience_ms_ = std::clamp(static_cast<int>(std::min(pause, kLongestPause) * 1000), 1, 2 * patience_ms_);
}

void Recorder::find_cpu_tree() {
  const auto starting = [](const WatchedRank& rank) { return !rank.greeted || rank.state.phase != Phase::kRunning; };
  // A short job would wait for it at its end, for a trace that is most likely thrown away.
  const bool is_wanted = job_.settings.keep == Keep::kAll || now_seconds() - started_at_ > 1;
  if (job_.settings.trace != Trace::kOff && is_wanted && !any(ranks_, starting)) cpu_tree_.start();
  if (auto tree = cpu_tree_.take(0)) journal_.set_cpu_tree(std::move(*tree));
}

Recorder::Filling Recorder::visit_event_buffers() {
  uint64_t activity = 0;
  uint64_t fullest = 0;
  for (auto& rank : ranks_) {
    journal_.take_queued_communicators(rank);
    for (auto& watched : rank.event_buffers) {
      EventBuffer& event_buffer = watched.event_buffer;
      if (event_buffer.clock() == EventBuffer::Clock::kCoarse) event_buffer.tell_time();
      if (!journal_.is_open() && event_buffer.is_lossless()) event_buffer.stop_waiting();
      activity += event_buffer.written() + event_buffer.polls().get();
      if (full_ && event_buffer.is_recorded())
        fullest = std::max(fullest, event_buffer.written() - event_buffer.consumed());
    }
    // Where the folder cannot be made at all, every host would say the same.
    if (!off_because_.empty() && rank.greeted && (folder_ || rank.metadata.rank == 0 || files_.has_hung())) {
      announce(rank, feature_off("recording", std::exchange(off_because_, {})));
    }
  }
  return {activity, fullest};
}

bool Recorder::has_new_metadata() const {
  return any(ranks_, [](const WatchedRank& rank) { return rank.greeted && rank.metadata_changed; });
}

void Recorder::take_samples() {
  journal_.sample_activities();
  std::optional<Finding> crowding = cpu_sampler_.sample(ranks_, job_.launcher.kind);
  if (!crowding) return;
  crowding->hosts = {job_.host};
  for (WatchedRank& rank : ranks_) {
    if (rank.greeted && rank.metadata.rank == crowding->ranks[0]) return announce(rank, *crowding);
  }
}

bool Recorder::drain() {
  const auto [activity, fullest] = visit_event_buffers();
  const double now = now_seconds();
  if (now - clocks_read_at_ > 0.9) {
    journal_.read_clocks();
    clocks_read_at_ = now;
  }
  if (log_) log_->look();
  if (!is_sealed_) take_samples();
  if (!is_sealed_ && !is_off_ && (folder_ || job_.settings.mode == Mode::kOn)) find_cpu_tree();
  if (!journal_.is_open()) return false;

  const bool due = now - saved_at_ > 0.9 && (has_new_metadata() || activity != saved_activity_);
  adjust_patience(fullest - std::min(fullest, left_waiting_));
  left_waiting_ = fullest;
  if (!due && fullest < EventBuffer::kFullRecords / 16) return false;
  const bool with_metadata = due && now - metadata_written_at_ > kSecondsBetweenMetadata;
  try {
    journal_.append_new(with_metadata);
  } catch (const Error& error) {
    turn_off(error.what());
  }
  left_waiting_ = 0;
  if (with_metadata) metadata_written_at_ = now;
  if (due) std::tie(saved_at_, saved_activity_) = std::pair(now, activity);
  return fullest > EventBuffer::kFullRecords * 3 / 4;
}

std::optional<std::string> Recorder::checkpoint() {
  constexpr int kRecordsOfJob = 1 << 20;
  constexpr int kMostRanksInDetail = 4096;
  const uint64_t activity = visit_event_buffers().activity;
  if (full_ || is_sealed_ || (std::exchange(saved_activity_, activity) == activity && !has_new_metadata()))
    return std::nullopt;
  const int ranks = std::max(job_.launcher.size, 1);
  return journal_.latest(std::clamp(kRecordsOfJob / ranks, 4, 256), ranks > kMostRanksInDetail);
}

void Recorder::save(const std::string& name, std::string journal) {
  if (!folder_ || is_off_) return;
  try {
    files_.run(
        [path = folder_->path() + "/journals/" + name, bytes = std::move(journal)] { replace_file(path, bytes); });
  } catch (const Error& error) {
    turn_off(error.what());
  }
}

std::string Recorder::last_journal(bool to_be_sent) {
  constexpr uint64_t kRecordsSent = uint64_t{1} << 24U;  // by the whole job
  constexpr size_t kLargestFullJournalSent = size_t{32} << 20U;
  constexpr double kWaitForCpuTree = 0.03;
  if (auto tree = cpu_tree_.take(kWaitForCpuTree)) journal_.set_cpu_tree(std::move(*tree));
  try {
    if (full_ && folder_ && !is_off_)
      return files_.run(
          [path = folder_->journal_path()] { return read_file(path, kLargestFullJournalSent).value_or(""); });
  } catch (const Error& error) {
    log_info("sending only the latest events: {}", error.what());
  }
  const uint64_t share = to_be_sent ? kRecordsSent / std::max(job_.launcher.size, 1) : UINT64_MAX;
  return journal_.latest(std::min(share, EventBuffer::kFlightRecords));
}

void Recorder::seal_journal() {
  if (log_) log_->look();  // first, since a scheduler that has killed the ranks kills this process next
  if (!folder_ || std::exchange(is_sealed_, true)) return;
  try {
    if (journal_.is_open()) {
      if (auto tree = cpu_tree_.take(0.03)) journal_.set_cpu_tree(std::move(*tree));
      journal_.close();
    }
    if (!full_) save(journal_name(), last_journal(false));
  } catch (const Error& error) {
    turn_off(error.what());
  }
  drain();  // lets the ranks' event buffers go, and tells of a failure
}

void Recorder::seal() {
  seal_journal();
  if (!folder_ || std::exchange(has_left_folder_, true)) return;
  try {
    files_.run([folder = folder_] { folder->seal(); });
  } catch (const Error& error) {
    turn_off(error.what());
  }
}

void Recorder::finish_log() {
  if (log_) log_->finish();
}

void Recorder::convert() {
  if (folder_ && !files_.has_hung()) run_converter();
  finish_log();
}

void Recorder::run_converter() {
  auto [ours, theirs] = log_ ? socket_pair() : std::pair<Fd, Fd>();
  Command command = helper_command("convert", log_ ? theirs.get() : STDERR_FILENO);
  command.arguments.push_back(folder_->path());
  if (log_) command.arguments.emplace_back("record");
  command.descriptors.emplace_back(STDERR_FILENO, STDERR_FILENO);
  const auto status = Child(command).wait(kLongestConversion);
  if (const auto record = log_ ? Channel(std::move(ours)).receive(0) : std::nullopt)
    log_->add(decode<JobRecord>(record->body));
  if (status && !WIFSIGNALED(*status)) return;  // it reports its own errors
  const std::string cause = status ? "its converter died of " + describe_status(*status) : "it took too long";
  print_finding(feature_off("the trace", cause + "; run: mpitune trace " + shell_quote(folder_->path())));
}

}  // namespace mpitune
