// One record of the job log. Member names are the stored keys, so they may be added but never changed;
// docs/job-log.md gives their meaning.
#pragma once

#include "common/error.h"
#include "tracing/report/report.h"

namespace mpitune {

constexpr int kJobRecordFormat = 1;
constexpr size_t kLargestJobRecord = 32768;  // bytes

// In the order of precedence, where the hosts of a job have seen different ones.
enum class JobOutcome { kCompleted, kRunning, kKilled, kAborted, kHung };
MPITUNE_ENUM_NAMES(JobOutcome, "completed", "running", "killed", "aborted", "hung")

// What tuning changed because the job's own settings did not work.
struct JobWorkaround {
  std::string name;
  Variables settings;
  MPITUNE_FIELDS(name, settings)
};

struct JobRecord {
  int format = 0;
  // Most jobs have one writer: rank 0's daemon. The records of others are parts, which a reader merges with its.
  std::string writer;  // a random token
  int revision = 0;    // a later one replaces the writer's earlier ones
  std::string run;     // the same for all writers of a job; a later job may have it again
  bool is_part = false;
  bool is_whole = false;  // made from the journals of all ranks

  uint64_t uid = 0;
  std::string user;
  std::string scheduler_job;
  uint64_t started = 0;  // seconds since 1970
  double seconds = 0;
  JobOutcome outcome = JobOutcome::kRunning;
  uint64_t next_revision_by = 0;  // while it runs

  std::string program;
  std::string mpi;
  std::string mode;
  int ranks = 0;
  Strings hosts;
  int host_count = 0;  // `hosts` may be cut short
  bool hosts_inferred = false;
  Transport transport;
  std::string rdma;  // the fabric of an active port
  std::optional<double> efficiency;
  int measured_ranks = 0;  // those that `efficiency` covers
  Strings findings;
  std::optional<Severity> severity;  // of the worst finding
  Strings suspect_hosts;
  std::optional<JobWorkaround> workaround;
  MPITUNE_FIELDS(format, writer, revision, run, is_part, is_whole, uid, user, scheduler_job, started, seconds, outcome,
                 next_revision_by, program, mpi, mode, ranks, hosts, host_count, hosts_inferred, transport, rdma,
                 efficiency, measured_ranks, findings, severity, suspect_hosts, workaround)
};

// All but what belongs to the writer.
JobRecord job_record_of(const report::Report& report);

// Without the domain, which a scheduler and a kernel may not both give.
std::string short_host_name(const std::string& host);

// Adds what another writer has seen of the same job.
void merge_job_record(JobRecord& record, const JobRecord& other);

// One line of ASCII, of at most `limit` bytes. The longest lists are cut to fit.
std::string format_job_record(JobRecord record, size_t limit = kLargestJobRecord);

class LaterJobRecord : public Error {
 public:
  LaterJobRecord() : Error("the record is of a later format") {}
};
// Throws unless the text is a sound record.
JobRecord parse_job_record(std::string_view text);

}  // namespace mpitune
