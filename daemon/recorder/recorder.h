// Keeps a host's part of the results: its findings, its journal and, where it needs one, its hold on the output folder.
// A failure to write turns the recording off, with one note.
#pragma once

#include <list>
#include <set>

#include "common/exchange/rank_set.h"
#include "daemon/recorder/cpu_sampler.h"
#include "daemon/recorder/cpu_tree_reader.h"
#include "daemon/recorder/journal_writer.h"
#include "daemon/recorder/log_keeper.h"
#include "daemon/watched_rank.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {

class Recorder {
 public:
  // `first` is the hello of the rank that came first; its settings stand for the host.
  Recorder(Hello first, std::list<WatchedRank>& ranks);

  [[nodiscard]] const Hello& job() const { return job_; }
  [[nodiscard]] RankSet own_ranks() const;
  // False if all its ranks have turned out to be jobs of their own, and withdrawn.
  [[nodiscard]] bool has_results() const;
  [[nodiscard]] bool has_lost_a_rank() const;
  [[nodiscard]] std::string journal_name() const {
    return OutputFolder::name_for(job_.host, job_.launcher.rank) + ".journal";
  }

  void open_folder();
  // Null until it is opened, and where it cannot be written.
  [[nodiscard]] const std::shared_ptr<OutputFolder>& folder() const { return folder_; }
  // Where the folder is, or will be.
  [[nodiscard]] std::string folder_path() const { return folder_ ? folder_->path() : job_.folder; }
  // All that touches the folder goes through this.
  FileThread& files() { return files_; }

  void add_communicator(WatchedRank& rank, const CommunicatorMetadata& metadata);
  // `claim` is true for one host of the job, of those that ask with the same key.
  void claim_findings_with(std::function<bool(const std::string& key)> claim) { claim_ = std::move(claim); }
  // Keeps the finding, and returns whether this is the first time in the job that it is raised. A
  // suppressed one is kept too, to be counted, and is never the first.
  bool add_finding(WatchedRank& rank, const Finding& finding);
  void announce(WatchedRank& rank, const Finding& finding);
  // Whether there has been one since the last call.
  bool take_new_finding() { return std::exchange(has_new_finding_, false); }

  // Does what is due. Returns whether ranks are filling their event buffers and should be seen to again at once.
  bool drain();
  // How long the next drain may wait, at the pace at which the event buffers have been filling.
  [[nodiscard]] int patience_ms() const { return patience_ms_; }

  // A short journal of the job so far. Nothing if nothing has happened since the last one, or the trace is full.
  std::optional<std::string> checkpoint();
  // Puts a flight journal in the place of the one before it.
  void save(const std::string& name, std::string journal);
  // The journal at the end. One that is to be sent to another host has fewer records in a large job, and is a flight
  // journal if the full one is too large.
  std::string last_journal(bool to_be_sent);
  // Writes all that there is, for the last time, if the folder is open.
  void seal();
  // Only its first half: others still see that this daemon is at work in the folder.
  void seal_journal();
  // Makes the report and the trace, in a process of its own.
  void convert();
  // The job is over on this host, which may be killed from now on.
  void finish_log();

 private:
  static constexpr int kIdlePatienceMs = 100;

  struct Filling {
    uint64_t activity;  // grows with any call
    uint64_t fullest;   // the most records that wait in an event buffer
  };

  Filling visit_event_buffers();
  [[nodiscard]] bool has_new_metadata() const;
  void adjust_patience(uint64_t fullest);
  void find_cpu_tree();
  void take_samples();
  void run_converter();
  void turn_off(const std::string& cause);

  Hello job_;
  std::list<WatchedRank>& ranks_;
  FileThread files_;
  JournalWriter journal_;
  std::optional<LogKeeper> log_;
  bool full_;
  std::shared_ptr<OutputFolder> folder_;
  bool tried_folder_ = false;
  bool is_off_ = false;
  bool is_sealed_ = false;
  bool has_left_folder_ = false;
  std::string off_because_;  // until it has been announced
  std::function<bool(const std::string&)> claim_;
  std::set<std::string> announced_;
  bool has_new_finding_ = false;
  double started_at_ = now_seconds();
  double clocks_read_at_ = 0;
  double saved_at_ = 0;
  double metadata_written_at_ = 0;
  double drained_at_ = 0;
  uint64_t saved_activity_ = 0;
  uint64_t left_waiting_ = 0;  // in the fullest event buffer, by the last drain
  int patience_ms_ = kIdlePatienceMs;
  CpuTreeReader cpu_tree_;
  CpuSampler cpu_sampler_;
};

}  // namespace mpitune
