#include "pmpi/lifecycle/lifecycle.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/layout.h"
#include "pmpi/lifecycle/start_up_notes.h"
#include "pmpi/watchdog/diagnosis.h"
#include "tuner/agent/tuning.h"
#include "tuner/cache/cache.h"
#include "tuner/observe/open_mpi_state.h"
#include "tuner/policy/compare.h"
#include "tuner/policy/explain.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// For a job in which some ranks lacked the library before. If they have it now, they will answer within this.
constexpr double kShortRollCall = 1;

}  // namespace

Lifecycle::Lifecycle(Config config, MpiIdentity mpi, std::vector<FunctionInfo> functions)
    : config_(std::move(config)), mpi_(std::move(mpi)), functions_(std::move(functions)) {}

Lifecycle* Lifecycle::create(std::string_view abi, std::vector<FunctionInfo> functions) noexcept {
  bool speaks_for_job = true;
  try {
    const Variables environment = current_environment();
    speaks_for_job = detect_launcher(environment, abi == "openmpi").rank == 0;
    Config config = load_config(environment, install_prefix());
    if (config.settings.mode == Mode::kOff) return nullptr;
    MpiIdentity mpi = identify_loaded_mpi();
    if (!mpi.is_supported() || mpi.abi() != abi)
      throw Error(fmt::format("it does not know {} ({})", mpi.name(), base_name(mpi.library)));
    // Never destroyed: other threads and exit handlers may use it to the last.
    return new Lifecycle(std::move(config), std::move(mpi), std::move(functions));
  } catch (const std::exception& error) {
    if (speaks_for_job) print_finding(feature_off("mpitune", error.what()));
    return nullptr;
  }
}

template <class Step>
void Lifecycle::guarded(const char* feature, Step step) noexcept {
  try {
    step();
  } catch (const std::exception& error) {
    announce({feature_off(feature, error.what())});
  }
}

bool Lifecycle::announce(const Announcement& announcement) noexcept {
  try {
    return link_.announce(announcement);
  } catch (const std::exception&) {
    return false;  // out of memory, with nothing left to say it with
  }
}

void Lifecycle::note_early_start(const char* function, bool used_launcher) noexcept {
  guarded("tuning", [&] { early_start_ = function; });
  launcher_in_use_ |= used_launcher;
}

void Lifecycle::enter(Phase phase) {
  state_.phase = phase;
  link_.send("state", state_);
}

Span Lifecycle::begin_span(const std::string& name) {
  Span span{.name = name, .begin = clock_ns()};
  link_.send("span", span);
  return span;
}

void Lifecycle::end_span(Span& span) {
  span.end = clock_ns();
  link_.send("span", span);
}

void Lifecycle::start_recording() {
  if (std::exchange(process_, getpid()) != 0) return;
  environment_ = current_environment();
  connect_to_launcher();
  link_.connect(make_hello(settings(), launcher_, mpi_, environment_, functions_),
                [this](int status) { abort_now(status); });
  first_lane_ = &link_.add_lane(true);
}

void Lifecycle::prepare_to_announce() noexcept {
  guarded("recording", [&] { start_recording(); });
}

void Lifecycle::before_init(const std::string& function, int thread_level) noexcept {
  guarded("recording", [&] {
    whole_init_ = {.name = function, .begin = clock_ns()};
    start_recording();
    link_.send("span", whole_init_);
  });
  guarded("tuning", [&] {
    if (settings().mode == Mode::kObserve || settings().tune == Tune::kOff) verdict_.source = Source::kOff;
    Board* const board = choose_board();
    if (board != nullptr) take_roll(*board);
    if (roster_ && roster_->objections.empty()) tune(*board, thread_level);
  });
  guarded("tuning", [&] {
    if (uplink_) uplink_->hand_over();
    report_bad_settings();
    apply_verdict();
  });
  guarded("recording", [&] {
    enter(Phase::kInit);
    real_init_ = begin_span("the MPI's own init");
  });
}

