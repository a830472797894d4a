#include "pmpi/lifecycle/agreement.h"

#include <fmt/format.h>

#include "common/debug_log.h"
#include "common/files.h"
#include "common/hash.h"
#include "platform/modules.h"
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
          .shared = fmt::format("{}, {}{}", self.mpi.name(), self.settings().shared_part(),
                                self.early_start.empty() ? "" : ", after " + self.early_start),
          .problems = digest(join(self.config.problems)),
          .has_rules = !self.settings().rules.empty(),
          .can_follow_calls = can_follow_calls};
}

}  // namespace

void Agreement::reach(LauncherContact& contact, int thread_level, bool can_follow_calls) {
  if (self_.settings().mode == Mode::kObserve || self_.settings().tune == Tune::kOff) verdict_.source = Source::kOff;
  KeyValueStore* const store = contact.choose_store();
  if (store == nullptr) return;
  take_roll(*store, contact.store_is_a_folder(), can_follow_calls);
  if (is_unanimous()) tune(*store, thread_level);
}

void Agreement::take_roll(KeyValueStore& store, bool by_folder, bool can_follow_calls) {
  const Launcher& launcher = self_.launcher;
  Span span = self_.begin_span("roll call");
  job_signature_ = fmt::format("{} {} {} {}", own_program(), self_.mpi.build, name_of(launcher.kind), launcher.size);
  Cache cache(self_.settings());
  const bool was_partial = launcher.size > 1 && cache.is_partial_job(job_signature_);
  if (cache.has_hung()) self_.announce_for_job(cache.findings().back());  // the tuning tells of its other faults
  const double limit = std::min(self_.settings().init_limit(launcher.size), was_partial ? kShortRollCall : 1e9);
  RollCall roll = call_the_roll(store, launcher.rank, launcher.size, info_of(self_, can_follow_calls), limit);
  self_.end_span(span);

  log_info("the roll call has {}", roll.roster ? "found every rank" : "failed");
  roster_ = std::move(roll.roster);
  if (roster_) {
    self_.state.attendance = Attendance::kAllPresent;
    if (was_partial) cache.set_partial_job(job_signature_, "", false);
    for (const auto& objection : roster_->objections) self_.announce_for_job(objection);
    return;
  }
  // Hosts that share no folder each see all others absent, and only rank 0 can be sure to be alone in saying so.
  if (!roll.repeated && (!by_folder || has_answered(store, 0))) self_.state.attendance = Attendance::kSomeAbsent;
  absent_ = std::move(roll.absent);
  if (!absent_.empty() && (!by_folder || launcher.rank == 0))
    self_.announce({explain_absence(absent_, limit, was_partial, by_folder)});
}

void Agreement::tune(KeyValueStore& store, int thread_level) {
  if (self_.settings().tune == Tune::kOff && !roster_->has_rules) return;
  if (!self_.early_start.empty()) {
    return self_.announce_for_job(
        feature_off("tuning", fmt::format("the program called {} first, which fixes the settings", self_.early_start)));
  }
  if (native_protocol(self_.mpi) == Protocol::kNone) {
    return self_.announce_for_job(feature_off(
        "tuning", fmt::format("trials need PMI-1 or PMIx, and this {} was built for another PMI", self_.mpi.name())));
  }
  const bool is_sweep = self_.environment.contains(kSweepVariable);
  const Assignment assignment{self_.settings(),  self_.launcher, self_.mpi, *roster_,
                              self_.environment, thread_level,   is_sweep};
  self_.enter(Phase::kTuning);
  Span span = self_.begin_span("tuning");
  verdict_ = agree_on_verdict(store, assignment, [this](const Span& inner) { self_.link.send(RecordSpan{inner}); });
  self_.end_span(span);
  if (is_sweep && self_.number() == 0) print_sweep(verdict_, assignment);
}

void Agreement::report_bad_settings() {
  const Strings& problems = self_.config.problems;
  if (!problems.empty() && (self_.number() == 0 || !roster_ || roster_->problems != digest(join(problems))))
    self_.announce({bad_setting_finding(problems)});
}

void Agreement::apply() {
  report_bad_settings();
  const Vendor& vendor = vendor_of(self_.mpi.family);
  const bool yield = has(verdict_.yielding_hosts, host_name(self_.environment));
  Changes changes = yield ? vendor.yield_changes() : Changes();
  append(changes, verdict_.changes());
  if (!changes.empty()) edits_ = resolve(changes, read_rank_settings(self_.mpi, self_.environment, self_.number()));
  for (const auto& [name, value] : edits_)
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  log_info("the verdict ({}) is \"{}\", and sets: {}", name_of(verdict_.source), verdict_.decision.candidate.name,
           join(assignments(edits_), " "));
  vendor.watch_transport(yield);

  const Decision& decision = verdict_.decision;
  if (decision.kind != DecisionKind::kNothingWorked) {
    self_.state.cache_entry = verdict_.cache_entry;
    self_.state.candidate = {decision.candidate_to_blame(), decision.transport};
  }
  self_.update({.tuning = self_.number() == 0 ? describe_tuning(verdict_) : "",
                .settings = edits_,
                .trial_transport = decision.transport});
  for (const auto& finding : verdict_.findings) self_.announce_for_job(finding);
  for (const auto& finding : decision.findings) self_.announce_for_job(finding);
}

void Agreement::hook_yields() const {
  const bool yields = has(verdict_.yielding_hosts, host_name(self_.environment));
  if (yields) vendor_of(self_.mpi.family).hook_yields(edits_);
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
  self_.guarded("recording", [&] {
    for (Finding finding : verdict_.decision.window_findings) {
      const bool about_empty = finding.id == "empty-window";
      if (about_empty) finding.ranks = {self_.number()};
      if (about_empty ? is_empty && !told_of_empty_window_.exchange(true)
                      : speaks && !lie_on_one_of_several_hosts(members, *roster_) && !told_of_window_.exchange(true))
        self_.announce({finding});
    }
  });
}

}  // namespace mpitune
