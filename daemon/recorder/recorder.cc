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
    : job_(std::move(first)), ranks_(ranks), journal_(job_, ranks), full_(job_.settings.traces_in_full()) {}

std::string Recorder::exchange_path(const std::string& name) const {
  return OutputFolder::exchange_path_in(folder_ ? folder_->path() : job_.folder, name);
}

void Recorder::open_folder() {
  if (std::exchange(tried_folder_, true)) return;
  try {
    folder_.emplace(agreed_folder(job_), job_.launcher.run, job_.host, job_.launcher.rank);
    journal_.open(folder_->journal_path());
  } catch (const Error& error) {
    turn_off(error.what());
  }
}

void Recorder::turn_off(const std::string& cause) {
  log_info("recording stops: {}", cause);
  journal_.give_up();
  patience_ms_ = kIdlePatienceMs;
  off_because_ = cause;
}

void Recorder::add_communicator(WatchedRank& rank, const CommunicatorMetadata& metadata) {
  journal_.add_communicator(metadata);
  rank.communicators[metadata.number] = metadata;
  if (rank.communicators.size() > kCommunicatorsKept) rank.communicators.erase(rank.communicators.begin());
}

bool Recorder::add_finding(WatchedRank& rank, const Finding& finding) {
  open_folder();
  rank.metadata.findings.push_back({clock_ns(), finding});
  rank.metadata_changed = true;
  const std::string key = "said-" + digest(finding.id + finding.subject);
  if (!announced_.insert(key).second) return false;
  try {
    return !folder_ || claim_file(folder_->exchange_path(key));
  } catch (const Error&) {
    return true;
  }
}

void Recorder::announce(WatchedRank& rank, const Finding& finding) {
  if (add_finding(rank, finding)) print_finding(finding);
}

bool Recorder::has_met(const std::vector<int>& ranks) const {
  if (any(ranks_, [&](const WatchedRank& rank) { return rank.greeted && has(ranks, rank.metadata.rank); })) return true;
  // A journal is named after the first rank of its host, which is enough to tell a late host from one without mpitune.
  Strings names = folder_ ? folder_->open_journals() : Strings();
  if (folder_) append(names, OutputFolder::journals_in(folder_->path()));
  return any(names, [&](std::string name) {
    if (name.ends_with(".journal")) name.erase(name.rfind('.'));
    return has(ranks, parse_integer(name.substr(name.rfind('.') + 1)).value_or(-1));
  });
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
  if (job_.settings.trace != Trace::kOff && !any(ranks_, starting)) cpu_tree_.start();
  if (auto tree = cpu_tree_.take(0)) journal_.set_cpu_tree(std::move(*tree));
}

Recorder::Filling Recorder::visit_event_buffers() {
  uint64_t activity = 0;
  uint64_t fullest = 0;
  for (auto& rank : ranks_) {
    for (auto& watched : rank.event_buffers) {
      EventBuffer& event_buffer = watched.event_buffer;
      if (event_buffer.clock() == EventBuffer::Clock::kCoarse) event_buffer.tell_time();
      if (!journal_.is_open() && event_buffer.is_lossless()) event_buffer.stop_waiting();
      activity += event_buffer.written() + event_buffer.polls().get();
      if (full_ && event_buffer.is_recorded())
        fullest = std::max(fullest, event_buffer.written() - event_buffer.consumed());
    }
    // Where the folder cannot be made at all, every host would say the same.
    if (!off_because_.empty() && rank.greeted && (folder_ || rank.metadata.rank == 0)) {
      announce(rank, feature_off("recording", std::exchange(off_because_, {})));
    }
  }
  return {activity, fullest};
}

bool Recorder::drain() {
  const auto [activity, fullest] = visit_event_buffers();
  const double now = now_seconds();
  if (now - saved_at_ > 0.9) journal_.read_clocks();
  if (!journal_.is_open()) return false;
  find_cpu_tree();
  const bool metadata_changed =
      any(ranks_, [](const WatchedRank& rank) { return rank.greeted && rank.metadata_changed; });
  const bool due = now - saved_at_ > 0.9 && (metadata_changed || activity != saved_activity_);
  if (full_) adjust_patience(fullest - std::min(fullest, left_waiting_));
  left_waiting_ = fullest;
  if (!due && fullest < EventBuffer::kFullRecords / 16) return false;
  const bool with_metadata = due && now - metadata_written_at_ > kSecondsBetweenMetadata;
  try {
    journal_.write(with_metadata);
  } catch (const Error& error) {
    turn_off(error.what());
  }
  left_waiting_ = 0;
  if (with_metadata) metadata_written_at_ = now;
  if (due) std::tie(saved_at_, saved_activity_) = std::pair(now, activity);
  return fullest > EventBuffer::kFullRecords * 3 / 4;
}

void Recorder::seal() {
  constexpr double kWaitForCpuTree = 0.03;
  try {
    if (auto tree = cpu_tree_.take(journal_.is_open() ? kWaitForCpuTree : 0)) journal_.set_cpu_tree(std::move(*tree));
    if (journal_.is_open()) journal_.close();
  } catch (const Error& error) {
    turn_off(error.what());
  }
  drain();  // lets the ranks' event buffers go, and tells of a failure
  if (folder_) folder_->seal();
}

void Recorder::convert() {
  if (!folder_) return;
  Command command = helper_command("convert", STDERR_FILENO);
  command.arguments.push_back(folder_->path());
  command.descriptors.emplace_back(STDERR_FILENO, STDERR_FILENO);
  const auto status = Child(command).wait(kLongestConversion);
  if (status && !WIFSIGNALED(*status)) return;  // it reports its own errors
  const std::string cause = status ? "its converter died of " + describe_status(*status) : "it took too long";
  print_finding(feature_off("the trace", cause + "; run: mpitune trace " + shell_quote(folder_->path())));
}

}  // namespace mpitune