void Lifecycle::connect_to_launcher() {
  launcher_ = detect_launcher(environment_, mpi_.is_open_mpi());
  const Protocol protocol = shared_protocol(launcher_, mpi_, environment_);
  state_.speaks_to_launcher =
      protocol != Protocol::kNone || launcher_.size == 1 || may_speak_otherwise(launcher_, mpi_);
  try {
    if (launcher_in_use_) throw Error(fmt::format("the program called {} first", early_start_));
    if (settings().mode == Mode::kOn && protocol == Protocol::kPmi1)
      uplink_ = connect_pmi1(launcher_, settings().init_limit(launcher_.size));
    if (settings().mode == Mode::kOn && protocol == Protocol::kPmix) uplink_ = connect_pmix(launcher_, mpi_);
  } catch (const Error& error) {
    no_uplink_because_ = error.what();
  }
  name_job(launcher_);
}

Board* Lifecycle::choose_board() {
  // A spawned job must suit its parent, which no trial of its own can show.
  if (settings().mode != Mode::kOn || launcher_.spawned) return nullptr;
  if (launcher_.size == 1) return (own_board_ = std::make_unique<MemoryBoard>()).get();
  if (launcher_.size == 0 || launcher_in_use_ ||
      (!uplink_ && no_uplink_because_.empty() && launcher_.kind != LauncherKind::kFlux))
    return nullptr;
  if (uplink_ && has_name_service(*uplink_, launcher_)) return &uplink_->name_service();
  if (link_.exchange_folder().empty()) return nullptr;
  return (own_board_ = std::make_unique<FolderBoard>(link_.exchange_folder() + "board")).get();
}

void Lifecycle::take_roll(Board& board) {
  Span span = begin_span("roll call");
  job_signature_ =
      fmt::format("{} {} {} {}", real_path("/proc/self/exe"), mpi_.build, name_of(launcher_.kind), launcher_.size);
  Cache cache(settings());
  const bool was_partial = launcher_.size > 1 && cache.is_partial_job(job_signature_);
  const double limit = std::min(settings().init_limit(launcher_.size), was_partial ? kShortRollCall : 1e9);
  const Seat seat{.host = host_name(environment_),
                  .cpus = own_cpus(),
                  .transport = digest(encode(read_rank_settings(mpi_, environment_, rank()).effective())),
                  .shared = fmt::format("{}, {}{}", mpi_.name(), settings().shared_part(),
                                        early_start_.empty() ? "" : ", after " + early_start_),
                  .problems = digest(join(config_.problems)),
                  .has_rules = !settings().rules.empty()};
  RollCall roll = call_the_roll(board, rank(), launcher_.size, seat, limit);
  end_span(span);
  roster_ = std::move(roll.roster);
  const bool by_folder = own_board_ != nullptr;
  if (roster_) {
    state_.attendance = Attendance::kAllPresent;
    if (was_partial) cache.set_partial_job(job_signature_, "", false);
    for (const auto& objection : rank() == 0 ? roster_->objections : Findings()) announce({objection});
    return;
  }
  // Hosts that share no folder each see all others absent, and only rank 0 can be sure to be alone in saying so.
  if (!roll.repeated && (!by_folder || has_answered(board, 0))) state_.attendance = Attendance::kSomeAbsent;
  absent_ = std::move(roll.absent);
  if (!absent_.empty() && (!by_folder || rank() == 0))
    announce({explain_absence(absent_, limit, was_partial, by_folder)});
}

void Lifecycle::tune(Board& board, int thread_level) {
  Assignment assignment{
      settings(), launcher_, mpi_, *roster_, environment_, thread_level, environment_.contains(kSurveyVariable)};
  if (settings().tune == Tune::kOff && !roster_->has_rules) return;
  if (!early_start_.empty()) {
    if (rank() == 0)
      announce(
          {feature_off("tuning", fmt::format("the program called {} first, which fixes the settings", early_start_))});
    return;
  }
  enter(Phase::kTuning);
  Span span = begin_span("tuning");
  verdict_ = agree_on_verdict(board, assignment, [this](const Span& inner) { link_.send("span", inner); });
  end_span(span);
  if (assignment.survey && rank() == 0) print_survey(verdict_, assignment);
}

