#include "tracing/log/log_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <syslog.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/layout.h"
#include "common/settings.h"

namespace mpitune {
namespace {

struct WriteRecord {
  std::string log;
  JobRecord record;
  MPITUNE_MESSAGE(WriteRecord, log, record)
};

struct RecordWritten {
  std::string problem;
  MPITUNE_MESSAGE(RecordWritten, problem)
};

void write_to_syslog(const JobRecord& record) {
  constexpr size_t kLongestMessage = 7800;                                  // rsyslog cuts a line at 8 KiB
  if (access("/dev/log", W_OK) != 0) throw_errno("cannot write /dev/log");  // syslog() would not tell
  openlog("mpitune", LOG_PID, LOG_USER);
  syslog(LOG_INFO, "%s", std::string(trim(format_job_record(record, kLongestMessage))).c_str());
}

void write_to_folder(const std::string& folder, const JobRecord& record) {
  replace_file(fmt::format("{}/{}-{}.json", folder, record.started, record.writer), format_job_record(record), 0600);
}

// Nothing once the other side has gone, and all that it sent has been read.
std::optional<Message> next_request(Channel& daemon) {
  try {
    for (;; wait_readable(daemon.fd(), 3600)) {
      if (auto message = daemon.receive(0)) return message;
    }
  } catch (const ChannelClosed&) {
    return std::nullopt;
  }
}

}  // namespace

void LogWriter::write(JobRecord record) {
  constexpr int kMostUnanswered = 4;
  complains_ = !record.is_part;
  record.writer = token_;
  record.revision = ++revision_;
  take_answers(0);
  if (unanswered_ >= kMostUnanswered) return;
  try {
    if (helper_.fd() < 0) {
      helper_ = spawn_helper("log");
      fcntl(helper_.fd(), F_SETFL, O_NONBLOCK);
    }
    helper_.send(WriteRecord{log_, std::move(record)});
    if (unanswered_++ == 0) busy_since_ = now_seconds();
  } catch (const std::exception& error) {
    helper_ = Channel();
    unanswered_ = 0;
    complain(error.what());
  }
}

void LogWriter::take_answers(double seconds) {
  const double end = now_seconds() + seconds;
  try {
    for (; unanswered_ > 0; --unanswered_) {
      const std::optional<Message> answer = helper_.receive(std::max(end - now_seconds(), 0.0));
      if (!answer) return;
      busy_since_ = now_seconds();
      if (const auto written = decode<RecordWritten>(answer->body); !written.problem.empty()) complain(written.problem);
    }
  } catch (const std::exception&) {
    helper_ = Channel();
    unanswered_ = 0;
    complain(log_ + " does not answer");
  }
}

// A log that has been silent for long already is not waited for at all.
void LogWriter::flush() {
  constexpr double kLongestWait = 1;
  take_answers(0);
  const double began = now_seconds();
  take_answers(kLongestWait - std::max(waited_, began - busy_since_));
  waited_ += now_seconds() - began;
  if (unanswered_ > 0) complain(log_ + " has not answered in time, so this job's record may be late or missing");
}

void LogWriter::complain(const std::string& cause) {
  if (complains_ && !std::exchange(has_complained_, true)) print_finding(feature_off("the job log", cause));
}

int run_log_helper() {
  constexpr unsigned kLongestWrite = 60;  // seconds
  ignore_job_signals();
  Channel daemon{Fd(kParentChannel)};
  while (const std::optional<Message> message = next_request(daemon)) {
    const auto request = decode<WriteRecord>(message->body);
    RecordWritten answer;
    alarm(kLongestWrite);
    try {
      request.log == kSyslog ? write_to_syslog(request.record) : write_to_folder(request.log, request.record);
    } catch (const Error& error) {
      answer.problem = error.what();
    }
    alarm(0);
    try {
      daemon.send(answer);
    } catch (const ChannelClosed&) {
      // The daemon has not waited, and its last record may still be unread.
    }
  }
  return 0;
}

}  // namespace mpitune
