#include "daemon/diagnosis/stack_groups.h"

#include <set>

#include "common/containers.h"
#include "common/files.h"
#include "daemon/diagnosis/stack_evidence.h"

namespace mpitune {
namespace {

// The innermost frame that shows one of these decides.
const std::vector<Cause>& causes() {
  static const std::vector<Cause> known = {
      {{"getaddrinfo", "gethostbyname", "libnss_", "libresolv"},
       "a host name look-up gets no answer",
       "put the hosts' own names in /etc/hosts"},
      {{"libxcb", "libX11", "hwloc_gl"}, "hwloc waits for an X11 display", "export HWLOC_COMPONENTS=-gl"},
      {{"libhwloc"}, "hwloc is stuck reading the topology", "export HWLOC_COMPONENTS=-gl,-opencl,-cuda,-nvml"},
      {{"libpsm", "mca_mtl_psm", "ompi_mtl_psm"}, "PSM is stuck", Fault::kPsmStuck},
      {{"libfabric", "mca_mtl_ofi", "mca_btl_ofi"}, "a libfabric provider is stuck", Fault::kLibfabricStuck},
      {{"libhcoll", "libucc"}, "collective offload is stuck", Fault::kOffloadStuck},
      {{"libucp", "libuct", "libucs", "libibverbs"},
       "UCX cannot reach a peer or a device",
       "name a device that works in UCX_NET_DEVICES"},
      {{"mca_btl_tcp"},
       "a TCP connection cannot be established",
       "name an interface that works in OMPI_MCA_btl_tcp_if_include"}};
  return known;
}

std::string describe_wait(const Wait& wait) {
  const std::string peer = wait.peer == kAny ? "any rank" : fmt::format("rank {}", wait.peer);
  const std::string tag = wait.tag == kAny ? "any tag" : fmt::format("tag {}", wait.tag);
  if (wait.type == Wait::kReceive) return fmt::format("a message from {} with {}", peer, tag);
  if (wait.type == Wait::kSend) return fmt::format("{} to receive {} with {}", peer, format_bytes(wait.bytes), tag);
  if (wait.type == Wait::kCollective)
    return fmt::format("collective call number {} on its communicator ({})", wait.number, wait.function);
  return "a request that mpitune does not track";
}

}  // namespace

std::string Cause::remedy_on(const MpiIdentity& mpi) const {
  const Fault* const fault = std::get_if<Fault>(&remedy);
  return fault != nullptr ? workaround(*fault, mpi) : std::get<const char*>(remedy);
}

const Cause* cause_of(const Stack& stack) {
  for (const auto& frame : stack.frames) {
    for (const auto& cause : causes()) {
      if (frame.shows(cause.signs)) return &cause;
    }
  }
  return nullptr;
}

std::string describe_waits(const ThreadView& thread) {
  Strings parts;
  for (const auto& wait : std::span(thread.waits).first(std::min<size_t>(thread.waits.size(), 2)))
    parts.push_back(describe_wait(wait));
  if (thread.waits.size() > parts.size()) parts.push_back(fmt::format("{} more", thread.waits.size() - parts.size()));
  return "waits for " + join(parts, thread.any_will_do ? " or " : " and ");
}

// Spinning ranks are caught at a different instruction each time, so only the program's frames and the cause count.
std::string place_signature(const ThreadView& thread) {
  if (thread.polls) return "polling in " + thread.call;
  const Cause* cause = thread.phase != Phase::kRunning ? cause_of(thread.call_stack()) : nullptr;
  std::string key = fmt::format("{}|{}|{}", thread.call, name_of(thread.phase), cause != nullptr ? cause->what : "");
  const auto& frames = thread.call_stack().frames;
  const auto outermost_own = std::find_if(frames.rbegin(), frames.rend(), is_mpitunes);
  for (auto frame = frames.rbegin(); frame != outermost_own; ++frame) {
    key += "|" + (thread.call.empty() ? frame->function : frame->address.text());
  }
  return key;
}

std::vector<StackGroup> group_by_stack(const ThreadViews& threads) {
  std::map<std::string, StackGroup> by_signature;
  std::map<const Stack*, StackGroup*> by_shared_stack;
  std::set<std::pair<const StackGroup*, std::string_view>> hosts_listed;
  for (const auto& thread : threads) {
    StackGroup*& known = by_shared_stack[thread.shared_stack.get()];
    if (known == nullptr || !thread.shared_stack) known = &by_signature[place_signature(thread)];
    StackGroup& group = *known;
    if (group.ranks.empty() || group.ranks.back() != thread.rank) group.ranks.push_back(thread.rank);
    const bool is_latest_host = !group.hosts.empty() && group.hosts.back() == thread.host;
    if (!is_latest_host && hosts_listed.emplace(&group, thread.host).second) group.hosts.push_back(thread.host);
    if (group.example == nullptr) group.example = &thread;
  }
  std::vector<StackGroup> groups;
  groups.reserve(by_signature.size());
  for (auto& entry : by_signature) groups.push_back(std::move(entry.second));
  sort_stably(groups, [](const auto& one, const auto& other) { return one.ranks.size() < other.ranks.size(); });
  return groups;
}

Strings describe_groups(const std::vector<StackGroup>& groups, size_t most) {
  constexpr size_t kInner = 7;
  Strings lines;
  for (size_t i = 0; i < std::min(groups.size(), most); ++i) {
    const ThreadView& thread = *groups[i].example;
    const std::string where = thread.call.empty() ? "outside MPI"
                                                  : fmt::format("{} {} for {}", thread.polls ? "polling in" : "in",
                                                                thread.call, format_seconds(thread.waited));
    lines.push_back(fmt::format("{} on {}, {}:", name_ranks(groups[i].ranks), join_some(groups[i].hosts), where));
    if (!thread.waits.empty()) lines.push_back(fmt::format("  rank {} {}", thread.rank, describe_waits(thread)));
    // The innermost frames, and the program's own calls.
    size_t room = kInner;
    bool skipped = false;
    for (const auto& frame : thread.call_stack().frames) {
      if (is_mpitunes(frame)) {
        room = 3;
      } else if (room == 0) {
        skipped = true;
      } else {
        if (std::exchange(skipped, false)) lines.emplace_back("  ...");
        lines.push_back("  " + frame.text());
        --room;
      }
      if (frame.function == "main" || frame.address.is_python()) break;
    }
    if (!thread.call_stack().problem.empty()) lines.push_back("  " + thread.call_stack().problem);
  }
  if (groups.size() > most) lines.push_back(fmt::format("and {} more groups", groups.size() - most));
  return lines;
}

void blame(Finding& finding, const ThreadViews& threads, const std::function<bool(const ThreadView&)>& at_fault) {
  std::set<int> ranks;
  std::set<std::string_view> hosts;
  for (const auto& thread : threads) {
    if (!at_fault(thread)) continue;
    ranks.insert(thread.rank);
    hosts.insert(thread.host);
  }
  finding.ranks.assign(ranks.begin(), ranks.end());
  finding.hosts.assign(hosts.begin(), hosts.end());
}

std::vector<int> unseen_ranks(const JobView& job) {
  std::vector<bool> seen(static_cast<size_t>(job.ranks));
  for (const auto& thread : job.threads) {
    if (thread.rank < job.ranks) seen[thread.rank] = true;
  }
  for (const auto& state : job.states) {
    if (state.rank < job.ranks && state.snapshot.is_finalizing) seen[state.rank] = true;
  }
  std::vector<int> unseen;
  for (int rank = 0; rank < job.ranks; ++rank) {
    if (!seen[rank]) unseen.push_back(rank);
  }
  return unseen;
}

void mention_unseen(Finding& finding, const JobView& job) {
  const auto unseen = unseen_ranks(job);
  if (!unseen.empty()) finding.evidence.push_back(name_ranks(unseen) + ": no information has reached this host");
  if (!job.silent_hosts.empty()) finding.evidence.push_back("no answer from " + join_some(job.silent_hosts));
}

}  // namespace mpitune