void Lifecycle::report_bad_settings() {
  Strings problems = config_.problems;
  if (!problems.empty() && (rank() == 0 || !roster_ || roster_->problems != digest(join(problems))))
    announce({bad_setting_finding(problems)});
}

void Lifecycle::apply_verdict() {
  const Vendor& vendor = vendor_of(mpi_.family);
  const bool yield = has(verdict_.yielding_hosts, host_name(environment_));
  Changes changes = yield ? vendor.yield_changes() : Changes();
  append(changes, verdict_.changes());
  if (!changes.empty()) edits_ = resolve(changes, read_rank_settings(mpi_, environment_, rank()));
  for (const auto& [name, value] : edits_)
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  vendor.watch_transport(yield);

  if (decision().standing != Standing::kUnsettled) {
    state_.cache_entry = verdict_.cache_entry;
    state_.candidate = {decision().answerable(), decision().transport};
  }
  link_.send("notes", {{"settings", edits_},
                       {"trial_transport", decision().transport},
                       {"tuning", rank() == 0 ? describe_tuning(verdict_) : ""}});
  for (const Findings* findings : {&verdict_.findings, &verdict_.decision.findings}) {
    for (const auto& finding : rank() == 0 ? *findings : Findings()) announce({finding});
  }
  if (!verdict_.end_job) return;
  if (rank() == 0) end_job(kExitError);
  await_end();
}

// A program may start another MPI job, and what suited this one need not suit that. Open MPI has read its variables.
void Lifecycle::restore_environment() {
  if (decision().standing != Standing::kHealthy) return;
  for (const auto& edit : edits_) {
    const std::string& name = edit.first;
    if (!name.starts_with("OMPI_MCA_")) continue;
    environment_.contains(name) ? setenv(name.c_str(), environment_.at(name).c_str(), 1) : unsetenv(name.c_str());
  }
}

bool Lifecycle::after_init(int world_size) noexcept {
  const bool mismatch = world_size == 1 && launcher_.size > 1;
  guarded("recording", [&] {
    end_span(real_init_);
    restore_environment();
    if (world_size == 0) return;
    link_.send("notes", {{"cpus", own_cpus()}});
    if (mismatch && rank() == 0) announce({explain_launcher_mismatch(launcher_, mpi_, world_size)});
    if (!mismatch && world_size != launcher_.size) link_.send("notes", {{"ranks", std::max(world_size, rank() + 1)}});
    if (!mismatch && rank() == 0 && state_.attendance == Attendance::kNotTaken && verdict_.source == Source::kSkipped &&
        !launcher_.spawned) {
      announce({feature_off(
          "tuning", no_uplink_because_.empty()
                        ? fmt::format("the ranks cannot agree through {} before MPI_Init", name_of(launcher_.kind))
                        : no_uplink_because_)});
    }
    if (mismatch) link_.send("notes", {{"ranks", rank() + 1}});
    end_span(whole_init_);
    enter(Phase::kRunning);
  });
  // The launcher's rank 0 owns the folder.
  if (mismatch && rank() != 0) finish(Fate::kWithdrawn);
  if (world_size == 0) finish(Fate::kAborted);
  if (mismatch) launcher_.size = 1;
  world_size_ = world_size;
  return !finished_;
}

// A session does not tell how many ranks there are.
bool Lifecycle::after_session_init(bool succeeded) noexcept {
  return after_init(succeeded ? std::max(launcher_.size, rank() + 1) : 0);
}

void Lifecycle::announce_window_findings(bool is_empty, bool speaks, const std::vector<int>& members) noexcept {
  guarded("recording", [&] {
    for (Finding finding : decision().window_findings) {
      const bool about_empty = finding.id == "empty-window";
      if (about_empty) finding.ranks = {rank()};
      if (about_empty ? is_empty && !told_of_empty_window_.exchange(true)
                      : speaks && !lie_on_one_of_several_hosts(members, *roster_) && !told_of_window_.exchange(true))
        announce({finding});
    }
  });
}

