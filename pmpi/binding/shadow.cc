#include "pmpi/binding/shadow.h"

#include "common/clock.h"
#include "pmpi/binding/callers.h"
#include "pmpi/binding/validation.h"
#include "pmpi/lifecycle/lifecycle.h"

namespace mpitune {
namespace {

// MPICH has room for 2,048 communicators, and the program's own come first.
constexpr int kMostShadows = 128;
std::atomic<int> live_shadows = 0;

struct Testimony {
  CollectiveCall latest;
  CollectiveCall latest_unwaited;
  bool stops = false;
  bool untyped = false;
  std::string complaint;
  MPITUNE_FIELDS(latest, latest_unwaited, stops, untyped, complaint)
};

CollectiveCall describe_step(const CollectiveStep& step, const Communicator& communicator) {
  if (step.function == nullptr) return {};
  return {watch.lifecycle->rank(),
          communicator.id,
          step.number,
          step.function->name,
          step.terms.root,
          step.terms.brief(),
          step.count > 0 ? fmt::format("{} x {}", step.count, step.type.data()) : "",
          site_of(step.site)};
}

std::string complaint_about(const Routes& routes, const Communicator& communicator) {
  std::vector<Block> sent(routes.in.size());
  PMPI_Alltoall(routes.out.data(), sizeof(Block), MPI_BYTE, sent.data(), sizeof(Block), MPI_BYTE,
                communicator.shadow->comm);
  for (size_t peer = 0; peer < sent.size(); ++peer) {
    if (sent[peer].matches(routes.in[peer])) continue;
    return fmt::format(
        "rank {} gives {} bytes to rank {}, which expects {}", communicator.world_ranks[peer], sent[peer].bytes,
        watch.lifecycle->rank(),
        sent[peer].bytes == routes.in[peer].bytes ? "another type signature" : std::to_string(routes.in[peer].bytes));
  }
  return "";
}

std::vector<Testimony> hear_all(const Testimony& own, const Communicator& communicator) {
  std::string text = encode(own);
  int longest = static_cast<int>(text.size());
  PMPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_INT, MPI_MAX, communicator.shadow->comm);
  text.resize(longest, ' ');
  std::string texts(text.size() * communicator.size, ' ');
  PMPI_Allgather(text.data(), longest, MPI_BYTE, texts.data(), longest, MPI_BYTE, communicator.shadow->comm);
  std::vector<Testimony> heard;
  for (size_t start = 0; start < texts.size(); start += longest)
    heard.push_back(decode<Testimony>(texts.substr(start, longest)));
  return heard;
}

CollectiveCalls calls_in(const std::vector<Testimony>& heard, CollectiveCall Testimony::*which) {
  CollectiveCalls calls;
  calls.reserve(heard.size());
  for (const auto& testimony : heard) {
    if ((testimony.*which).number != 0) calls.push_back(testimony.*which);
  }
  return calls;
}

std::optional<Announcement> judge(const std::vector<Testimony>& heard, bool shapes_differ) {
  const CollectiveCalls latest = calls_in(heard, &Testimony::latest);
  CollectiveCalls both = calls_in(heard, &Testimony::latest_unwaited);
  append(both, latest);
  if (const auto mismatches = find_mismatches(both); !mismatches.empty()) return mismatches[0].announcement;
  if (any(latest, [&](const CollectiveCall& call) { return call.number != latest[0].number; }))
    return explain_mismatch(latest, "order");
  for (const auto& testimony : heard) {
    if (testimony.complaint.empty()) continue;
    Announcement announcement = explain_mismatch(latest, "counts or types");
    announcement.finding.evidence.push_back(testimony.complaint);
    return announcement;
  }
  if (!shapes_differ && any(heard, [](const Testimony& testimony) { return testimony.untyped; })) return std::nullopt;
  const CollectiveCalls unwaited = calls_in(heard, &Testimony::latest_unwaited);
  Announcement announcement = explain_mismatch(unwaited.empty() ? latest : unwaited, "arguments");
  if (!unwaited.empty()) announcement.finding.evidence.emplace_back("it is this non-blocking call or one before it");
  return announcement;
}

void investigate(const Arguments& arguments, Communicator& communicator, RouteFinder routes, bool shapes_differ) {
  Shadow& shadow = *communicator.shadow;
  Testimony own{describe_step(shadow.latest, communicator), describe_step(shadow.latest_unwaited, communicator),
                stops_at(arguments), communicator.balance.untyped};
  std::vector<Testimony> heard = hear_all(own, communicator);
  if (routes != nullptr &&
      all(heard, [&](const Testimony& other) { return other.latest.function == own.latest.function; })) {
    own.complaint = complaint_about(routes(arguments, *this_thread, communicator), communicator);
    heard = hear_all(own, communicator);
  }
  const auto announcement = judge(heard, shapes_differ);
  communicator.balance = {};
  if (!announcement) return;
  const bool stops = all(heard, [](const Testimony& testimony) { return testimony.stops; });
  shadow.compares_collectives = false;
  if (communicator.rank == 0) raise_finding(*announcement, arguments.caller, stops);
  if (stops) watch.lifecycle->await_end();
  PMPI_Barrier(shadow.comm);  // the finding is out before any rank's MPI can abort
}

}  // namespace

// MPI_Comm_dup would call the program's attribute callbacks.
void make_shadow(MPI_Comm handle, Communicator& communicator) {
  if (!watch.strict || communicator.vague || communicator.is_inter) return;
  int has_room = live_shadows < kMostShadows ? 1 : 0;
  PMPI_Allreduce(MPI_IN_PLACE, &has_room, 1, MPI_INT, MPI_MIN, handle);
  if (has_room == 0) return;
  auto shadow = std::make_shared<Shadow>();
  MPI_Group group = MPI_GROUP_NULL;
  PMPI_Comm_group(handle, &group);
  const int status = PMPI_Comm_create(handle, group, &shadow->comm);
  PMPI_Group_free(&group);
  if (status != MPI_SUCCESS) return;
  PMPI_Comm_set_errhandler(shadow->comm, MPI_ERRORS_RETURN);
  ++live_shadows;
  communicator.shadow = std::move(shadow);
}

void free_shadow(Communicator& communicator) {
  if (!communicator.shadow) return;
  communicator.shadow->compares_messages = false;
  PMPI_Comm_free(&communicator.shadow->comm);
  --live_shadows;
}

void compare_collectives(Arguments arguments, Communicator& communicator, const CollectiveStep& step,
                         RouteFinder routes) noexcept {
  Shadow& shadow = *communicator.shadow;
  if (arguments.has(Kind::kRequest)) {
    shadow.latest_unwaited = step;
    return;
  }
  if (!shadow.compares_collectives) return;
  shadow.latest = step;
  const std::array<uint64_t, 2> shares = {communicator.balance.shape, communicator.balance.types};
  std::array<uint64_t, 2> sums = shares;
  if (communicator.size > 1) PMPI_Allreduce(shares.data(), sums.data(), 2, MPI_UINT64_T, MPI_SUM, shadow.comm);
  if ((sums[0] | sums[1]) != 0) or_nothing([&] { investigate(arguments, communicator, routes, sums[0] != 0); });
  shadow.latest_unwaited.function = nullptr;
}

}  // namespace mpitune
