#include "pmpi/watchdog/recorder.h"

#include <fcntl.h>

#include "common/files.h"
#include "common/layout.h"
#include "tracing/journal/file.h"
#include "tracing/journal/totals.h"

namespace mpitune {
namespace {

// Between the final writes, a flight journal has only this many of each thread's records, to spare the file system.
constexpr uint64_t kRecordsEachSecond = 256;
// A full journal grows by each note, so one that differs only in its totals is written seldom.
constexpr double kSecondsBetweenNotes = 10;
constexpr size_t kLargestWrite = size_t{1} << 20U;

std::vector<const Lane*> lanes_of(const WatchedRank& rank) {
  std::vector<const Lane*> lanes;
  lanes.reserve(rank.lanes.size());
  for (const auto& watched : rank.lanes) lanes.push_back(&watched.lane);
  return lanes;
}

std::vector<uint64_t> ends_of(const std::vector<const Lane*>& lanes) {
  std::vector<uint64_t> ends;
  ends.reserve(lanes.size());
  for (const Lane* lane : lanes) ends.push_back(lane->written());
  return ends;
}

// Those that are used, and those that they were made from. A parent is defined before its children.
std::string communicator_chunks(const WatchedRank& rank, const std::set<uint32_t>& used) {
  std::vector<const CommunicatorNote*> wanted;
  std::set<uint64_t> parents;
  for (auto entry = rank.communicators.rbegin(); entry != rank.communicators.rend(); ++entry) {
    const CommunicatorNote& note = entry->second;
    if (parents.erase(note.id) == 0 && !used.contains(note.number)) continue;
    wanted.push_back(&note);
    if (note.parent != 0) parents.insert(note.parent);
  }
  std::string bytes;
  for (auto note = wanted.rbegin(); note != wanted.rend(); ++note) bytes += journal_chunk(**note);
  return bytes;
}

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
    : job_(std::move(first)),
      ranks_(ranks),
      host_{.name = job_.host,
            .run = job_.launcher.run,
            .wall_offset_ns = static_cast<int64_t>(clock_ns(CLOCK_REALTIME) - clock_ns()),
            .wants_trace = job_.settings.trace != Trace::kOff,
            .functions = job_.functions},
      full_(job_.settings.trace == Trace::kFull && job_.settings.mode == Mode::kOn) {
  scale_.add(TickScale::read_both());
}

std::string Recorder::exchange_path(const std::string& name) const {
  return OutputFolder::exchange_path_in(folder_ ? folder_->path() : job_.folder, name);
}

void Recorder::open_folder() {
  if (std::exchange(tried_folder_, true)) return;
  try {
    folder_.emplace(agreed_folder(job_), host_.run, host_.name, job_.launcher.rank);
    writing_ = true;
    if (!full_) return;
    file_.reset(open(folder_->journal_path().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    if (!file_) throw_errno("cannot write " + folder_->journal_path());
    pending_ = journal_header(host_);
  } catch (const Error& error) {
    turn_off(error.what());
  }
}

void Recorder::turn_off(const std::string& cause) {
  writing_ = false;
  patience_ms_ = kIdlePatienceMs;
  pending_.clear();
  off_because_ = cause;
}

void Recorder::add_communicator(WatchedRank& rank, const CommunicatorNote& note) {
  if (full_ && writing_) pending_ += journal_chunk(note);
  rank.communicators[note.number] = note;
  if (rank.communicators.size() > kCommunicatorsKept) rank.communicators.erase(rank.communicators.begin());
}

bool Recorder::add_finding(WatchedRank& rank, const Finding& finding) {
  open_folder();
  rank.note.findings.push_back({clock_ns(), finding});
  rank.note_changed = true;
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
  if (any(ranks_, [&](const WatchedRank& rank) { return rank.greeted && has(ranks, rank.note.rank); })) return true;
  // A journal is named after the first rank of its host, which is enough to tell a late host from one without mpitune.
  Strings names = folder_ ? folder_->open_journals() : Strings();
  if (folder_) append(names, list_folder(folder_->path() + "/journals"));
  return any(names, [&](std::string name) {
    if (name.ends_with(".journal")) name.erase(name.rfind('.'));
    return has(ranks, parse_integer(name.substr(name.rfind('.') + 1)).value_or(-1));
  });
}

const TickScale* Recorder::scale_for(const Lane& lane) const {
  return lane.clock() == Lane::Clock::kCounter ? &scale_ : nullptr;
}

std::vector<uint64_t> Recorder::refresh(WatchedRank& rank) {
  if (rank.is_live()) rank.note.last_seen = clock_ns();
  rank.note_changed = false;
  const std::vector<const Lane*> lanes = lanes_of(rank);
  sum_calls(rank.note, lanes, host_.functions, scale_);
  std::erase(host_.in_step, rank.note.rank);
  std::vector<uint64_t> ends = ends_of(lanes);
  for (int tries = 0; tries < 3; ++tries) {
    rank.note.traffic = sum_traffic(lanes);
    if (const auto before = std::exchange(ends, ends_of(lanes)); before == ends && !any(lanes, may_lack_a_count)) {
      host_.in_step.push_back(rank.note.rank);
      break;
    }
  }
  scale_.add(TickScale::read_both());
  return ends;
}

// A flight journal stays bounded because each write replaces it.
void Recorder::save(bool whole_rings) {
  std::string bytes;
  for (auto& rank : ranks_) {
    if (!rank.greeted) continue;
    const std::vector<uint64_t> ends = refresh(rank);
    std::set<uint32_t> used;
    for (uint32_t number = 0; host_.wants_trace && number < ends.size(); ++number) {
      const Lane& lane = rank.lanes[number].lane;
      if (!lane.is_recorded()) continue;
      const uint64_t end = ends[number];
      auto slice = lane.read(end - std::min(end, whole_rings ? Lane::kFlightRecords : kRecordsEachSecond));
      // A thread that is still running may have overwritten all of them by now.
      if (slice.first < end) slice.records.resize(std::min<uint64_t>(slice.records.size(), end - slice.first));
      if (slice.first + slice.records.size() != end) std::erase(host_.in_step, rank.note.rank);
      append_records(bytes, rank.note.rank, number, slice.first, slice.records, scale_for(lane));
      for (const auto& record : slice.records) {
        used.insert(record.communicator);
        if (record.kind == RecordKind::kWindowSync) used.insert(static_cast<uint32_t>(record.second));
      }
    }
    bytes += journal_chunk(rank.note) + communicator_chunks(rank, used);
  }
  // Damage to the one note would cost all the records, so the last write has it twice.
  replace_file(folder_->journal_path(), journal_header(host_) + bytes + (whole_rings ? journal_chunk(host_) : ""));
}

void Recorder::append_lane(int rank, uint32_t number, Lane& lane, uint64_t until) {
  for (uint64_t next = lane.consumed(); next < until; lane.consume(next)) {
    // The ring wraps at a multiple of this, so these records lie in a row.
    const uint64_t end = std::min(until, (next / Lane::kFlightRecords + 1) * Lane::kFlightRecords);
    const size_t before = pending_.size();
    append_records(pending_, rank, number, next, {&lane.record(next), end - next}, scale_for(lane));
    std::atomic_thread_fence(std::memory_order_acquire);
    if (!lane.is_lossless()) {  // its thread no longer waits for us, and may have overwritten them
      pending_.resize(before);
      const auto slice = lane.read(next);
      append_records(pending_, rank, number, slice.first, slice.records, scale_for(lane));
      return lane.consume(slice.first + slice.records.size());
    }
    next = end;
  }
}

void Recorder::append_new(bool with_notes) {
  const auto write_pending = [this] {
    write_all(file_.get(), pending_);
    pending_.clear();
  };
  for (auto& rank : ranks_) {
    if (!rank.greeted) continue;
    const bool noted = with_notes || rank.note_changed;
    const std::vector<uint64_t> ends = noted ? refresh(rank) : ends_of(lanes_of(rank));
    scale_.add(TickScale::read_both());
    for (uint32_t number = 0; number < ends.size(); ++number) {
      Lane& lane = rank.lanes[number].lane;
      if (lane.is_recorded()) append_lane(rank.note.rank, number, lane, ends[number]);
    }
    // After the records, so that a journal which is cut short never claims that it is whole.
    if (noted) pending_ += journal_chunk(rank.note);
    if (pending_.size() > kLargestWrite) write_pending();
  }
  write_pending();
}

// The aim is to find the fullest lane a quarter full. A pause is the longest that a sudden burst can be held up.
void Recorder::adjust_patience(uint64_t fullest) {
  constexpr double kLongestPause = 0.016;
  const double now = now_seconds();
  const double since = now - std::exchange(drained_at_, now);
  const double pause = since * Lane::kFullRecords / 4 / static_cast<double>(fullest + 1);
  patience_ms_ = std::clamp(static_cast<int>(std::min(pause, kLongestPause) * 1000), 1, 2 * patience_ms_);
}

void Recorder::find_cpu_tree() {
  const auto starting = [](const WatchedRank& rank) { return !rank.greeted || rank.state.phase != Phase::kRunning; };
  if (host_.wants_trace && !any(ranks_, starting)) cpu_tree_.start();
  if (auto tree = cpu_tree_.take(0)) {
    host_.cpu_tree = std::move(*tree);
    HostNote so_far = host_;
    so_far.in_step.clear();
    if (full_) pending_ += journal_chunk(so_far);
  }
}

Recorder::Filling Recorder::visit_lanes() {
  uint64_t activity = 0;
  uint64_t fullest = 0;
  for (auto& rank : ranks_) {
    for (auto& watched : rank.lanes) {
      Lane& lane = watched.lane;
      if (lane.clock() == Lane::Clock::kCoarse) lane.tell_time();
      if (!writing_ && lane.is_lossless()) lane.stop_waiting();
      activity += lane.written() + lane.polls().get();
      if (full_ && lane.is_recorded()) fullest = std::max(fullest, lane.written() - lane.consumed());
    }
    // Where the folder cannot be made at all, every host would say the same.
    if (!off_because_.empty() && rank.greeted && (folder_ || rank.note.rank == 0)) {
      announce(rank, feature_off("recording", std::exchange(off_because_, {})));
    }
  }
  return {activity, fullest};
}

bool Recorder::drain() {
  const auto [activity, fullest] = visit_lanes();
  const double now = now_seconds();
  if (now - saved_at_ > 0.9) scale_.add(TickScale::read_both());
  if (!writing_) return false;
  find_cpu_tree();
  const bool notes_changed = any(ranks_, [](const WatchedRank& rank) { return rank.greeted && rank.note_changed; });
  const bool due = now - saved_at_ > 0.9 && (notes_changed || activity != saved_activity_);
  if (full_) adjust_patience(fullest - std::min(fullest, left_waiting_));
  left_waiting_ = fullest;
  if (!due && fullest < Lane::kFullRecords / 16) return false;
  const bool with_notes = due && now - noted_at_ > kSecondsBetweenNotes;
  try {
    full_ ? append_new(with_notes) : save(false);
  } catch (const Error& error) {
    turn_off(error.what());
  }
  left_waiting_ = 0;
  if (with_notes) noted_at_ = now;
  if (due) std::tie(saved_at_, saved_activity_) = std::pair(now, activity);
  return fullest > Lane::kFullRecords * 3 / 4;
}

void Recorder::seal() {
  constexpr double kWaitForCpuTree = 0.03;
  try {
    if (auto tree = cpu_tree_.take(writing_ ? kWaitForCpuTree : 0)) host_.cpu_tree = std::move(*tree);
    scale_.add(TickScale::read_both());
    if (writing_) full_ ? append_new(true) : save(true);
    if (writing_ && full_) write_all(file_.get(), journal_chunk(host_));
    // NFS reports a full disk only at the close.
    if (writing_ && full_ && close(file_.release()) != 0) throw_errno("cannot write " + folder_->journal_path());
  } catch (const Error& error) {
    turn_off(error.what());
  }
  writing_ = false;
  file_.reset();
  drain();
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
