#include "pmpi/watchdog/diagnosis.h"

#include <set>

#include "common/files.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

struct Cause {
  Strings signs;  // the start of a module's or a function's name
  const char* what;
  const char* open_mpi_remedy;
  const char* other_remedy;
};

// The innermost frame that shows one of these decides.
const std::vector<Cause>& causes() {
  static const std::vector<Cause> known = {
      {{"getaddrinfo", "gethostbyname", "libnss_", "libresolv"},
       "a name look-up does not answer",
       "put the hosts' own names in /etc/hosts",
       nullptr},
      {{"libxcb", "libX11", "hwloc_gl"}, "hwloc waits for an X11 display", "export HWLOC_COMPONENTS=-gl", nullptr},
      {{"libhwloc"}, "hwloc is stuck reading the topology", "export HWLOC_COMPONENTS=-gl,-opencl,-cuda,-nvml", nullptr},
      {{"libpsm", "mca_mtl_psm", "ompi_mtl_psm"},
       "PSM is stuck",
       "export OMPI_MCA_pml='^cm'",
       "export FI_PROVIDER='^psm2,psm3'"},
      {{"libfabric", "mca_mtl_ofi", "mca_btl_ofi"},
       "a libfabric provider is stuck",
       "export OMPI_MCA_pml='^cm' OMPI_MCA_btl='^ofi,openib,uct'",
       "name a provider that works, such as: export FI_PROVIDER=tcp"},
      {{"libhcoll", "libucc"},
       "collective offload is stuck",
       "export OMPI_MCA_coll='^hcoll,ucc'",
       "export MPIR_CVAR_ENABLE_HCOLL=0"},
      {{"libucp", "libuct", "libucs", "libibverbs"},
       "UCX cannot reach a peer or a device",
       "name a device that works in UCX_NET_DEVICES",
       nullptr},
      {{"mca_btl_tcp"},
       "a TCP connection does not come up",
       "name an interface that works in OMPI_MCA_btl_tcp_if_include",
       nullptr}};
  return known;
}

const Cause* cause_of(const Stack& stack) {
  for (const auto& frame : stack.frames) {
    for (const auto& cause : causes()) {
      const auto shows = [&](const std::string& sign) {
        return frame.function.starts_with(sign) || base_name(frame.address.module).starts_with(sign);
      };
      if (any(cause.signs, shows)) return &cause;
    }
  }
  return nullptr;
}

bool is_own(const Frame& frame) {
  return contains(frame.address.module, "/lib/mpitune/") || contains(frame.address.module, "libmpitune");
}

struct StackGroup {
  std::vector<int> ranks;
  Strings hosts;
  const ThreadView* example = nullptr;
};

// Polling ranks are caught at a different instruction each time, so only the program's frames and the cause count.
std::string signature(const ThreadView& thread) {
  const Cause* cause = cause_of(thread.stack);
  std::string key = fmt::format("{}|{}|{}", thread.call, name_of(thread.phase), cause != nullptr ? cause->what : "");
  const auto& frames = thread.stack.frames;
  const auto outermost_own = std::find_if(frames.rbegin(), frames.rend(), is_own);
  for (auto frame = frames.rbegin(); frame != outermost_own; ++frame) {
    key += "|" + (thread.call.empty() ? frame->function : frame->address.text());
  }
  return key;
}

// The smallest group comes first: it is the likeliest to be at fault.
std::vector<StackGroup> group_by_stack(const ThreadViews& threads) {
  std::map<std::string, StackGroup> by_signature;
  for (const auto& thread : threads) {
    StackGroup& group = by_signature[signature(thread)];
    group.ranks.push_back(thread.rank);
    add_once(group.hosts, thread.host);
    if (group.example == nullptr) group.example = &thread;
  }
  std::vector<StackGroup> groups;
  groups.reserve(by_signature.size());
  for (auto& entry : by_signature) groups.push_back(std::move(entry.second));
  std::stable_sort(groups.begin(), groups.end(),
                   [](const auto& one, const auto& other) { return one.ranks.size() < other.ranks.size(); });
  return groups;
}

