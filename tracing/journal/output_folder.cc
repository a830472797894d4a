#include "tracing/journal/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/files.h"

namespace mpitune {
namespace {

constexpr std::string_view kOpenPrefix = "open-";

std::string in_exchange(const std::string& folder, const std::string& name) {
  return OutputFolder::exchange_path_in(folder, name);
}

// Launchers name runs after process ids, which repeat in containers: hence the look at the finished ranks.
bool belongs_to(const std::string& folder, const std::string& run, int rank) {
  return read_fact(in_exchange(folder, "run")) == run &&
         !has(parse_ranges(read_fact(in_exchange(folder, "finished"))), rank);
}

Strings result_names() {
  return {"report.json", "traces.otf2", "traces.def", "traces.marker", "traces", "traces.pftrace", "journals"};
}

void move_results_aside(const std::string& folder) {
  Strings results = result_names();
  std::erase_if(results, [&](const std::string& name) { return !exists(folder + "/" + name); });
  if (results.empty()) return;
  std::string earlier;
  for (int number = 1; exists(earlier = fmt::format("{}/earlier-{}", folder, number));) ++number;
  make_folders(earlier);
  for (const auto& name : results) {
    if (rename(fmt::format("{}/{}", folder, name).c_str(), fmt::format("{}/{}", earlier, name).c_str()) != 0) {
      throw_errno("cannot move an earlier run's " + name + " aside");
    }
  }
  remove_tree(in_exchange(earlier, ""));
}

}  // namespace

std::string OutputFolder::exchange_path_in(const std::string& folder, const std::string& name) {
  return folder + "/journals/.exchange/" + name;
}

Fd OutputFolder::lock(const std::string& folder) {
  Fd file(open((folder + "/.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644));
  Stopwatch waited;
  for (Backoff backoff; file && flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; backoff.pause()) {
    if (waited.seconds() > 120) throw Error("another process keeps " + folder + " locked");
  }
  return file;
}

std::string OutputFolder::name_for(const std::string& host, int rank) {
  return fmt::format("{}.{}", file_name_for(host), rank);
}

OutputFolder::OutputFolder(std::string path, const std::string& run, const std::string& host, int rank)
    : path_(std::move(path)), name_(name_for(host, rank)) {
  make_folders(path_);
  const Fd locked = lock(path_);
  const std::string subfolder = path_ + "/job-" + run;
  if (!belongs_to(path_, run, rank) && (exists(subfolder) || has_live_writer(path_))) path_ = subfolder;
  if (!belongs_to(path_, run, rank)) {
    move_results_aside(path_);
    make_folders(exchange_path(""));
    replace_file(exchange_path("run"), run);
  }
  open_marker_.reset(
      open(exchange_path(std::string(kOpenPrefix) + name_).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644));
  if (!open_marker_) throw_errno("cannot write in " + path_);
  flock(open_marker_.get(), LOCK_EX | LOCK_NB);
}

Strings OutputFolder::open_journals_in(const std::string& folder) {
  Strings names;
  for (const auto& name : list_folder(in_exchange(folder, ""))) {
    if (name.starts_with(kOpenPrefix)) names.push_back(name.substr(kOpenPrefix.size()));
  }
  return names;
}

bool OutputFolder::has_live_writer(const std::string& folder) {
  return any(open_journals_in(folder), [&](const std::string& name) {
    const Fd marker(open(in_exchange(folder, std::string(kOpenPrefix) + name).c_str(), O_RDONLY | O_CLOEXEC));
    return marker && flock(marker.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  });
}

Strings OutputFolder::journals_in(const std::string& folder) {
  Strings names = list_folder(folder + "/journals");
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".journal"); });
  return names;
}

Strings OutputFolder::journal_paths_in(const std::string& folder) {
  Strings paths = journals_in(folder);
  for (auto& path : paths) path.insert(0, folder + "/journals/");
  return paths;
}

bool OutputFolder::has_other_journals() const {
  return any(journals_in(path_), [this](const std::string& file) { return file != base_name(journal_path()); });
}

void OutputFolder::seal() {
  open_marker_.reset();  // first, or NFS would keep the name until it is closed
  unlink(exchange_path(std::string(kOpenPrefix) + name_).c_str());
}

void OutputFolder::discard(const std::string& folder) {
  for (const auto& name : result_names()) remove_tree(fmt::format("{}/{}", folder, name));
  // Another job may be using the lock for a subfolder of its own.
  if (list_folder(folder) == Strings{".lock"}) unlink((folder + "/.lock").c_str());
  rmdir(folder.c_str());
}

void OutputFolder::mark_finished(const std::string& folder, const std::vector<int>& ranks) {
  if (exists(in_exchange(folder, ""))) replace_file(in_exchange(folder, "finished"), format_ranges(ranks));
}

}  // namespace mpitune
