#include "tools/run/failure.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/fd.h"
#include "common/process.h"
#include "daemon/diagnosis/known_hangs.h"
#include "daemon/diagnosis/limits.h"

namespace mpitune {
namespace {

struct KnownMessage {
  Strings words;     // one line has all of them
  const char* id;    // null for launcher-failed or job-failed, by whether there were ranks
  const char* what;  // null where a daemon could not call the launcher, whose cause and remedy depend on this host
  const char* remedy;
};

// The first row that fits decides.
const std::vector<KnownMessage>& known_messages() {
  constexpr const char* kLimit = "limit-reached";
  constexpr const char* kNoDaemon = "another host does not find the launcher's daemon";
  constexpr const char* kFindDaemon =
      "install the MPI at the same path on all hosts, and call the launcher by its full path (Open MPI: --prefix)";
  constexpr const char* kNoLogin = "ssh cannot log in to another host without a prompt";
  constexpr const char* kLogIn = "make `ssh HOST true` work without a prompt: add the host's key, and authorise yours";
  constexpr const char* kNoProgram = "the program cannot be found or run on some host";
  constexpr const char* kGivePath = "give its full path, on a file system that all hosts have";
  static const std::vector<KnownMessage> known = {
      {{"Too many open files"}, kLimit, "a process has run out of descriptors (ulimit -n)", kRaiseDescriptors},
      {{"system limit on", "was reached"},
       kLimit,
       "the launcher has run out of descriptors (ulimit -n)",
       kRaiseDescriptors},
      {{"hread", "Resource temporarily unavailable"}, kLimit, "a thread could not be started", kRaiseProcesses},
      {{"fork", "Resource temporarily unavailable"}, kLimit, "a process could not be started", kRaiseProcesses},
      {{"ibv_", "Cannot allocate memory"}, kLimit, "memory could not be registered for RDMA", kRaiseLockedMemory},
      {{"Too many communicators"},
       kLimit,
       "the MPI has run out of communicators",
       "call MPI_Comm_free, MPI_Win_free and MPI_File_close on what is no longer needed"},
      {{"slurmstepd", "oom", "kill"}, kLimit, "Slurm has killed a process for its memory", "ask for more with --mem"},
      {{"not enough slots"},
       nullptr,
       "the hosts have fewer slots than the job has ranks",
       "ask for fewer ranks, or add --use-hwthread-cpus or --oversubscribe"},
      {{"attempt to run as root"},
       nullptr,
       "Open MPI refuses to run as root",
       "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1  # or run as another user"},
      {{"error while loading shared libraries"},
       nullptr,
       "a shared library is not found on some host",
       "pass LD_LIBRARY_PATH to the ranks (-x, -genv), or link with -Wl,-rpath"},
      {{"symbol lookup error"},
       nullptr,
       "a library is of another release than the program was built with",
       "load the modules with which the program was built; `ldd PROGRAM` shows what it gets"},
      {{"Host key verification failed"}, nullptr, kNoLogin, kLogIn},
      {{"Permission denied (", "publickey"}, nullptr, kNoLogin, kLogIn},
      {{"Could not resolve hostname"},
       nullptr,
       "a host's name does not resolve",
       "correct it, or put it in /etc/hosts"},
      {{"orted: ", "not found"}, nullptr, kNoDaemon, kFindDaemon},
      {{"prted: ", "not found"}, nullptr, kNoDaemon, kFindDaemon},
      {{"_proxy: No such file"}, nullptr, kNoDaemon, kFindDaemon},
      {{"_proxy: not found"}, nullptr, kNoDaemon, kFindDaemon},
      {{"unable to connect to server"}, nullptr, nullptr, nullptr},
      {{"unable to complete a TCP connection"}, nullptr, nullptr, nullptr},
      {{"execvp error"}, nullptr, kNoProgram, kGivePath},
      {{"unable to find the specified executable"}, nullptr, kNoProgram, kGivePath},
      {{"unable to launch the specified application"}, nullptr, kNoProgram, kGivePath}};
  return known;
}

Finding plain_failure(const Failure& failure) {
  const std::string status = describe_status(failure.status);
  if (!failure.may_have_had_ranks && !failure.launcher.empty() && !failure.was_cancelled) {
    return {.id = "launcher-failed",
            .severity = Severity::kError,
            .message = fmt::format("{} ended with {} before any rank reached MPI_Init", failure.launcher, status),
            .remedy = "read its own message; `mpitune doctor -- LAUNCHER ARGS` checks the hosts without the program"};
  }
  return {.id = "job-failed",
          .severity = Severity::kNote,
          .message = fmt::format("the job ended with {}{}", status,
                                 failure.was_cancelled        ? ", after a request to cancel it"
                                 : failure.may_have_had_ranks ? "; no rank was seen to fail before MPI_Finalize"
                                                              : "; no rank was seen to reach MPI_Init"),
          .remedy = "read the program's own last output"};
}

}  // namespace

std::optional<Finding> explain_by_message(const Failure& failure) {
  constexpr size_t kLongestQuote = 200;
  Strings lines = split(failure.error_output, "\n");
  // What mpitune quotes from a trial is not the job's.
  std::erase_if(lines, [](const std::string& line) {
    return starts_with_any(line, {"mpitune:", "evidence:", "trial \""});
  });
  for (const KnownMessage& known : known_messages()) {
    const auto line = std::find_if(lines.begin(), lines.end(), [&](const std::string& one) {
      return all(known.words, [&](const std::string& word) { return contains(one, word); });
    });
    if (line == lines.end()) continue;
    const LikelyCause cause = known.what != nullptr ? LikelyCause{known.what, known.remedy} : failure.no_call_back;
    Finding finding = plain_failure(failure);
    finding.message =
        fmt::format("{}; likely cause: {}", finding.message.substr(0, finding.message.find(';')), cause.what);
    finding.severity = Severity::kError;
    finding.evidence = {"the job wrote: " + line->substr(0, kLongestQuote)};
    if (known.id != nullptr) finding.id = known.id;
    if (!is_followed(cause.remedy, failure.environment)) finding.remedy = cause.remedy;
    return finding;
  }
  return std::nullopt;
}

Finding explain_failure(const Failure& failure) {
  Finding finding = plain_failure(failure);
  if (finding.id != "launcher-failed" || !failure.may_lack_call_back) return finding;
  finding.evidence = {"if its message is about a connection: " + failure.no_call_back.what,
                      failure.no_call_back.remedy};
  return finding;
}

ErrorOutput::ErrorOutput() {
  struct stat file {};
  if (fstat(STDERR_FILENO, &file) == 0 && S_ISREG(file.st_mode)) start_ = file.st_size;
}

std::string ErrorOutput::added() const {
  constexpr int64_t kMostBytes = 65536;
  const Fd file(start_ < 0 ? -1 : open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC));
  std::string text(kMostBytes, '\0');
  const int64_t from = std::max(start_, lseek(file.get(), 0, SEEK_END) - kMostBytes);
  text.resize(static_cast<size_t>(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), from), 0)));
  return text;
}

}  // namespace mpitune
