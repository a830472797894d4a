#include "tuner/trial/supervisor.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "common/channel.h"
#include "common/clock.h"
#include "common/debug_log.h"
#include "common/files.h"
#include "common/layout.h"
#include "platform/resource_limits.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

class Supervisor {
 public:
  Supervisor(TrialContext context, Variables environment, const TrialLimits& limits)
      : folder_(temporary_folder(environment)),
        context_(std::move(context)),
        environment_(std::move(environment)),
        limits_(limits),
        output_(memfd_create("trial output", MFD_CLOEXEC)) {
    context_.folder = folder_.path();
    context_.keep_waiting = [this] { return is_running(); };
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  ~Supervisor() {
    program_.reset();
    try {
      read_messages();
    } catch (const std::exception&) {
      // What has been read is cleaned up all the same.
    }
    for (const auto& path : files_) unlink(path.c_str());
    for (const int segment : segments_) shmctl(segment, IPC_RMID, nullptr);
  }

  RankTrial run() {
    try {
      start();
      serve();
    } catch (const GaveUp&) {
      // is_running has recorded why.
    } catch (const TrialAborted&) {
      program_->wait(0.05);  // its last words may follow the request
      end_as(Outcome::kFailed, "it aborted");
    }
    if (result_.trial.outcome != Outcome::kOk && !result_.stopped) context_.exchange.post(stop_key(), "1");
    result_.trial.hosts = {context_.hosts[context_.order.host()]};
    return result_;
  }

 private:
  void start() {
    auto [ours, theirs] = socket_pair();
    remove_launcher_variables(environment_);
    remove_own_preload(environment_);
    // The program's own run path may be what led to the MPI's dependencies.
    Strings folders = split(value_of(environment_, "LD_LIBRARY_PATH"), ":");
    for (const auto& path : context_.order.mpi.companions) {
      if (!starts_with_any(path, {"/lib", "/usr/lib"})) add_once(folders, folder_of(path));
    }
    if (!folders.empty()) environment_["LD_LIBRARY_PATH"] = join(folders, ":");
    Command command{{program_path("mpitune-trial")},
                    environment_,
                    {{STDOUT_FILENO, output_.get()}, {STDERR_FILENO, output_.get()}, {kParentChannel, theirs.get()}}};
    stand_in_ = make_stand_in(context_);
    stand_in_->prepare(command);
    channel_ = Channel(std::move(ours));
    channel_.send("order", context_.order);
    program_.emplace(command);
    awake_at_ = now_seconds();
    idle_.restart();
  }

  void serve() {
    while (is_running()) {
      std::array<pollfd, 2> inputs = {
          {{stand_in_->descriptor(), POLLIN, 0}, {closed_ ? -1 : channel_.fd(), POLLIN, 0}}};
      poll(inputs.data(), inputs.size(), closed_ ? 2 : 50);
      if (inputs[0].revents != 0) stand_in_->serve();
      if (!std::exchange(ready_, false)) continue;
      meet_the_others("ready");
      if (!closed_) channel_.send("go");
    }
    if (result_.trial.outcome == Outcome::kOk) await_the_others();
  }

  // They may have the last step to finish, for which they need this host's server, and the data in this rank's sockets.
  void await_the_others() {
    context_.keep_waiting = [this] { return idle_.seconds() < limits_.step + 1 && !is_stopped(); };
    meet_the_others("done");
  }

  void meet_the_others(const std::string& key) {
    all_gather_in_trial(context_, key, context_.order.rank, context_.order.size(), "");
  }

  [[nodiscard]] std::string stop_key() const { return context_.name + "/stop"; }

  // By another rank's failure.
  bool is_stopped() {
    context_.check_job();
    context_.exchange.wait(0);
    return context_.exchange.peek(stop_key()) != nullptr;
  }

  void read_messages() {
    try {
      while (const auto message = closed_ || channel_.fd() < 0 ? std::nullopt : channel_.receive(0)) {
        if (message->type == "file") files_.push_back(decode<std::string>(message->body));
        if (message->type == "segment") segments_.push_back(decode<int>(message->body));
        if (message->type == "ready") ready_ = true;
        if (message->type != "progress" || ended_) continue;
        result_.trial = decode<Trial>(message->body);
        log_debug("the trial has reached {}", name_of(result_.trial.step));
        idle_.restart();
      }
    } catch (const ChannelClosed&) {
      closed_ = true;
    }
  }

  bool is_running() {
    std::optional<int> status;
    if (program_) status = program_->wait(0);
    read_messages();
    result_.was_held |= program_ && now_seconds() - awake_at_ > 1;
    awake_at_ = now_seconds();
    const Step step = result_.trial.step;
    if (ended_ || step == Step::kDone) return false;
    if (status && WIFSIGNALED(*status) && WTERMSIG(*status) == SIGKILL) result_.trial.limit = kOutOfMemory;
    if (status) return end_as(Outcome::kFailed, describe_status(*status));
    if (idle_.seconds() > (step == Step::kInit ? limits_.init : limits_.step)) return end_as(Outcome::kHung, "");
    result_.stopped = is_stopped();
    return !result_.stopped || end_as(Outcome::kFailed, "");
  }

  bool end_as(Outcome outcome, const std::string& otherwise) {
    read_messages();
    ended_ = true;
    Trial& trial = result_.trial;
    trial.outcome = outcome;
    std::string output(size_t{16} << 10U, '\0');
    output.resize(static_cast<size_t>(std::max<ssize_t>(0, pread(output_.get(), output.data(), output.size(), 0))));
    log_info("the trial {} in {}", name_of(outcome), name_of(trial.step));
    for (const auto& line : split(output, "\n")) log_debug("the trial wrote: {}", line);
    if (trial.detail.empty()) trial.detail = telling_line(output);
    if (trial.detail.empty()) trial.detail = otherwise;
    if (trial.limit.empty()) trial.limit = limit_behind(trial.detail + "\n" + output);
    return false;
  }

  // The trial program has this process's limits.
  [[nodiscard]] std::string limit_behind(const std::string& output) const {
    const ResourceLimits limits = own_limits();
    if (auto named = limit_named_in(output, limits); !named.empty()) return named;
    if (auto low = low_limit(limits, context_.order.size()); !low.empty()) return low;
    return can_start_threads() ? "" : kProcessLimit;
  }

  TemporaryFolder folder_;
  TrialContext context_;
  Variables environment_;
  TrialLimits limits_;
  Fd output_;
  std::unique_ptr<StandIn> stand_in_;
  Channel channel_;
  std::optional<Child> program_;
  Stopwatch idle_;
  double awake_at_ = 0;
  RankTrial result_;
  Strings files_;
  std::vector<int> segments_;
  bool ready_ = false;
  bool closed_ = false;
  bool ended_ = false;
};

}  // namespace

RankTrial supervise_trial(TrialContext context, Variables environment, const TrialLimits& limits) {
  return Supervisor(std::move(context), std::move(environment), limits).run();
}

std::string telling_line(std::string_view output) {
  constexpr size_t kLongest = 160;
  const Strings lines = split(output, "\n");
  // From the words that name a cause to those that only say that there was one.
  for (const char* word : {"not available", "no data available", "not permitted", "no space", "no route", "refused",
                           "unreachable", "cannot", "unable", "no components", "could not", "failed", "error"}) {
    for (const auto& line : lines) {
      if (!contains(lower(line), word)) continue;
      std::string_view text = line;
      while (text.starts_with('[') && contains(text, "]"))
        text = trim(text.substr(text.find(']') + 1));  // host and time
      return printable(join(split(text, " \t"), " ").substr(0, kLongest));
    }
  }
  return "";
}

}  // namespace mpitune
