#include "pmpi/watchdog/recorder.h"

#include <fcntl.h>

#include "common/files.h"
#include "common/layout.h"
#include "tracing/journal/file.h"

namespace mpitune {
namespace {

// Between the final writes, a flight journal has only this many of each thread's records, to spare the file system.
constexpr uint64_t kRecordsEachSecond = 256;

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
      full_(job_.settings.trace == Trace::kFull && job_.settings.mode == Mode::kOn) {}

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

void Recorder::refresh(WatchedRank& rank) const {
  if (rank.is_live()) rank.note.last_seen = clock_ns();
  rank.note.totals.clear();
  if (!rank.note.spans.empty() && rank.note.spans[0].end != 0) {
    rank.note.totals[rank.note.spans[0].name] = {1, rank.note.spans[0].end - rank.note.spans[0].begin};
  }
  for (const auto& watched : rank.lanes) {
    for (const auto& site : watched.lane.sites()) {
      if (site.key.get() == 0 || site.function() >= host_.functions.size()) continue;
      rank.note.totals[host_.functions[site.function()].name].calls += site.calls.get();
    }
  }
  rank.note_changed = false;
}

// A flight journal stays bounded because each write replaces it.
void Recorder::save(bool whole_rings) {
  std::string bytes = journal_header(host_);
  for (auto& rank : ranks_) {
    if (!rank.greeted) continue;
    refresh(rank);
    bytes += journal_chunk(rank.note);
    std::set<uint32_t> used;
    for (uint32_t number = 0; host_.wants_trace && number < rank.lanes.size(); ++number) {
      const auto slice = rank.lanes[number].lane.read_latest(whole_rings ? Lane::kFlightRecords : kRecordsEachSecond);
      bytes += journal_chunk(rank.note.rank, number, slice);
      for (const auto& record : slice.records) used.insert(record.communicator);
    }
    for (const uint32_t number : used) {
      if (rank.communicators.contains(number)) bytes += journal_chunk(rank.communicators.at(number));
    }
  }
  replace_file(folder_->journal_path(), bytes);
}

void Recorder::append_new(bool with_notes) {
  for (auto& rank : ranks_) {
    if (rank.greeted && with_notes) {
      refresh(rank);
      pending_ += journal_chunk(rank.note);
    }
    for (uint32_t number = 0; number < rank.lanes.size(); ++number) {
      Lane& lane = rank.lanes[number].lane;
      const auto slice = lane.read(lane.consumed());
      if (slice.records.empty()) continue;
      lane.consume(slice.first + slice.records.size());
      write_all(file_.get(), std::exchange(pending_, {}) + journal_chunk(rank.note.rank, number, slice));
    }
  }
  write_all(file_.get(), std::exchange(pending_, {}));
}

bool Recorder::drain() {
  uint64_t records = 0;
  bool filling = false;
  for (auto& rank : ranks_) {
    for (auto& watched : rank.lanes) {
      Lane& lane = watched.lane;
      if (!writing_) lane.stop_waiting();
      records += lane.written();
      filling |= full_ && writing_ && lane.written() - lane.consumed() > Lane::kFullRecords / 16;
    }
    // Where the folder cannot be made at all, every host would say the same.
    if (!off_because_.empty() && rank.greeted && (folder_ || rank.note.rank == 0)) {
      announce(rank, feature_off("recording", std::exchange(off_because_, {})));
    }
  }
  const bool notes_changed = any(ranks_, [](const WatchedRank& rank) { return rank.greeted && rank.note_changed; });
  const bool due = now_seconds() - saved_at_ > 0.9 && (notes_changed || records != saved_records_);
  if (!writing_ || !(due || filling)) return false;
  try {
    full_ ? append_new(due && notes_changed) : save(false);
  } catch (const Error& error) {
    turn_off(error.what());
  }
  if (due) std::tie(saved_at_, saved_records_) = std::pair(now_seconds(), records);
  return filling;
}

void Recorder::seal() {
  try {
    if (writing_) full_ ? append_new(true) : save(true);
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
  if (!Child(command).wait(kLongestConversion)) {
    print_finding(feature_off("the trace", "it took too long; run: mpitune trace " + shell_quote(folder_->path())));
  }
}

}  // namespace mpitune
