#include "pmpi/binding/checking/leftovers.h"

#include <fmt/format.h>

#include <map>

#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/services/rank.h"
#include "pmpi/binding/state/requests.h"
#include "pmpi/binding/state/tracking.h"
#include "pmpi/binding/state/windows.h"
#include "protocol/announcement.h"

namespace mpitune {
namespace {

using Leftovers = std::map<std::pair<const void*, const Function*>, int>;

void report_leftovers(const Leftovers& leftovers, const char* what, const char* remedy, bool ends_job) {
  for (const auto& [origin, count] : leftovers) {
    Announcement announcement{{.id = "left-open", .remedy = remedy}};
    announcement.finding.message =
        fmt::format("MPI_Finalize on rank {}: {} {}{} still open, from {}, at {}", own_world_rank(), count, what,
                    count == 1 ? " is" : "s are", origin.second->name, announcement.mention(site_of(origin.first)));
    raise_suppressible(std::move(announcement), origin.first, ends_job);
  }
}

}  // namespace

void check_leftovers(const Arguments& finalize) {
  Leftovers windows;
  Windows::table().for_each([&](const WindowEntry& entry) {
    if (entry.object) ++windows[{entry.object->site, entry.object->function}];
  });
  report_leftovers(windows, "window", "call MPI_Win_free before MPI_Finalize", false);
  Leftovers requests;
  for_each_request([&](const Request& request) {
    if (request.active) ++requests[{request.site, request.function}];
  });
  if (has_lost_track()) return;
  report_leftovers(requests, "request",
                   "complete each request before MPI_Finalize, with MPI_Wait or with MPI_Cancel and MPI_Wait",
                   !requests.empty() && ends_job_at(finalize));
}

void warn_of_exit() {
  const int rank = own_world_rank();
  raise_finding({{.id = "left-open",
                  .message = fmt::format("rank {} exits without finalizing MPI", rank),
                  .remedy = "call MPI_Finalize, or MPI_Session_finalize for each session"}},
                nullptr, false);
}

}  // namespace mpitune
