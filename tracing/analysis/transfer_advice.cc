// The advice about data that moves slowly: in small pieces, over the wrong network, or by a poor algorithm.
#include <algorithm>

#include "tracing/analysis/advice.h"

namespace mpitune {
namespace {

double seconds_in(const Total& total) { return static_cast<double>(total.ns) / 1e9; }

double transfer_seconds(const AdviceFacts& facts, const CallSites::Site& site) {
  return std::max(seconds_in(site.total) - (facts.waits != nullptr ? facts.waits->at_site(site) : 0), 0.0);
}

std::string describe_site(const CallSites::Site& site) {
  return describe_call(site.function, site.place.place, site.place.caller);
}

std::string site_evidence(const CallSites::Site& site) {
  return fmt::format("{}: {} calls with {} on average, {}", describe_site(site), site.total.calls,
                     format_bytes(site.total.bytes / site.total.calls), format_seconds(seconds_in(site.total)));
}

// Those that move data and that `is_wanted` by their role and their mean size, the costliest first.
template <class Predicate>
std::vector<const CallSites::Site*> sites_where(const AdviceFacts& facts, Predicate is_wanted) {
  std::map<std::string_view, Role> roles;
  for (const FunctionInfo& function : facts.job.journals[0].host().functions) roles[function.name] = function.role;
  std::vector<const CallSites::Site*> found;
  for (const CallSites::Site& site : facts.sites.sites()) {
    if (site.total.bytes != 0 && site.total.calls != 0 &&
        is_wanted(roles[site.function], site.total.bytes / site.total.calls))
      found.push_back(&site);
  }
  return found;
}

Strings evidence_of(const std::vector<const CallSites::Site*>& sites) {
  Strings lines;
  for (const CallSites::Site* site : std::span(sites).first(std::min<size_t>(sites.size(), 3)))
    lines.push_back(site_evidence(*site));
  return lines;
}

}  // namespace

Advice on_small_messages(const AdviceFacts& facts) {
  constexpr uint64_t kSmall = 1024;
  constexpr uint64_t kManyCalls = 10000;  // for each rank
  constexpr double kCostOfACall = 5e-6;   // a wait that is shorter is for the partner's own small calls
  auto sites = sites_where(facts, [](Role role, uint64_t bytes) { return role != Role::kFile && bytes < kSmall; });
  // A test's bytes are spread over all its calls that found nothing.
  std::erase_if(sites, [](const CallSites::Site* site) { return site->function.starts_with("MPI_Test"); });
  Total sum;
  double seconds = 0;
  for (const CallSites::Site* site : sites) {
    sum += site->total;
    const double overhead = std::min(seconds_in(site->total), kCostOfACall * static_cast<double>(site->total.calls));
    const double most = 40 * kCostOfACall * static_cast<double>(site->total.calls);
    seconds += std::max(overhead, facts.waits != nullptr ? std::min(transfer_seconds(facts, *site), most) : 0);
  }
  if (sum.calls < kManyCalls * facts.job.size) return std::nullopt;
  return report::FindingEntry{
      .id = "small-messages",
      .message = fmt::format("{} calls move only {} on average, above all {}", sum.calls,
                             format_bytes(sum.bytes / sum.calls), describe_site(*sites[0])),
      .evidence = evidence_of(sites),
      .remedy = "collect the values for each partner in an array or a derived datatype, and pass them in one call",
      .saves_seconds = seconds / facts.job.size};
}

Advice on_small_io(const AdviceFacts& facts) {
  constexpr uint64_t kSmall = 64 << 10;
  constexpr uint64_t kSmallIfUncoordinated = 1 << 20;
  constexpr uint64_t kManyAccesses = 100;
  report::FindingEntry advice{.id = "small-io"};
  double seconds = 0;
  double longest = 0;
  for (const report::File& file : facts.files) {
    if (file.accesses < kManyAccesses) continue;
    const uint64_t mean = (file.bytes_read + file.bytes_written) / file.accesses;
    const bool is_uncoordinated = file.ranks > 1 && file.collective_accesses < file.accesses / 2;
    if (mean >= (is_uncoordinated ? kSmallIfUncoordinated : kSmall)) continue;
    seconds += file.seconds;
    longest = std::max(longest, file.longest_seconds);
    if (!advice.message.empty()) continue;
    advice.message = fmt::format("{} is {} in {} {}pieces of {} on average", file.name,
                                 file.bytes_written >= file.bytes_read ? "written" : "read", file.accesses,
                                 is_uncoordinated ? "uncoordinated " : "", format_bytes(mean));
    advice.remedy = is_uncoordinated ? "describe each rank's part with MPI_File_set_view, and move it in one "
                                       "MPI_File_write_all or MPI_File_read_all; in HDF5, set H5FD_MPIO_COLLECTIVE"
                                     : "collect the data in memory, and move a megabyte or more in each call";
  }
  const auto sites = sites_where(
      facts, [](Role role, uint64_t bytes) { return role == Role::kFile && bytes < kSmallIfUncoordinated; });
  if (!sites.empty()) advice.message += ", by " + describe_site(*sites[0]);
  advice.evidence = evidence_of(sites);
  advice.saves_seconds = std::max(longest, seconds / facts.job.size);
  return advice;
}

Advice on_slow_network(const AdviceFacts& facts) {
  constexpr uint64_t kMuchFaster = 5;
  const std::vector<Link>& links = facts.job.ranks.begin()->second.journal->host().links;
  const Link* used = nullptr;
  const Link* fastest = nullptr;
  for (const Link& link : links) {
    const Link*& best = has(facts.job.transport.inter_node.devices, link.name) ? used : fastest;
    if (best == nullptr || link.megabits > best->megabits) best = &link;
  }
  if (used == nullptr || fastest == nullptr || used->megabits == 0 || fastest->megabits < kMuchFaster * used->megabits)
    return std::nullopt;
  // One setting may select the slow interface, and another exclude the fast one.
  const Strings& settings = used->named_by.empty() ? fastest->named_by : used->named_by;
  if (settings.empty()) return std::nullopt;
  const std::string variable = settings[0].substr(0, settings[0].find('='));
  const double in_mpi = facts.budget.run - facts.budget.most_work;
  return report::FindingEntry{
      .id = "slow-network",
      .message = fmt::format("{} keeps the job on {} at {} Mbit/s, beside {} at {} Mbit/s", settings[0], used->name,
                             used->megabits, fastest->name, fastest->megabits),
      .evidence = {fmt::format("the speeds are those of rank 0's host; {} was not tried", fastest->name)},
      .remedy = fmt::format("unset {}  # `mpitune tune -- LAUNCHER ARGS` measures each network", variable),
      .saves_seconds = in_mpi * (1 - static_cast<double>(used->megabits) / static_cast<double>(fastest->megabits))};
}

// Tuning pays where several ranks of a host send the same large data over one link. It about halves the transfer.
Advice on_untuned_collectives(const AdviceFacts& facts) {
  constexpr uint64_t kLarge = 32 << 10;
  const Job& job = facts.job;
  if (job.journals[0].host().tunes_collectives || job.hosts.size() < 2 || std::ssize(job.hosts) == job.size)
    return std::nullopt;
  auto sites = sites_where(facts, [](Role role, uint64_t bytes) { return is_collective(role) && bytes >= kLarge; });
  std::erase_if(sites, [](const CallSites::Site* site) {
    return !has(Strings{"MPI_Allreduce", "MPI_Reduce", "MPI_Bcast", "MPI_Allgather"}, site->function);
  });
  if (sites.empty()) return std::nullopt;
  double seconds = 0;
  for (const CallSites::Site* site : sites) seconds += transfer_seconds(facts, *site);
  return report::FindingEntry{
      .id = "collectives-untuned",
      .message = fmt::format("large collectives cross between hosts that have several ranks each, above all {}",
                             describe_site(*sites[0])),
      .evidence = evidence_of(sites),
      .remedy = "export MPITUNE_COLLECTIVES=exact  # `all` also tunes floating-point reductions",
      .saves_seconds = seconds / job.size / 2};
}

}  // namespace mpitune
