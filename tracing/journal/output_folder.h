// MPITUNE_DIR, as one host's daemon sees it. The hosts may or may not share it, and agree only through files in it.
#pragma once

#include <string>

#include "common/fd.h"
#include "common/text.h"

namespace mpitune {

class OutputFolder {
 public:
  // Moves an earlier run's results aside. If another job is still writing there, this one gets a subfolder.
  // `rank` is one of this host's.
  OutputFolder(std::string path, const std::string& run, const std::string& host, int rank);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string journal_path() const { return path_ + "/journals/" + name_ + ".journal"; }
  static std::string name_for(const std::string& host, int rank);
  [[nodiscard]] const std::string& name() const { return name_; }
  // For what hosts tell each other while the job runs.
  [[nodiscard]] std::string exchange_path(const std::string& name) const { return exchange_path_in(path_, name); }
  static std::string exchange_path_in(const std::string& folder, const std::string& name);
  // The daemons, this one included, that have not sealed their journals.
  [[nodiscard]] Strings open_journals() const { return open_journals_in(path_); }
  static Strings open_journals_in(const std::string& folder);
  // A daemon holds a lock on its marker, so one that was killed does not count.
  static bool has_live_writer(const std::string& folder);
  // The names of the files.
  static Strings journals_in(const std::string& folder);
  static Strings journal_paths_in(const std::string& folder);
  [[nodiscard]] bool has_other_journals() const;
  void seal();
  // Lets a later start with the same run name know that these ranks' results are an earlier run's.
  static void mark_finished(const std::string& folder, const std::vector<int>& ranks);

  // Removes a finished job's results, and the folder too if nothing else is in it.
  static void discard(const std::string& folder);
  // Keeps other processes out of a folder's results, where the file system has locks.
  [[nodiscard]] static Fd lock(const std::string& folder);

 private:
  std::string path_;
  std::string name_;
  Fd open_marker_;
};

}  // namespace mpitune
