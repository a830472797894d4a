#include "pmpi/binding/checking/findings.h"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "common/clock.h"
#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/interception/direct_calls.h"
#include "pmpi/binding/services/finding_sink.h"
#include "pmpi/binding/services/rank.h"
#include "pmpi/binding/state/mpi_state.h"
#include "pmpi/binding/state/thread.h"
#include "pmpi/binding/state/tracking.h"
#include "protocol/announcement.h"

namespace mpitune {
namespace {

// So that a mistake in a loop costs one message to the daemon, not one each iteration.
bool is_first_time(const void* site, const std::string& id) {
  static auto* const lock = new std::mutex;
  static auto* const seen = new std::set<std::pair<const void*, std::string>>;
  const std::lock_guard held(*lock);
  return seen->emplace(site, id).second;
}

// A finding that is suppressed does not end the job, and the call goes on to the MPI.
bool is_excused(const Announcement& announcement, const void* site) {
  static auto* const lock = new std::mutex;
  static auto* const excused = new std::set<std::pair<const void*, std::string>>;
  const std::lock_guard held(*lock);
  if (!excused->contains({site, announcement.finding.id}) && !finding_sink::is_suppressed(announcement)) return false;
  excused->emplace(site, announcement.finding.id);
  return true;
}

// The program's signals may cut a sleep short.
void pause_for(double seconds) {
  for (const double end = now_seconds() + seconds; now_seconds() < end;) sleep_seconds(0.01);
}

void raise_invalid_argument(const Arguments& arguments, const std::string& fault, bool ends_job) {
  Announcement announcement{{.id = "invalid-argument", .remedy = "correct the call"}};
  announcement.finding.message = fmt::format("{} on rank {}: {}, at {}", arguments.function->name, own_world_rank(),
                                             fault, announcement.mention(site_of(arguments.caller)));
  raise_suppressible(std::move(announcement), arguments.caller, ends_job);
}

}  // namespace

bool ends_job_at(const Arguments& arguments) { return check_options.is_strict && errors_are_fatal(arguments); }
bool ends_job_at(const Communicator& communicator) { return check_options.is_strict && errors_are_fatal(communicator); }

void raise_finding(Announcement announcement, const void* site, bool ends_job) {
  Finding& finding = announcement.finding;
  const bool is_new = is_first_time(site, finding.id);
  // What mpitune remembers of handles and messages may then be out of date, and the fault its own.
  if ((is_new || ends_job) && has_unseen_calls()) return;
  if (ends_job) finding.severity = Severity::kError;
  if (finding.ranks.empty()) finding.ranks = {own_world_rank()};
  if (finding.subject.empty()) finding.subject = site_of(site).text();
  const bool printed = is_new && finding_sink::announce(announcement);
  // The MPI may abort next, and the launcher then drops what has not been printed and passed on, by any rank.
  if (is_new && finding.severity == Severity::kWarning) pause_for(printed ? 0.05 : 0.25);
  if (!ends_job) return;
  if (!printed) pause_for(1);  // the rank that prints it most likely ends the job too
  finding_sink::end_job();
}

void raise_suppressible(Announcement announcement, const void* site, bool ends_job) {
  ends_job = ends_job && !is_excused(announcement, site);
  raise_finding(std::move(announcement), site, ends_job);
}

void report_misuse(Arguments arguments, const std::string& fault) noexcept {
  // A callback may be given a handle that the program has freed.
  if (!check_options.enabled || (this_thread != nullptr && this_thread->depth.get() > 1)) return;
  or_nothing([&] { raise_invalid_argument(arguments, fault, ends_job_at(arguments)); });
}

void report(Arguments arguments, Violation violation) noexcept {
  if (check_options.enabled) or_nothing([&] { report_misuse(arguments, describe(violation, *arguments.function)); });
}

void check_outside_mpi(const Arguments& arguments) {
  if (!check_options.enabled || mpi_state.sessions != 0 ||
      !(arguments.has(Kind::kComm) || arguments.has(Kind::kWindow) || arguments.is(id::MPI_Finalize) ||
        arguments.has(Kind::kSendType) || arguments.function->role == Role::kCompletion))
    return;
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  if ((initialized != 0 && finalized == 0) || is_inside_mpi(arguments.caller) || !finding_sink::prepare_outside_mpi())
    return;
  raise_invalid_argument(arguments, finalized != 0 ? "it is called after MPI_Finalize" : "it is called before MPI_Init",
                         check_options.is_strict);
}

void after_failure(Arguments arguments) noexcept {
  const Role role = arguments.function->role;
  if (role == Role::kPointToPoint || role == Role::kCompletion) lose_track();
  if (this_thread != nullptr && std::exchange(this_thread->has_fatal_truncation, false))
    or_nothing([&] {
      raise_invalid_argument(arguments, "a message is longer than the receive buffer (MPI_ERR_TRUNCATE)", true);
      PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_TRUNCATE);  // as the MPI would have, if the finding was held back
    });
}

}  // namespace mpitune
