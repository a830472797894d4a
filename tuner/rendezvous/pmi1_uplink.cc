// The uplink to Hydra, srun --mpi=pmi2 and Flux.
#include <fcntl.h>
#include <poll.h>

#include <array>
#include <atomic>

#include "common/error.h"
#include "common/fd.h"
#include "common/hash.h"
#include "common/process.h"
#include "common/soft_limits.h"
#include "tuner/rendezvous/pmi1_wire.h"
#include "tuner/rendezvous/uplink.h"

namespace mpitune {
namespace {

// Slurm corrupts longer values, and MVAPICH's launcher aborts on much longer ones.
constexpr size_t kLongestValue = 880;

// Answers the MPI's cmd=init, then copies bytes both ways until either side closes.
void relay(int launcher, int mpi) {
  std::optional<std::string> first;
  while (!first) first = read_pmi_line(mpi, 3600);
  if (value_of(parse_pmi_line(*first), "cmd") == "init") {
    send_all(mpi, kPmiInitReply);
  } else {
    send_all(launcher, *first + "\n");
  }
  std::array<pollfd, 2> ends = {{{launcher, POLLIN, 0}, {mpi, POLLIN, 0}}};
  for (std::array<char, 4096> bytes; poll(ends.data(), ends.size(), -1) >= 0 || errno == EINTR;) {
    for (size_t from = 0; from < ends.size(); ++from) {
      if (std::exchange(ends[from].revents, 0) == 0) continue;
      const ssize_t count = read(ends[from].fd, bytes.data(), bytes.size());
      if (count <= 0) return;
      send_all(ends[1 - from].fd, {bytes.data(), static_cast<size_t>(count)});
    }
  }
}

class Pmi1Names : public NameServiceStore {
 public:
  using Ask = std::function<Variables(const std::string&)>;
  Pmi1Names(const std::string& run, Ask ask) : NameServiceStore(run, kLongestValue), ask_(std::move(ask)) {}

 private:
  static bool succeeded(const Variables& reply) {
    return value_of(reply, "rc", "0") == "0" && value_of(reply, "info", "ok") == "ok";
  }
  void publish(const std::string& name, const std::string& text) override {
    if (!succeeded(ask_(fmt::format("cmd=publish_name service={} port={}", name, text)))) {
      throw Error("the launcher refuses to publish a name");
    }
  }
  std::optional<std::string> look_up(const std::string& name) override {
    const Variables reply = ask_("cmd=lookup_name service=" + name);
    if (!succeeded(reply) || value_of(reply, "port").empty()) return std::nullopt;
    return reply.at("port");
  }

  Ask ask_;
};

class Pmi1Uplink : public Uplink {
 public:
  Pmi1Uplink(Launcher& launcher, double timeout)
      : pmi_fd_(launcher.pmi_fd),
        server_(launcher.pmi_fd),
        // Hydra accepts the MPI's own cmd=init after ours. Slurm hangs on it, and others are not trusted with it.
        needs_relay_(launcher.kind != LauncherKind::kHydra && launcher.kind != LauncherKind::kIntel),
        timeout_(timeout) {
    // Whatever can fail is done before the first word, since after it the MPI depends on the relay.
    if (needs_relay_) start_relay();
    ask("cmd=init pmi_version=1 pmi_subversion=1");
    const std::string name = value_of(ask("cmd=get_my_kvsname"), "kvsname");
    if (launcher.run.empty() && !name.empty()) launcher.run = digest(name);
    name_job(launcher);
    const Pmi1Names::Ask asking = [this](const std::string& request) { return ask(request); };
    names_ = std::make_unique<Pmi1Names>(launcher.run, asking);
    // Hydra's is kvs_PID_GROUP_RANDOM_HOST, and Intel's ends after the group. The process and its host are mpiexec's.
    if (Strings parts = split(name, "_"); !needs_relay_ && parts.size() > 2) {
      parts.erase(parts.begin() + 2, parts.begin() + std::min<ptrdiff_t>(std::ssize(parts), 4));
      names_of_all_jobs_ = std::make_unique<Pmi1Names>(join(parts), asking);
    }
  }

  KeyValueStore& name_service() override { return *names_; }

  KeyValueStore* store_of_all_jobs() override { return names_of_all_jobs_.get(); }

  void leave_unused() override { ask("cmd=finalize"); }

  void hand_over() override {
    // The answer to a request that timed out must not reach the MPI.
    while (unanswered_ > 0 && read_pmi_line(server_, timeout_)) --unanswered_;
  }

  void abort_job(int status) override { send_all(server_, fmt::format("cmd=abort exitcode={}\n", status)); }

 private:
  // The thread leaves the launcher's socket alone until the MPI has spoken.
  void start_relay() {
    auto [ours, theirs] = socket_pair();
    ours = move_above_soft_limit(std::move(ours));
    Fd launcher = move_above_soft_limit(Fd(fcntl(pmi_fd_, F_DUPFD_CLOEXEC, 3)));
    if (!launcher) throw_errno("cannot relay PMI_FD");
    start_quiet_thread([from = launcher.get(), to = ours.get()] {
      const Fd closed_at_the_end(to);
      relay(from, to);
    }).detach();
    ours.release();
    server_ = launcher.release();
    dup2(theirs.get(), pmi_fd_);
  }

  Variables ask(const std::string& request) {
    if (unanswered_ > 0) throw Error("the launcher does not answer");
    send_all(server_, request + "\n");
    ++unanswered_;
    const auto reply = read_pmi_line(server_, timeout_);
    if (!reply) throw Error("the launcher does not answer");
    --unanswered_;
    return parse_pmi_line(*reply);
  }

  int pmi_fd_;
  int server_;
  bool needs_relay_;
  double timeout_;
  int unanswered_ = 0;
  std::unique_ptr<Pmi1Names> names_;
  std::unique_ptr<Pmi1Names> names_of_all_jobs_;
};

}  // namespace

std::unique_ptr<Uplink> connect_pmi1(Launcher& launcher, double timeout) {
  return std::make_unique<Pmi1Uplink>(launcher, timeout);
}

}  // namespace mpitune