void Lifecycle::define(const CommunicatorNote& communicator) { link_.send("communicator", communicator); }

void Lifecycle::note_code(const CodeMap& code) { link_.send("notes", {{"code", code}}); }

void Lifecycle::note_balances(const std::vector<CommunicatorBalance>& balances) {
  if (!link_.is_blind()) link_.send("notes", {{"balances", balances}});
}

// All threads count what the first one could.
std::unique_ptr<ThreadCounters> Lifecycle::start_counters() noexcept {
  std::unique_ptr<ThreadCounters> counters;
  if (settings().papi.empty() || settings().mode != Mode::kOn || (counted_events_ && counted_events_->empty()))
    return counters;
  guarded("MPITUNE_PAPI", [&] {
    const bool is_first = !counted_events_;
    if (is_first) counted_events_.emplace();
    Strings problems;
    counters = std::make_unique<ThreadCounters>(is_first ? settings().papi : *counted_events_, problems);
    if (is_first) link_.send("notes", {{"counters", *(counted_events_ = counters->names())}});
    if (counters->names().empty() || counters->names() != *counted_events_) counters.reset();
    if (!problems.empty()) announce({feature_off("counting some PAPI events", join(problems, "; "))});
  });
  return counters;
}

bool Lifecycle::must_show_transport() const {
  return !settings().forbid.empty() && roster_ && roster_->objections.empty() && roster_->hosts.size() > 1 &&
         decision().transport.inter_node.empty();
}

void Lifecycle::note_transport(bool enforce) noexcept {
  guarded("recording the transport", [&] {
    const Transport transport =
        vendor_of(mpi_.family).transport_in_use(mpi_, find_neighbours(roster_, launcher_, environment_));
    if (!(transport == Transport())) link_.send("notes", {{"transport", transport}});
    if (mpi_.is_open_mpi() && !enforce) link_.send("notes", {{"peer_transports", open_mpi_peer_transports()}});
    if (forbidden_word(transport, settings().forbid).empty() || (roster_ && rank() != 0)) return;
    announce({explain_forbidden(transport, settings().forbid)});
    if (enforce && settings().mode == Mode::kOn) end_job(kExitError);
  });
}

// The job has run, so the absent ranks came. One that was only late has joined a helper by now.
void Lifecycle::remember_absence() {
  if (absent_.empty()) return;
  const bool were_late = link_.ask("has-met", absent_) == true;
  Cache(settings())
      .set_partial_job(job_signature_,
                       fmt::format("{} of {} without the library", name_ranks(absent_), program_invocation_short_name),
                       !were_late);
}

void Lifecycle::finish(Fate fate) noexcept {
  if (process_ != getpid() || finished_.exchange(true)) return;
  guarded("recording", [&] {
    if (fate == Fate::kFinalized) remember_absence();
    link_.finish(fate);
    if (uplink_ && fate == Fate::kFinalized) uplink_->release();
    is_released_ = fate == Fate::kFinalized;
  });
}

void Lifecycle::before_abort() noexcept {
  if (process_ != getpid() || finished_.exchange(true)) return;
  guarded("recording", [&] { link_.end_all(Fate::kAborted); });
}

void Lifecycle::end_job(int status) noexcept {
  guarded("recording", [&] {
    announce({{.id = "job-ended",
               .severity = Severity::kError,
               .message = fmt::format("ending the job with status {}, for the error above", status),
               .remedy = "follow that finding's remedy"}});
  });
  before_abort();
  abort_now(status);
}

void Lifecycle::await_end() noexcept {
  for (Stopwatch waited; waited.seconds() < kLongestConversion;) sleep_seconds(0.2);
  abort_now(kExitError);
}

// _exit alone gives 9, 137, 255 or a hang, depending on the launcher.
void Lifecycle::abort_now(int status) noexcept {
  guarded("ending the job through its launcher", [&] {
    if (!uplink_ || is_released_) return;
    uplink_->abort_job(status);
    sleep_seconds(1);
  });
  _exit(status);
}

}  // namespace mpitune
