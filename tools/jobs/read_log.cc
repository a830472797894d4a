#include "tools/jobs/read_log.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include <filesystem>
#include <mutex>
#include <span>

#include "common/containers.h"
#include "common/fd.h"
#include "common/files.h"
#include "tracing/job/parallel.h"

namespace mpitune::jobs {
namespace {

void add_record(std::string_view text, Log& log) {
  try {
    log.records.push_back(parse_job_record(text));
  } catch (const LaterJobRecord&) {
    ++log.skipped.later_format;
  } catch (const std::exception&) {
    ++log.skipped.damaged;
  }
}

void read_record_file(int folder, const std::string& name, Log& log) {
  // O_NONBLOCK, or opening a FIFO would wait for a writer.
  const Fd file(openat(folder, name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
  if (!file && errno == ENOENT) return;
  if (!file && errno == EACCES) return void(++log.skipped.unreadable);
  struct stat status {};
  std::array<char, kLargestJobRecord> text;
  const bool may_be_record =
      file && fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= std::ssize(text);
  const ssize_t size = may_be_record ? read(file.get(), text.data(), text.size()) : 0;
  const size_t before = log.records.size();
  add_record({text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}, log);
  // A file of root's may be a copy of anybody's.
  if (log.records.size() > before && status.st_uid != 0) log.records.back().uid = status.st_uid;
}

void read_folder(const std::string& path, Log& log) {
  constexpr size_t kFilesAtOnce = 512;
  const Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) throw_errno("cannot list " + path);
  Strings names = list_folder(path);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  log.records.reserve(log.records.size() + names.size());
  std::mutex lock;
  in_parallel((names.size() + kFilesAtOnce - 1) / kFilesAtOnce, [&](size_t batch) {
    Log part;
    for (size_t i = batch * kFilesAtOnce; i < std::min(names.size(), (batch + 1) * kFilesAtOnce); ++i)
      read_record_file(folder.get(), names[i], part);
    const std::lock_guard held(lock);
    std::move(part.records.begin(), part.records.end(), std::back_inserter(log.records));
    log.skipped.damaged += part.skipped.damaged;
    log.skipped.unreadable += part.skipped.unreadable;
    log.skipped.later_format += part.skipped.later_format;
  });
}

// A record stands alone, or after syslog's heading. Other programs' lines are passed over.
void read_line(std::string_view line, Log& log) {
  const size_t start = line.find('{');
  if (start == 0 || (start != std::string_view::npos && contains(line.substr(0, start), "mpitune")))
    add_record(line.substr(start), log);
}

// Only the start of an overlong line is kept, which then counts as damaged.
void read_lines(int file, const std::string& name, Log& log) {
  std::string line;
  std::array<char, 65536> block;
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(file, block.data(), block.size()))) != 0;) {
    if (size < 0) throw_errno("cannot read " + name);
    for (std::string_view rest(block.data(), static_cast<size_t>(size));;) {
      const size_t end = rest.find('\n');
      line += rest.substr(0, std::min(end, kLargestJobRecord - line.size()));
      if (end == std::string_view::npos) break;
      read_line(line, log);
      line.clear();
      rest.remove_prefix(end + 1);
    }
  }
  read_line(line, log);
}

// The name in a record is only what its job has said.
void name_users(std::span<JobRecord> records) {
  std::map<uint64_t, std::string> names;
  for (JobRecord& record : records) {
    const auto [known, is_new] = names.try_emplace(record.uid);
    if (is_new) {
      const passwd* const entry = getpwuid(static_cast<uid_t>(record.uid));
      known->second = entry != nullptr ? entry->pw_name : std::to_string(record.uid);
    }
    record.user = known->second;
  }
}

using Records = std::vector<JobRecord*>;

// Launchers name runs after ports and process ids, which come again. So a part goes to the nearest job in time.
void merge_run(std::span<JobRecord* const> run, Records& jobs) {
  constexpr uint64_t kLongestStart = 3600;  // seconds, from a job's first host to its last
  std::multimap<uint64_t, JobRecord*> by_start;
  for (JobRecord* record : run) {
    if (!record->is_part) by_start.emplace(record->started, record);
  }
  for (JobRecord* part : run) {
    if (!part->is_part) continue;
    const auto distance = [&](auto job) {
      return std::max(job->first, part->started) - std::min(job->first, part->started);
    };
    auto job = by_start.lower_bound(part->started);
    if (job != by_start.begin() && (job == by_start.end() || distance(std::prev(job)) < distance(job))) --job;
    if (job != by_start.end() && distance(job) <= kLongestStart) {
      merge_job_record(*job->second, *part);
    } else {
      by_start.emplace(part->started, part);
    }
  }
  for (const auto& job : by_start) jobs.push_back(job.second);
}

}  // namespace

void read_log(const std::string& place, Log& log) {
  const size_t before = log.records.size();
  if (std::error_code ignored; place == "-") {
    read_lines(STDIN_FILENO, "stdin", log);
  } else if (std::filesystem::is_directory(place, ignored)) {
    read_folder(place, log);
  } else {
    const Fd file(open(place.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw_errno("cannot read " + place);
    read_lines(file.get(), place, log);
  }
  name_users(std::span(log.records).subspan(before));
}

std::vector<JobRecord> merge_into_jobs(std::vector<JobRecord> records, uint64_t now) {
  constexpr uint64_t kLateness = 60;  // seconds, for a slow log and clocks that differ
  Records latest;
  latest.reserve(records.size());
  for (JobRecord& record : records) latest.push_back(&record);
  sort_stably(latest, [](const JobRecord* one, const JobRecord* other) {
    return std::tie(one->uid, one->run, one->writer, other->revision) <
           std::tie(other->uid, other->run, other->writer, one->revision);
  });
  const auto same_run = [](const JobRecord* one, const JobRecord* other) {
    return one->uid == other->uid && one->run == other->run;
  };
  const auto same_writer = [&](const JobRecord* one, const JobRecord* other) {
    return same_run(one, other) && one->writer == other->writer;
  };
  latest.erase(std::unique(latest.begin(), latest.end(), same_writer), latest.end());

  Records merged;
  for (auto first = latest.begin(); first != latest.end();) {
    const auto end =
        std::find_if(first, latest.end(), [&](const JobRecord* other) { return !same_run(*first, other); });
    merge_run({first, end}, merged);
    first = end;
  }
  sort_stably(merged, [](const JobRecord* one, const JobRecord* other) { return one->started < other->started; });
  std::vector<JobRecord> jobs;
  jobs.reserve(merged.size());
  for (JobRecord* job : merged) {
    if (job->outcome == JobOutcome::kRunning && now - kLateness > job->next_revision_by)
      job->outcome = JobOutcome::kKilled;
    jobs.push_back(std::move(*job));
  }
  return jobs;
}

}  // namespace mpitune::jobs
