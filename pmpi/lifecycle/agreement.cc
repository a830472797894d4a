#include "pmpi/lifecycle/agreement.h"

#include <fmt/format.h>

#include "common/debug_log.h"
#include "common/files.h"
#include "common/hash.h"
#include "platform/modules.h"
#include "platform/resource_limits.h"
#include "pmpi/lifecycle/start_up_metadata.h"
#include "pmpi/lifecycle/tuning.h"
#include "tuner/cache/cache.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// For a job in which some ranks lacked the library before. If they have it now, they will answer within this.
constexpr double kShortRollCall = 1;

RankInfo info_of(const OwnRank& self, bool can_follow_calls) {
  return {.host = host_name(self.environment),
          .cpus = own_cpus(),
          .transport = digest(encode(read_rank_settings(self.mpi, self.environment, self.number()).effective())),
          .shared = fmt::format("{}{}", self.settings().shared_part(),
                                self.early_start.empty() ? "" : ", after " + self.early_start),
          .problems = digest(join(self.config.problems)),
          .wants_tuning = self.settings().tune != Tune::kOff || !self.settings().rules.empty(),
          .can_follow_calls = can_follow_calls,
          .mpi = self.mpi.name()};
}

void set_variables(const Variables& edits) {
  for (const auto& [name, value] : edits)
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace

RendezvousSetup Agreement::set_up(LauncherContact& contact, int host_page) {
  const Launcher& launcher = self_.launcher;
  const Settings& settings = self_.settings();
  const Variables transport = read_rank_settings(self_.mpi, self_.environment, launcher.rank).effective();
  return {.rank = launcher.rank,
          .size = launcher.size,
          .local = local_place(launcher, self_.environment),
          .overlay_name = self_.link.welcome().overlay_name,
          .host_page = host_page,
          .ports = {settings.ports, rank_ports(transport)},
          .connect_limit = Settings::connect_limit(launcher.size),
          .tuning_limit = settings.tuning_limit(launcher.size),
          .roll_limit = settings.init_limit(launcher.size),
          .open_store = [&contact]() -> KeyValueStore& { return contact.open_store(); },
          .own_roll_limit = [this] { return limit_of_roll_call(); }};
}

// One rank a host asks the cache.
double Agreement::limit_of_roll_call() {
  const Launcher& launcher = self_.launcher;
  job_signature_ = fmt::format("{} {} {} {}", own_program(), self_.mpi.build, name_of(launcher.kind), launcher.size);
  Cache cache(self_.settings());
  was_partial_ = launcher.size > 1 && cache.is_partial_job(job_signature_);
  if (cache.has_hung()) self_.announce_for_job(cache.findings().back());  // the tuning tells of its other faults
  if (was_partial_) return kShortRollCall;
  // Other ranks may start their sessions much later, or never, and Open MPI does not wait for them.
  return self_.starts_with_session ? 2 * Settings::connect_limit(launcher.size)
                                   : self_.settings().init_limit(launcher.size);
}

void Agreement::reach(LauncherContact& contact, int thread_level, bool can_follow_calls) {
  const Fd host_page = self_.link.take_host_page();
  if (self_.settings().mode == Mode::kObserve || self_.settings().tune == Tune::kOff) verdict_.source = Source::kOff;
  if (self_.launcher.spawned && self_.settings().mode == Mode::kOn) return inherit(contact);
  if (!contact.can_agree() || self_.link.welcome().is_second_program) return;

  self_.state.missed_roll_call = true;  // if anything below throws
  Span span = self_.begin_span("roll call");
  Rendezvous rendezvous(set_up(contact, host_page.get()));
  place_ = rendezvous.call_the_roll(info_of(self_, can_follow_calls));
  self_.state.missed_roll_call = !rendezvous.has_answered();
  self_.end_span(span);

  const bool tunes = place_ && place_->is_tuned;
  Verdict own = verdict_;
  std::string shared;
  self_.guarded("tuning", [&] {
    if (!tunes) return;
    self_.state.attendance = Attendance::kAllPresent;
    self_.enter(Phase::kTuning);
    span = self_.begin_span("tuning");
    own = tune(rendezvous, thread_level);
    if (self_.number() == 0) shared = share_verdict(own);
  });
  resolution_ = rendezvous.resolve(shared);
  if (!resolution_.verdict.empty()) {
    const auto agreed = decode<SharedVerdict>(resolution_.verdict);
    verdict_ = self_.number() == 0 ? own : agreed.verdict;
    candidate_to_blame_ = agreed.candidate_to_blame;
    crowded_hosts_yield_ = agreed.crowded_hosts_yield;
    // If such a rank fails, its limits are the likelier cause, so it leaves no mark against the transport.
    if (!low_limit(own_limits(), 0).empty()) verdict_.cache_entry.clear();
  }
  if (tunes) self_.end_span(span);
  report_roll_call(rendezvous, contact.store_is_a_folder());
  if (verdict_.changes().empty() && !verdict_.decision.window_workaround.pad_empty_windows) return;
  inheritance_ = write_inheritance(verdict_);
  if (self_.number() == 0) contact.leave_for_spawned_jobs(inheritance_);
}

// A spawned job must suit its parent, which no trial of its own can show.
void Agreement::inherit(LauncherContact& contact) {
  inheritance_ = value_of(self_.environment, vendor_of(self_.mpi.family).inherited_variable());
  if (inheritance_.empty()) inheritance_ = contact.left_by_parent();
  if (!inheritance_.empty()) verdict_ = read_inheritance(inheritance_);
}

// The variables themselves reach even a child that lacks the library. They are not taken away again, since another
// thread may be spawning.
void Agreement::hand_down_by_environment() const {
  const std::string variable = vendor_of(self_.mpi.family).inherited_variable();
  if (variable.empty() || inheritance_.empty()) return;
  set_variables(resolve(verdict_.changes(), read_rank_settings(self_.mpi, self_.environment, self_.number())));
  set_variables({{variable, inheritance_}});
}

void Agreement::report_roll_call(const Rendezvous& rendezvous, bool by_folder) {
  log_info("the roll call has {}", resolution_.all_present ? "found every rank" : "failed");
  if (!rendezvous.why_no_tree().empty()) self_.announce({explain_no_tree(rendezvous.why_no_tree())});
  if (resolution_.all_present) {
    self_.state.attendance = Attendance::kAllPresent;
    if (!rendezvous.roster()) return;
    if (was_partial_) Cache(self_.settings()).set_partial_job(job_signature_, "", false);
    for (const auto& objection : rendezvous.roster()->objections) self_.announce({objection});
    return;
  }
  self_.state.attendance = Attendance::kSomeAbsent;
  if (rendezvous.is_second_program())
    self_.announce({feature_off("tuning", "these ranks have run another MPI program before this one")});
  const auto& failure = rendezvous.failure();
  if (failure && !failure->cause.empty()) self_.announce({feature_off("tuning", failure->cause)});
  if (!failure || failure->absent.empty()) return;
  const Finding absence = explain_absence(failure->absent.list(), failure->waited, was_partial_, by_folder);
  self_.announce({self_.starts_with_session ? excuse_for_sessions(absence) : absence});
  if (!by_folder) absent_ = failure->absent.list();
}

Verdict Agreement::tune(Rendezvous& rendezvous, int thread_level) {
  const auto untuned = [this](const std::string& cause) {
    return Verdict{.source = verdict_.source, .findings = {feature_off("tuning", cause)}};
  };
  if (!self_.mpi.is_tunable()) return {.source = verdict_.source};
  if (!self_.early_start.empty())
    return untuned(fmt::format("the program called {} first, which fixes the settings", self_.early_start));
  if (native_protocol(self_.mpi) == Protocol::kNone)
    return untuned(fmt::format("trials need PMI-1 or PMIx, and this {} was built for another PMI", self_.mpi.name()));
  if (!has(place_->trial_ranks, self_.number())) return {};

  const Assignment assignment{self_.settings(),
                              self_.launcher,
                              self_.mpi,
                              self_.link.welcome().overlay_name,
                              *place_,
                              rendezvous.roster().value_or(Roster()),
                              self_.environment,
                              thread_level,
                              self_.environment.contains(kSweepVariable)};
  Verdict verdict = run_tuning(rendezvous, assignment, [this](const Span& inner) { self_.record_span(inner); });
  if (assignment.sweep && self_.number() == 0) print_sweep(verdict, assignment);
  return verdict;
}

void Agreement::report_bad_settings() {
  const Strings& problems = self_.config.problems;
  if (!problems.empty() &&
      (self_.number() == 0 || !resolution_.all_present || resolution_.problems != digest(join(problems))))
    self_.announce({bad_setting_finding(problems)});
}

void Agreement::apply() {
  report_bad_settings();
  const Vendor& vendor = vendor_of(self_.mpi.family);
  const bool yield = yields();
  Changes changes = yield ? vendor.yield_changes() : Changes();
  append(changes, verdict_.changes());
  if (!changes.empty()) edits_ = resolve(changes, read_rank_settings(self_.mpi, self_.environment, self_.number()));
  set_variables(edits_);
  log_info("the verdict ({}) is \"{}\", and sets: {}", name_of(verdict_.source), verdict_.decision.candidate.name,
           join(assignments(edits_), " "));
  if (self_.mpi.is_tunable()) vendor.watch_transport(yield);

  const Decision& decision = verdict_.decision;
  if (decision.kind != DecisionKind::kNothingWorked) {
    self_.state.cache_entry = verdict_.cache_entry;
    self_.state.candidate = {candidate_to_blame_, decision.transport};
  }
  self_.update({.tuning = self_.number() == 0 ? describe_tuning(verdict_) : "",
                .settings = edits_,
                .trial_transport = decision.transport});
  for (const auto& finding : verdict_.findings) self_.announce_for_job(finding);
  for (const auto& finding : decision.findings) self_.announce_for_job(finding);
}

void Agreement::hook_yields() const {
  if (yields()) vendor_of(self_.mpi.family).hook_yields(edits_);
}

// A program may start another MPI job, and what suited this one need not suit that.
void Agreement::restore_environment() {
  if (verdict_.decision.kind != DecisionKind::kHealthy) return;
  const Variables& before = self_.environment;
  for (const auto& edit : edits_) {
    const std::string& name = edit.first;
    if (!is_needed_only_during_init(name)) continue;
    before.contains(name) ? setenv(name.c_str(), before.at(name).c_str(), 1) : unsetenv(name.c_str());
  }
}

// The job has run, so the absent ranks came. One that was only late has joined a daemon by now.
void Agreement::remember_absence() {
  if (absent_.empty()) return;
  const bool were_late = self_.link.has_seen(absent_);
  const std::string about =
      fmt::format("{} of {} without the library", name_ranks(absent_), program_invocation_short_name);
  Cache(self_.settings()).set_partial_job(job_signature_, about, !were_late);
}

void Agreement::announce_window_findings(bool is_empty, bool speaks, const std::vector<int>& members) noexcept {
  if (members.empty()) return;  // it spans two jobs, of which the trials have shown nothing
  self_.guarded("recording", [&] {
    for (Finding finding : verdict_.decision.window_findings) {
      const bool about_empty = finding.id == "empty-window";
      if (about_empty) finding.ranks = {self_.number()};
      if (about_empty ? is_empty && !told_of_empty_window_.exchange(true)
                      : speaks && !lie_on_one_of_several_hosts(members, place_) && !told_of_window_.exchange(true))
        self_.announce({finding});
    }
  });
}

}  // namespace mpitune
