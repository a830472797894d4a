#include "pmpi/binding/checking/compare_collectives.h"

#include <fmt/format.h>

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "common/encoding.h"
#include "common/text.h"
#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/checking/private_messages.h"
#include "pmpi/binding/checking/rounds.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/interception/direct_calls.h"
#include "pmpi/binding/services/finding_sink.h"
#include "pmpi/binding/services/rank.h"
#include "pmpi/binding/state/tracking.h"
#include "protocol/announcement.h"
#include "protocol/collective_mismatch.h"

namespace mpitune {
namespace {

// The tags of the communicators whose collectives this rank compares.
class Tags {
 public:
  bool reserve(int tag) {
    const std::lock_guard held(lock_);
    return used_.insert(tag).second;
  }
  void release(int tag) {
    const std::lock_guard held(lock_);
    used_.erase(tag);
  }

 private:
  std::mutex lock_;
  std::set<int> used_;
};

Tags& tags() {
  static auto* const only = new Tags;
  return *only;
}

// For when all members know that the latest round was the last.
void end_rounds(Comparison& comparison) {
  comparison.compares_collectives = false;
  tags().release(comparison.tag);
}

std::shared_ptr<Comparison> prepare_comparison(const Communicator& communicator) {
  auto comparison = std::make_shared<Comparison>();
  comparison->tag = static_cast<int>(communicator.id % check_options.highest_tag) + 1;
  comparison->steps = sum_steps(communicator.rank, communicator.size);
  for (SumStep& step : comparison->steps) {
    for (int* rank : {&step.to, &step.from}) *rank = *rank == kNoPeer ? kNoPeer : communicator.world_ranks[*rank];
  }
  comparison->compares_collectives = tags().reserve(comparison->tag);
  return comparison->compares_collectives ? comparison : nullptr;
}

// What each member tells the others once the sum has shown a difference.
struct MemberReport {
  CollectiveCall latest;
  CollectiveCall latest_nonblocking;
  bool ends_job = false;
  bool untyped = false;
  bool may_have_missed_calls = false;
  std::string block_mismatch;
  MPITUNE_FIELDS(latest, latest_nonblocking, ends_job, untyped, may_have_missed_calls, block_mismatch)
};

CollectiveCall describe_step(const CollectiveStep& step, const Communicator& communicator) {
  if (step.function == nullptr) return {};
  return {own_world_rank(),
          communicator.id,
          step.number,
          step.function->name,
          step.common.root,
          step.common.brief(),
          step.count > 0 ? fmt::format("{} x {}", step.count, step.type.data()) : "",
          site_of(step.site)};
}

std::string find_block_mismatch(const Routes& routes, MPI_Comm handle, const Communicator& communicator) {
  std::vector<Block> sent(routes.in.size());
  PMPI_Alltoall(routes.out.data(), sizeof(Block), MPI_BYTE, sent.data(), sizeof(Block), MPI_BYTE, handle);
  for (size_t peer = 0; peer < sent.size(); ++peer) {
    if (sent[peer].matches(routes.in[peer])) continue;
    return fmt::format("rank {} sends {} bytes to rank {}, which expects {}", communicator.world_ranks[peer],
                       sent[peer].bytes, own_world_rank(),
                       sent[peer].bytes == routes.in[peer].bytes ? "a different type signature"
                                                                 : std::to_string(routes.in[peer].bytes));
  }
  return "";
}

std::vector<MemberReport> gather_reports(const MemberReport& own, MPI_Comm handle, const Communicator& communicator) {
  std::string text = encode(own);
  int longest = static_cast<int>(text.size());
  PMPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_INT, MPI_MAX, handle);
  text.resize(longest, ' ');
  std::string texts(text.size() * communicator.size, ' ');
  PMPI_Allgather(text.data(), longest, MPI_BYTE, texts.data(), longest, MPI_BYTE, handle);
  std::vector<MemberReport> reports;
  for (size_t start = 0; start < texts.size(); start += longest)
    reports.push_back(decode<MemberReport>(texts.substr(start, longest)));
  return reports;
}

CollectiveCalls calls_in(const std::vector<MemberReport>& reports, CollectiveCall MemberReport::*which) {
  CollectiveCalls calls;
  calls.reserve(reports.size());
  for (const auto& member : reports) {
    if ((member.*which).number != 0) calls.push_back(member.*which);
  }
  return calls;
}

std::optional<Announcement> find_mismatch(const std::vector<MemberReport>& reports, bool shapes_differ) {
  if (any(reports, std::mem_fn(&MemberReport::may_have_missed_calls))) return std::nullopt;
  const CollectiveCalls latest = calls_in(reports, &MemberReport::latest);
  CollectiveCalls both = calls_in(reports, &MemberReport::latest_nonblocking);
  append(both, latest);
  if (const auto mismatches = find_mismatches(both); !mismatches.empty()) return mismatches[0].announcement;
  if (any(latest, [&](const CollectiveCall& call) { return call.number != latest[0].number; }))
    return explain_mismatch(latest, "order");
  for (const auto& member : reports) {
    if (member.block_mismatch.empty()) continue;
    Announcement announcement = explain_mismatch(latest, "counts or types");
    announcement.finding.evidence.push_back(member.block_mismatch);
    return announcement;
  }
  if (!shapes_differ && any(reports, [](const MemberReport& member) { return member.untyped; })) return std::nullopt;
  const CollectiveCalls nonblocking = calls_in(reports, &MemberReport::latest_nonblocking);
  Announcement announcement = explain_mismatch(nonblocking.empty() ? latest : nonblocking, "arguments");
  if (!nonblocking.empty())
    announcement.finding.evidence.emplace_back(
        "the mismatch is in this non-blocking call, or in an earlier one on the communicator");
  return announcement;
}

// All members have come to a blocking call on the communicator, so they can use it for collectives of their own.
void explain_nonzero_sum(const Arguments& arguments, Communicator& communicator, RouteFinder routes,
                         bool shapes_differ) {
  Comparison& comparison = *communicator.comparison;
  auto handle = arguments.has(Kind::kComm) ? arguments.get<MPI_Comm>(Kind::kComm) : MPI_COMM_WORLD;
  MemberReport own{describe_step(comparison.latest, communicator),
                   describe_step(comparison.latest_nonblocking, communicator),
                   ends_job_at(communicator) && comparison.nonblocking_errors_are_fatal, communicator.balance.untyped,
                   has_unseen_calls()};
  std::vector<MemberReport> reports = gather_reports(own, handle, communicator);
  if (routes != nullptr &&
      all(reports, [&](const MemberReport& other) { return other.latest.function == own.latest.function; })) {
    own.block_mismatch = find_block_mismatch(routes(arguments, *this_thread, communicator), handle, communicator);
    reports = gather_reports(own, handle, communicator);
  }
  const auto announcement = find_mismatch(reports, shapes_differ);
  communicator.balance = {};
  if (!announcement) return;
  const bool ends_job = all(reports, std::mem_fn(&MemberReport::ends_job));
  end_rounds(comparison);
  if (communicator.rank == 0) raise_finding(*announcement, arguments.caller, ends_job);
  if (ends_job) finding_sink::await_end_of_job();
  PMPI_Barrier(handle);  // the finding is out before any rank's MPI can abort
}

}  // namespace

