#include "daemon/hosts/tree_root.h"

#include "common/compress.h"
#include "common/debug_log.h"
#include "common/exchange/membership.h"
#include "common/files.h"
#include "common/hash.h"
#include "daemon/diagnosis/merged_view.h"
#include "daemon/hosts/folder_exchange.h"
#include "daemon/hosts/lost_hosts.h"
#include "tuner/rendezvous/roll_call.h"

namespace mpitune {
namespace {

// Returns whether there was any.
bool take_journals(const Answers& answers, PackedJournals& journals) {
  for (const auto& [answer, ranks] : answers) {
    const size_t slash = answer.find('/');
    if (slash != std::string::npos) journals[answer.substr(0, slash)] = answer.substr(slash + 1);
  }
  return any(answers, [](const auto& entry) { return !entry.first.empty(); });
}

}  // namespace

RankSet TreeRoot::running_ranks() {
  return exchange_.collected(kRollTopic).ranks.without(exchange_.collected(kJournalsTopic).ranks);
}

void TreeRoot::serve(bool is_over) {
  running_ranks();  // the first call asks for both topics
  if (!has_published_folder_ && tree_state_of(exchange_).children > 0) publish_folder();
  if (is_over) return;
  view_is_open_ ? end_view() : start_view();
  checkpoint_is_open_ ? end_checkpoint() : start_checkpoint();
}

void TreeRoot::publish_folder() {
  has_published_folder_ = true;
  RootFolder folder{.token = random_token(), .host = recorder_.job().host};
  try {
    if (recorder_.folder()) {
      recorder_.files().run([path = recorder_.folder()->exchange_path(kFolderTokenFile), token = folder.token] {
        replace_file(path, token);
      });
      folder.path = recorder_.folder_path();
    }
  } catch (const Error& error) {
    log_info("each host keeps its own results: {}", error.what());
  }
  exchange_.post(kFolderKey, encode(folder));
}

void TreeRoot::start_view() {
  const RankSet& wishers = exchange_.collected(wish_topic(view_.number)).ranks;
  if (wishers.empty()) {
    if (now_seconds() - status_polled_at_ < 1 || !recorder_.folder() || recorder_.files().has_hung()) return;
    status_polled_at_ = now_seconds();
    const std::string token =
        recorder_.files().run([folder = recorder_.folder_path()] { return read_status_token(folder); });
    if (token.empty() || std::exchange(status_token_, token) == token) return;
  }
  view_ = {view_.number + 1, wishers.empty() ? -1 : wishers.lowest()};
  log_info("asking all hosts for their views, for {}",
           wishers.empty() ? "mpitune status" : name_ranks({view_.for_rank}));
  exchange_.replace(kViewRequestKey, encode(view_));
  exchange_.collected(view_topic(view_.number));
  exchange_.collected(kContactsTopic);
  exchange_.peek(kClosedDaemonKey);
  view_is_open_.emplace();
}

void TreeRoot::name_lost_hosts(const RankSet& silent, Answers& views) {
  constexpr size_t kMostCalled = 64;
  // Behind a firewall that drops calls, a daemon that was killed would look like a lost host.
  if (exchange_.peek(kClosedDaemonKey) != nullptr) return;
  std::vector<HostContact> contacts;
  for (const auto& [answer, ranks] : exchange_.collected(kContactsTopic).answers) {
    if (silent.contains(ranks.lowest()) && contacts.size() < kMostCalled)
      contacts.push_back(decode<HostContact>(answer));
  }
  for (const auto& host : find_lost_hosts(contacts)) add_lost_host(views, host);
}

void TreeRoot::end_view() {
  const Exchange::Collected& views = exchange_.collected(view_topic(view_.number));
  const RankSet silent = running_ranks().without(views.ranks);
  // The stacks of a host with many ranks take a few seconds.
  const double limit = kHostsAnswerWithin + std::min(0.05 * static_cast<double>(recorder_.own_ranks().size()), 7.0);
  if (!silent.empty() && view_is_open_->seconds() < limit) return;
  view_is_open_.reset();
  Answers merged = views.answers;
  for (const auto& [host, ranks] :
       silent.empty() ? Answers() : hosts_in_roll(exchange_.collected(kRollTopic).answers)) {
    if (silent.contains(ranks.lowest())) add_silent_host(merged, host);
  }
  if (!silent.empty()) name_lost_hosts(silent, merged);
  if (view_.for_rank >= 0) {
    const std::string packed = compressed(pack_answers(merged));
    return exchange_.post(merged_view_key(view_.number), packed.size() <= kLargestValue ? packed : "");
  }
  recorder_.files().run([path = recorder_.folder()->exchange_path(status_answer_prefix(status_token_) + kWholeJob),
                         bytes = pack_answers(merged)] { replace_file(path, bytes); });
}

void TreeRoot::start_checkpoint() {
  const double now = now_seconds() - began_;
  const bool is_wished_for = !exchange_.collected(checkpoint_prefix(checkpoints_) + "wishes").ranks.empty();
  if (!schedule_.is_due(now) && !(is_wished_for && schedule_.allows_early(now))) return;
  schedule_.note_saved(now);
  if (auto journal = recorder_.checkpoint()) recorder_.save(recorder_.journal_name(), std::move(*journal));
  exchange_.replace(kCheckpointRequestKey, std::to_string(++checkpoints_));
  checkpoint_is_open_.emplace();
}

void TreeRoot::end_checkpoint() {
  const Exchange::Collected& journals = exchange_.collected(checkpoint_prefix(checkpoints_) + "answers");
  const bool is_whole = running_ranks().without(recorder_.own_ranks()).without(journals.ranks).empty();
  if (!is_whole && checkpoint_is_open_->seconds() < kHostsAnswerWithin) return;
  checkpoint_is_open_.reset();
  if (take_journals(journals.answers, latest_))
    recorder_.save(base_name(checkpoint_path("")), pack_checkpoint(latest_));
}

void TreeRoot::write_results() {
  const RankSet lost = running_ranks();
  log_info("writing the results; no last journal has come from {} ranks", lost.size());
  PackedJournals sent;
  take_journals(exchange_.collected(kJournalsTopic).answers, sent);
  for (const auto& [name, packed] : sent) recorder_.save(name, decompressed(packed));
  if (lost.empty() && !latest_.empty() && recorder_.folder() && !recorder_.files().has_hung())
    recorder_.files().run([path = checkpoint_path(recorder_.folder_path())] { unlink(path.c_str()); });
  recorder_.seal();
  recorder_.convert();
  exchange_.post(kConvertedKey, "1");
}

}  // namespace mpitune
