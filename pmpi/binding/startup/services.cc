// Defines what services/ declares, by way of the rank's Lifecycle.
#include <vector>

#include "pmpi/binding/services/collective_cache.h"
#include "pmpi/binding/services/finding_sink.h"
#include "pmpi/binding/services/journal_sink.h"
#include "pmpi/binding/services/rank.h"
#include "pmpi/binding/services/window_verdict.h"
#include "pmpi/binding/startup/rank_lifecycle.h"
#include "pmpi/lifecycle/collective_plan.h"
#include "protocol/announcement.h"
#include "tracing/journal/event_buffer.h"
#include "tracing/journal/metadata.h"

namespace mpitune {

int own_world_rank() { return rank_lifecycle->rank(); }

void before_joining_another_job(bool spawns) { rank_lifecycle->before_joining_another_job(spawns); }

bool finding_sink::announce(const Announcement& announcement) { return rank_lifecycle->self().announce(announcement); }

bool finding_sink::is_suppressed(const Announcement& announcement) {
  return !rank_lifecycle->settings().suppressions.empty() && rank_lifecycle->link().is_suppressed(announcement);
}

void finding_sink::check_buffer(const BufferUse& use) { rank_lifecycle->link().check_buffer(use); }

bool finding_sink::prepare_outside_mpi() {
  if (rank_lifecycle->is_starting()) return false;
  rank_lifecycle->prepare_to_announce();
  return true;
}

void finding_sink::end_job() { rank_lifecycle->end_job(kExitError); }
void finding_sink::await_end_of_job() { rank_lifecycle->await_end(); }

EventBuffer& journal_sink::add_event_buffer(bool recorded) { return rank_lifecycle->link().add_event_buffer(recorded); }
ThreadCounters* journal_sink::start_counters() { return rank_lifecycle->counters().start().release(); }

void journal_sink::define_communicator(const CommunicatorMetadata& communicator) {
  rank_lifecycle->link().define_communicator(communicator);
}

void journal_sink::set_code_map(const CodeMap& code) { rank_lifecycle->self().update({.code = code}); }

void journal_sink::set_held_communicators(const HeldCommunicators& held) {
  rank_lifecycle->self().update({.held_communicators = held});
}

void journal_sink::set_collectives(const std::vector<CollectiveChoice>& choices) {
  rank_lifecycle->self().update({.collectives = choices});
}

std::string collective_cache::job_key(const RankPlacement& world) {
  return collective_job_key(rank_lifecycle->self(), rank_lifecycle->agreement(), world);
}

CollectivePlan collective_cache::make_plan(const std::string& job) {
  return make_collective_plan(rank_lifecycle->self(), job);
}

void collective_cache::store(const std::string& job, const RankPlacement& world,
                             const std::vector<PlacementChoices>& choices) {
  store_in_collective_cache(rank_lifecycle->self(), job, world, choices);
}

bool window_verdict::pads_empty_windows() {
  return rank_lifecycle->agreement().verdict().decision.window_workaround.pad_empty_windows;
}

void window_verdict::announce_findings(bool is_empty, bool speaks, const std::vector<int>& members) {
  rank_lifecycle->agreement().announce_window_findings(is_empty, speaks, members);
}

}  // namespace mpitune