Strings describe_groups(const std::vector<StackGroup>& groups) {
  constexpr size_t kMostGroups = 4;
  constexpr size_t kInner = 7;
  Strings lines;
  for (size_t i = 0; i < std::min(groups.size(), kMostGroups); ++i) {
    const ThreadView& thread = *groups[i].example;
    const std::string where = thread.call.empty()
                                  ? "in no call that mpitune watches"
                                  : fmt::format("in {} for {}", thread.call, format_seconds(thread.waited));
    lines.push_back(fmt::format("{} on {}, {}:", name_ranks(groups[i].ranks), join_some(groups[i].hosts), where));
    // The innermost frames, and the program's own calls.
    size_t room = kInner;
    bool skipped = false;
    for (const auto& frame : thread.stack.frames) {
      if (is_own(frame)) {
        room = 3;
      } else if (room == 0) {
        skipped = true;
      } else {
        if (std::exchange(skipped, false)) lines.emplace_back("  ...");
        lines.push_back("  " + frame.text());
        --room;
      }
      if (frame.function == "main") break;
    }
    if (!thread.stack.problem.empty()) lines.push_back("  " + thread.stack.problem);
  }
  if (groups.size() > kMostGroups) lines.push_back(fmt::format("and {} more groups", groups.size() - kMostGroups));
  return lines;
}

void blame(Finding& finding, const ThreadViews& threads, const std::function<bool(const ThreadView&)>& at_fault) {
  std::set<int> ranks;
  for (const auto& thread : threads) {
    if (!at_fault(thread)) continue;
    ranks.insert(thread.rank);
    add_once(finding.hosts, thread.host);
  }
  finding.ranks.assign(ranks.begin(), ranks.end());
}

std::vector<int> unseen_ranks(const JobView& job) {
  std::vector<bool> seen(static_cast<size_t>(job.ranks));
  for (const auto& thread : job.threads) {
    if (thread.rank < job.ranks) seen[thread.rank] = true;
  }
  std::vector<int> unseen;
  for (int rank = 0; rank < job.ranks; ++rank) {
    if (!seen[rank]) unseen.push_back(rank);
  }
  return unseen;
}

void mention_unseen(Finding& finding, const JobView& job) {
  const auto unseen = unseen_ranks(job);
  if (!unseen.empty()) finding.evidence.push_back(name_ranks(unseen) + ": not seen from this host");
}

class Matcher {
 public:
  explicit Matcher(const JobView& job) : job_(job) {
    for (const auto& thread : job.threads) {
      if (!is_blocked(thread)) continue;
      by_rank_.emplace(thread.rank, &thread);
      if (thread.collective != 0) ++arrivals_[{thread.communicator, thread.collective, thread.call}];
    }
  }

  [[nodiscard]] bool is_blocked(const ThreadView& thread) const {
    return !thread.call.empty() && thread.waited >= job_.limit / 2;
  }

  // Whether everything that the call needs has long been posted by ranks of which the same holds.
  [[nodiscard]] bool should_have_returned(const ThreadView& thread, bool ask_peers = true) const {
    if (!is_blocked(thread)) return false;
    if (thread.collective != 0) {
      return thread.communicator_size > 1 &&
             arrivals_.at({thread.communicator, thread.collective, thread.call}) == thread.communicator_size;
    }
    return !thread.transfers.empty() && all(thread.transfers, [&](const Transfer& transfer) {
      const auto [first, last] =
          transfer.peer == kAny ? std::pair(by_rank_.begin(), by_rank_.end()) : by_rank_.equal_range(transfer.peer);
      return std::any_of(first, last, [&](const auto& peer) {
        return answers(*peer.second, thread, transfer) && (!ask_peers || should_have_returned(*peer.second, false));
      });
    });
  }

 private:
  static bool answers(const ThreadView& peer, const ThreadView& thread, const Transfer& transfer) {
    return peer.communicator == thread.communicator && any(peer.transfers, [&](const Transfer& other) {
             return other.sends != transfer.sends && (other.peer == kAny || other.peer == thread.rank) &&
                    (other.tag == kAny || transfer.tag == kAny || other.tag == transfer.tag);
           });
  }

  const JobView& job_;
  std::multimap<int, const ThreadView*> by_rank_;
  std::map<std::tuple<uint64_t, uint64_t, std::string>, int> arrivals_;
};

}  // namespace

