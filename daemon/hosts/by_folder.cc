#include "daemon/hosts/by_folder.h"

#include "common/files.h"
#include "daemon/diagnosis/merged_view.h"
#include "daemon/hosts/folder_exchange.h"

namespace mpitune {
namespace {

constexpr const char* kEndingFile = "ending";

std::string query_name(int number) { return fmt::format("query-{}", number); }

}  // namespace

std::string HostsByFolder::path_of(const std::string& name) const {
  return OutputFolder::exchange_path_in(recorder_.folder_path(), name);
}

// A small part of the time after which a question can come.
double HostsByFolder::poll_interval() const {
  const Settings& settings = recorder_.job().settings;
  const double soonest = std::min(settings.stall_timeout, settings.init_limit(recorder_.job().launcher.size));
  return std::clamp(soonest / 12, 0.25, settings.mode == Mode::kOn ? 1.0 : 5.0);
}

void HostsByFolder::serve() {
  if (is_over_) return;
  if (recorder_.job().settings.mode == Mode::kOn) recorder_.open_folder();
  const double now = now_seconds() - began_;
  if (recorder_.folder() && (checkpoints_.is_due(now) || (wants_checkpoint_ && checkpoints_.allows_early(now)))) {
    if (auto journal = recorder_.checkpoint()) recorder_.save(recorder_.journal_name(), std::move(*journal));
    checkpoints_.note_saved(now);
    wants_checkpoint_ = false;
  }
  if (now - polled_at_ < poll_interval() || recorder_.files().has_hung() || (!recorder_.folder() && has_all_ranks()))
    return;
  polled_at_ = now;
  poll();
}

void HostsByFolder::poll() {
  const std::string query = query_name(queries_);
  // In `observe` the folder may be an earlier run's.
  const std::string run = recorder_.folder() ? "" : recorder_.job().launcher.run;
  const Strings present = recorder_.files().run([run, folder = path_of("")] {
    return run.empty() || read_fact(folder + "run") == run ? list_folder(folder) : Strings();
  });
  if (has(present, kEndingFile)) {
    const std::string state = recorder_.files().run([path = path_of(kEndingFile)] { return read_believed(path); });
    if (!state.empty()) return settle(enum_named<ExitState>(state).value_or(ExitState::kKilled));
  }
  if (has(present, query)) {
    ++queries_;
    write_view(query + "-", true);
  }
  if (!has(present, kStatusQuestion) || !recorder_.folder()) return;
  const std::string token =
      recorder_.files().run([folder = recorder_.folder_path()] { return read_status_token(folder); });
  if (!token.empty() && std::exchange(status_answered_, token) != token) write_view(status_answer_prefix(token), false);
}

void HostsByFolder::write_view(const std::string& prefix, bool for_diagnosis) {
  recorder_.open_folder();
  if (!recorder_.folder()) return;
  recorder_.files().run([path = path_of(prefix + recorder_.folder()->name()),
                         view = pack_answers(self_.view(for_diagnosis))] { replace_file(path, view); });
}

bool HostsByFolder::claim(const std::string& key) {
  recorder_.open_folder();
  try {
    return !recorder_.folder() || recorder_.files().run([path = path_of(key)] { return claim_file(path); });
  } catch (const Error&) {
    return true;  // with a full disk, each host reports what it sees
  }
}

std::optional<Answers> HostsByFolder::gather_views() {
  const std::string query = query_name(queries_);
  if (!claim(query)) return std::nullopt;
  ++queries_;
  Answers views = self_.view(true);
  if (!recorder_.folder() || recorder_.files().has_hung() || has_all_ranks()) return views;
  // In `observe`, the other hosts make themselves known only now.
  const bool is_observing = recorder_.job().settings.mode == Mode::kObserve;
  if (is_observing) sleep_seconds(poll_interval() + 0.75);
  try {
    merge_answers(views, recorder_.files().run(
                             [folder = recorder_.folder(), query, limit = kHostsAnswerWithin + (is_observing ? 0 : 1)] {
                               Strings awaited = folder->open_journals();
                               std::erase(awaited, folder->name());
                               return await_views(folder->path(), query + "-", awaited, limit);
                             }));
  } catch (const Error&) {
    // The finding says which ranks were not seen.
  }
  return views;
}

bool HostsByFolder::has_met(const std::vector<int>& ranks) {
  const RankSet wanted(ranks);
  if (wanted.without(recorder_.own_ranks()) != wanted) return true;
  if (!recorder_.folder() || recorder_.files().has_hung()) return false;
  // A journal is named after the first rank of its host, which is enough to tell a late host from one without mpitune.
  const Strings names = recorder_.files().run([folder = recorder_.folder()] {
    Strings found = folder->open_journals();
    append(found, OutputFolder::journals_in(folder->path()));
    return found;
  });
  return any(names, [&](std::string name) {
    if (name.ends_with(".journal")) name.erase(name.rfind('.'));
    return wanted.contains(static_cast<int>(parse_integer(name.substr(name.rfind('.') + 1)).value_or(-1)));
  });
}

void HostsByFolder::settle(ExitState exit_state) {
  is_over_ = true;
  self_.settle(exit_state);
  recorder_.seal();
}

void HostsByFolder::wait_while(double limit, const std::function<bool()>& holds) {
  try {
    for (Stopwatch waited; recorder_.files().run(holds) && waited.seconds() < limit;) sleep_seconds(0.05);
  } catch (const Error&) {
    // There will be no results to wait for.
  }
}

// Several hosts may be asked at once. One converts, and the others keep their ranks waiting until it has.
void HostsByFolder::end_job(ExitState exit_state) {
  recorder_.open_folder();
  std::shared_ptr<OutputFolder> folder = recorder_.folder();
  bool converts = !is_over_;
  try {
    if (folder) {
      converts = recorder_.files().run([folder, exit_state] {
        if (!claim_file(folder->exchange_path("converter"))) return false;
        replace_file(folder->exchange_path(kEndingFile), name_of(exit_state));
        return true;
      });
    }
  } catch (const Error&) {
    folder = nullptr;
  }
  if (!is_over_) settle(exit_state);
  if (!folder) return converts ? recorder_.convert() : void();
  if (!converts)
    return wait_while(kLongestConversion,
                      [folder] { return !has(list_folder(folder->exchange_path("")), "converted"); });

  wait_while(kHostsAnswerWithin + poll_interval(), [folder] { return !folder->open_journals().empty(); });
  recorder_.convert();
  wait_while(0, [folder] {
    // Linked rather than made, which needs no room on a full disk. The claim must stand for hosts that come later.
    return link(folder->exchange_path("converter").c_str(), folder->exchange_path("converted").c_str()) != 0 &&
           claim_file(folder->exchange_path("converted"));
  });
}

// The host that finishes last converts, while its last rank waits. No host ever waits for another.
bool HostsByFolder::finish() {
  if (is_over_) return true;
  if (recorder_.job().settings.mode == Mode::kOn || recorder_.has_lost_a_rank()) recorder_.open_folder();
  recorder_.seal();
  if (!recorder_.folder() || recorder_.files().has_hung()) return true;
  const bool is_last = recorder_.files().run([folder = recorder_.folder(), has_results = recorder_.has_results()] {
    return folder->open_journals().empty() && (has_results || folder->has_other_journals());
  });
  if (is_last) recorder_.convert();
  return true;
}

}  // namespace mpitune
