#include "daemon/diagnosis/limits.h"

#include <csignal>

#include "daemon/diagnosis/ending.h"

namespace mpitune {
namespace {

// Objects that each take one of the MPI's communicator ids.
struct HeldObjects {
  HeldCommunicators held;
  const char* name;
  const char* freed_by;
};

// The rank does not note where it made each of these, so the site with the most calls stands for it.
HeldObjects held_by_totals(const RankMetadata& rank, const Strings& makers, const char* name, const char* freed_by) {
  HeldObjects objects{{}, name, freed_by};
  HeldCommunicators& held = objects.held;
  for (const SiteTotal& site : rank.sites) {
    if (!any(makers, [&](const std::string& maker) { return site.function.starts_with(maker); }) ||
        contains(site.function, "keyval") || contains(site.function, "errhandler"))
      continue;
    held.count += site.total.calls;
    if (site.total.calls > held.from_site) held = {held.count, site.total.calls, site.function, site.site};
  }
  held.count -= std::min(held.count, rank.totals.contains(freed_by) ? rank.totals.at(freed_by).calls : 0);
  held.from_site = std::min(held.from_site, held.count);
  return objects;
}

bool takes_a_communicator(const std::string& call) {
  return starts_with_any(
      call, {"MPI_Comm_dup", "MPI_Comm_idup", "MPI_Comm_split", "MPI_Comm_create", "MPI_Cart_", "MPI_Graph_create",
             "MPI_Dist_graph_create", "MPI_Intercomm_", "MPI_Win_create", "MPI_Win_allocate", "MPI_File_open"});
}

std::optional<Finding> explain_communicators(const EndedRank& rank, Symbols& symbols) {
  constexpr uint64_t kFewestThatRunOut = 500;  // MPICH has 2,048 ids, and a window or a file may take several
  const RankMetadata& metadata = *rank.metadata;
  const std::array kinds = {HeldObjects{metadata.held_communicators, "communicators", "MPI_Comm_free"},
                            held_by_totals(metadata, {"MPI_Win_create", "MPI_Win_allocate"}, "windows", "MPI_Win_free"),
                            held_by_totals(metadata, {"MPI_File_open"}, "files", "MPI_File_close")};
  const auto& [held, name, freed_by] = *std::max_element(
      kinds.begin(), kinds.end(), [](const auto& one, const auto& other) { return one.held.count < other.held.count; });
  const LastState& state = rank.state;
  const std::string& call =
      state.was_inside_call && state.last_call != "MPI_Abort" ? state.last_call : state.failed_call;
  if (held.count < kFewestThatRunOut || !takes_a_communicator(call)) return std::nullopt;
  return Finding{.message = fmt::format("rank {} has run out of communicators in {}: it holds at least {} {}",
                                        rank.number(), call, held.count, name),
                 .evidence = {fmt::format("{} of them come from {} at {}", held.from_site, held.function,
                                          symbols.call_before(held.site).text())},
                 .remedy = fmt::format("call {} on each when it is no longer needed", freed_by)};
}

// An allocation that fails leaves no trace, but it was for more than what was left.
std::optional<ReachedLimit> limit_behind_death(const EndedRank& rank) {
  const Usage& usage = rank.state.usage;
  if (rank.state.overflowed_its_stack) {
    return {
        {fmt::format("the limit of {} of stack (ulimit -s)", format_bytes(usage.stack_limit)),
         rank.state.language == Language::kFortran
             ? "ulimit -s unlimited  # where the ranks start; or put large arrays on the heap (Intel: -heap-arrays)"
             : "ulimit -s unlimited  # where the ranks start; or look for a large local array or a deep recursion"}};
  }
  if (rank.signal() == SIGBUS && usage.shm_is_full)
    return {{"the end of the room in /dev/shm", "enlarge /dev/shm (a container: --shm-size), or use smaller windows"}};
  if (rank.signal() == SIGXCPU) return {{"its limit on CPU time (ulimit -t)", "ulimit -t unlimited"}};
  if (rank.signal() == SIGXFSZ) return {{"its limit on the size of a file (ulimit -f)", "ulimit -f unlimited"}};
  const bool failed_in_new = any(rank.state.last_stack.frames, [](const Frame& frame) {
    return frame.shows({"operator new", "std::__throw_bad_alloc", "_gfortran_os_error"});
  });
  if (usage.address_space_limit != 0 && (failed_in_new || usage.address_space > usage.address_space_limit / 4 * 3))
    return {{fmt::format("the limit of {} of address space (ulimit -v)", format_bytes(usage.address_space_limit)),
             kRaiseAddressSpace}};
  if (auto reached = reached_limit(usage)) return reached;
  // An MPI that cannot open a connection may leave at once, by a way that lets nobody count.
  constexpr uint64_t kFewestForAnMpi = 64;
  const bool was_in_mpi = rank.state.was_inside_call || rank.state.phase != Phase::kRunning;
  if (was_in_mpi && usage.descriptor_limit != 0 && usage.descriptor_limit < kFewestForAnMpi)
    return {{fmt::format("(this is inferred) the limit of only {} open files (ulimit -n)", usage.descriptor_limit),
             kRaiseDescriptors}};
  return std::nullopt;
}

}  // namespace

std::optional<ReachedLimit> reached_limit(const Usage& usage) {
  if (usage.has_no_descriptor_left())
    return {{fmt::format("the limit of {} open files (ulimit -n)", usage.descriptor_limit), kRaiseDescriptors}};
  if (!usage.process_limit_reached.empty()) return {{usage.process_limit_reached, kRaiseProcesses}};
  if (usage.locked_limit != 0 && usage.locked <= usage.locked_limit && usage.locked > usage.locked_limit / 4 * 3)
    return {{fmt::format("the limit of {} of locked memory (ulimit -l)", format_bytes(usage.locked_limit)),
             kRaiseLockedMemory}};
  return std::nullopt;
}

std::optional<Finding> explain_limit(const EndedRank& rank, Symbols& symbols) {
  std::optional<Finding> finding = explain_communicators(rank, symbols);
  if (const auto limit = finding ? std::nullopt : limit_behind_death(rank)) {
    finding = {.message = fmt::format("rank {} on {} has reached {}", rank.number(), rank.host, limit->what),
               .remedy = limit->remedy};
    if (rank.state.phase == Phase::kRunning) finding->evidence = {describe_last_call(rank, symbols)};
    append(finding->evidence, describe_last_stack(rank.state.last_stack));
  }
  if (!finding) return std::nullopt;
  finding->id = "limit-reached";
  finding->severity = Severity::kError;
  finding->ranks = {rank.number()};
  finding->hosts = {rank.host};
  return finding;
}

}  // namespace mpitune