void start_comparing(MPI_Comm handle, Communicator& communicator) {
  // These are the same on all members. Whatever else may keep one from comparing is told to the others.
  if (private_communicator() == MPI_COMM_NULL || communicator.world_ranks == nullptr || communicator.is_inter) return;
  auto comparison =
      communicator.lacks_global_id ? nullptr : or_nothing([&] { return prepare_comparison(communicator); });
  const int tag = comparison ? comparison->tag : 0;
  std::array<int, 2> lowest = {tag, -tag};
  PMPI_Allreduce(MPI_IN_PLACE, lowest.data(), 2, MPI_INT, MPI_MIN, handle);
  if (lowest[0] == -lowest[1]) {
    communicator.comparison = std::move(comparison);
  } else if (comparison) {
    end_rounds(*comparison);
  }
}

void stop_comparing_collectives(Communicator& communicator) noexcept {
  if (!communicator.comparison || !communicator.comparison->compares_collectives) return;
  Comparison& comparison = *communicator.comparison;
  if (or_nothing([&] { return finish_rounds(communicator.comparison); })) return end_rounds(comparison);
  or_nothing([&] {
    const Round last{.members_stopped = 1};
    for (const SumStep& step : comparison.steps) {
      if (step.to != kNoPeer)
        send_in_background({reinterpret_cast<const char*>(&last), sizeof last}, step.to, comparison.tag);
      if (step.from != kNoPeer) discard_in_background(sizeof last, step.from, comparison.tag);
    }
  });
  end_rounds(comparison);
}

void compare_collectives(Arguments arguments, Communicator& communicator, const CollectiveStep& step,
                         RouteFinder routes) noexcept {
  Comparison& comparison = *communicator.comparison;
  if (!comparison.compares_collectives) return;
  // Open MPI 4 mixes up communicators that are being made at once, unless every member is at the same step of each.
  // A round would advance a pending MPI_Comm_idup further on some members than on others.
  const bool makes_communicator = kAbi == Abi::kOpenMpi && arguments.function->role == Role::kNewCommunicator;
  comparison.has_had_an_idup |= makes_communicator && arguments.has(Kind::kRequest);
  if (arguments.has(Kind::kRequest) || (makes_communicator && comparison.has_had_an_idup)) {
    comparison.latest_nonblocking = step;
    comparison.nonblocking_errors_are_fatal &= errors_are_fatal(communicator);
    return;
  }
  comparison.latest = step;
  const Role role = arguments.function->role;
  const bool need_not_wait = is_rooted(role) || role == Role::kScan || role == Role::kExscan;
  const Round own{communicator.balance.shape, communicator.balance.types, 0, communicator.balance.untyped ? 1U : 0U,
                  has_unseen_calls() ? 1U : 0U};
  const std::optional<Round> sum =
      or_nothing([&] { return sum_over_members(own, communicator.comparison, need_not_wait); });
  if (!sum) return;
  if (sum->members_stopped != 0) return end_rounds(comparison);
  // Explaining takes all members, and from such a call some may have gone on. So it must be a mistake for certain.
  const bool is_certain = sum->members_unsure == 0 && (sum->shape != 0 || sum->members_untyped == 0);
  if ((sum->shape | sum->types) != 0 && (is_certain || !need_not_wait))
    or_nothing([&] { explain_nonzero_sum(arguments, communicator, routes, sum->shape != 0); });
  comparison.latest_nonblocking.function = nullptr;
  comparison.nonblocking_errors_are_fatal = true;
}

}  // namespace mpitune