Diagnosis diagnose_start_up(const JobView& job) {
  const std::vector<int> absent = job.attendance == Attendance::kAllPresent ? std::vector<int>() : unseen_ranks(job);
  const auto groups = group_by_stack(job.threads);
  const auto stuck = std::find_if(groups.begin(), groups.end(), [](const StackGroup& group) {
    return group.example->phase != Phase::kRunning && cause_of(group.example->stack) != nullptr;
  });
  Diagnosis diagnosis{.may_be_late = !absent.empty() || any(job.threads, [&](const ThreadView& thread) {
                        return thread.phase != Phase::kRunning && thread.waited < job.limit / 2;
                      })};
  Finding finding{.severity = Severity::kError, .evidence = describe_groups(groups)};
  if (!absent.empty() && stuck == groups.end()) {
    if (job.attendance == Attendance::kSomeAbsent) return diagnosis;  // the roll call has named them
    finding.id = "ranks-absent";
    finding.ranks = absent;
    finding.message =
        fmt::format("MPI_Init has waited {}, and {} cannot be seen", format_seconds(job.limit), name_ranks(absent));
    finding.remedy = "check that they start and reach MPI_Init, load mpitune, and share MPITUNE_DIR with this host";
    diagnosis.finding = finding;
    return diagnosis;
  }
  if (diagnosis.may_be_late && stuck == groups.end()) return diagnosis;
  const Cause* cause = stuck != groups.end() ? cause_of(stuck->example->stack) : nullptr;
  blame(finding, job.threads, [&](const ThreadView& thread) {
    return cause != nullptr ? cause_of(thread.stack) == cause : has(groups[0].ranks, thread.rank);
  });
  finding.id = "init-hang";
  finding.message =
      fmt::format("MPI_Init has not returned after {}; {} ({} on {})", format_seconds(job.limit),
                  cause != nullptr ? fmt::format("likely cause: {}", cause->what) : "the stacks show no known cause",
                  name_ranks(finding.ranks), join_some(finding.hosts));
  finding.remedy = cause == nullptr ? "see which transports start with `mpitune tune -- LAUNCHER ARGS`"
                   : job.mpi.is_open_mpi() || cause->other_remedy == nullptr ? cause->open_mpi_remedy
                                                                             : cause->other_remedy;
  mention_unseen(finding, job);
  diagnosis.finding = finding;
  diagnosis.blames_transport = !diagnosis.may_be_late;
  return diagnosis;
}

Diagnosis diagnose_stall(const JobView& job) {
  const Matcher matcher(job);
  const auto matched = [&](const ThreadView& thread) { return matcher.should_have_returned(thread); };
  const auto groups = group_by_stack(job.threads);
  Finding finding{.id = "stall",
                  .evidence = describe_groups(groups),
                  .remedy = "if such waits are normal here, raise MPITUNE_STALL_TIMEOUT"};
  mention_unseen(finding, job);
  const std::string limit = format_seconds(job.limit);
  if (any(job.threads, matched)) {
    blame(finding, job.threads, matched);
    const std::string& transport = finding.hosts.size() > 1 ? job.transport.inter_node : job.transport.intra_node;
    finding.id = "transport-stall";
    finding.message =
        fmt::format("the calls of {} on {} match, and nothing has moved for {}{}", name_ranks(finding.ranks),
                    join_some(finding.hosts), limit, transport.empty() ? "" : " over " + transport);
    finding.remedy =
        "start the job again with tuning on, or see which transports work with `mpitune tune -- LAUNCHER ARGS`";
    return {.finding = finding, .blames_transport = true};
  }
  std::set<int> blocked;
  for (const auto& thread : job.threads) {
    if (matcher.is_blocked(thread)) blocked.insert(thread.rank);
  }
  blame(finding, job.threads, [&](const ThreadView& thread) { return !blocked.contains(thread.rank); });
  finding.message = fmt::format("{} blocked for {}", name_ranks({blocked.begin(), blocked.end()}), limit);
  finding.message += finding.ranks.empty() ? " in calls that are not seen to match"
                                           : fmt::format(", while {} did not", name_ranks(finding.ranks));
  if (finding.ranks.empty()) finding.ranks.assign(blocked.begin(), blocked.end());
  return {.finding = finding};
}

Finding explain_launcher_mismatch(const Launcher& launcher, const MpiIdentity& mpi, int world_size) {
  Finding finding{.id = "launcher-mismatch",
                  .severity = world_size == 0 ? Severity::kError : Severity::kWarning,
                  .evidence = {fmt::format("the program loads {}", mpi.library)}};
  finding.message =
      fmt::format("{} started {} processes, but {} cannot talk to it{}", name_of(launcher.kind), launcher.size,
                  mpi.name(), world_size == 0 ? ", and died in MPI_Init" : ": each runs as a job of its own");
  std::string own = "the mpiexec that came with " + mpi.name();
  const std::string prefix = mpi.library.starts_with("/lib") || mpi.library.starts_with("/usr/lib")
                                 ? "/usr"
                                 : folder_of(folder_of(mpi.library));
  // Debian installs several MPIs side by side, with a suffix each.
  if (const std::string path = prefix + "/bin/mpiexec" + (prefix == "/usr" ? "." + mpi.abi() : ""); exists(path))
    own = path;
  finding.remedy = launcher.kind == LauncherKind::kSlurm
                       ? fmt::format("launch with srun {}, or with {}", vendor_of(mpi.family).srun_option(), own)
                       : "launch with " + own;
  return finding;
}

}  // namespace mpitune
