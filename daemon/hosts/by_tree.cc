#include "daemon/hosts/by_tree.h"

#include "common/compress.h"
#include "common/debug_log.h"
#include "common/exchange/membership.h"
#include "common/files.h"
#include "common/hash.h"
#include "daemon/hosts/folder_exchange.h"
#include "daemon/hosts/lost_hosts.h"
#include "tuner/rendezvous/roll_call.h"

namespace mpitune {

void HostsByTree::serve() {
  exchange_.wait(0);
  if (!root_ && tree_state_of(exchange_).link == TreeState::kRoot) root_.emplace(exchange_, recorder_);
  exchange_.peek(kFolderKey);
  if (const std::string* const contact = has_sent_contact_ ? nullptr : exchange_.peek(kContactKey)) {
    has_sent_contact_ = true;
    exchange_.answer(kContactsTopic, encode(HostContact{recorder_.job().host, decode<Contact>(*contact)}),
                     recorder_.own_ranks());
  }
  if (const std::string* const ending = since_ending_ ? nullptr : exchange_.peek(kEndingKey)) {
    since_ending_.emplace();
    self_.settle(enum_named<ExitState>(*ending).value_or(ExitState::kKilled));
    send_last_journal();
  }
  if (!has_sent_journal_) answer_requests();
  if (!root_ || has_converted_) return;
  root_->serve(since_ending_.has_value());
  has_converted_ = since_ending_ && (root_->has_all_journals() || since_ending_->seconds() > kHostsAnswerWithin);
  if (has_converted_) root_->write_results();
}

void HostsByTree::answer_requests() {
  const std::string* const view = exchange_.peek(kViewRequestKey);
  if (const auto request = view != nullptr ? decode<ViewRequest>(*view) : view_; request.number != view_.number) {
    exchange_.forget(view_prefix(std::exchange(view_, request).number));
    Items items;
    for (const auto& [answer, ranks] : self_.view(request.for_rank >= 0))
      items.push_back({ItemKind::kAnswer, view_topic(request.number), answer, ranks});
    exchange_.send(items);
  }

  const std::string* const checkpoint = exchange_.peek(kCheckpointRequestKey);
  const int number = checkpoint != nullptr ? static_cast<int>(parse_integer(*checkpoint).value_or(0)) : checkpoint_;
  if (number == checkpoint_) return;
  exchange_.forget(checkpoint_prefix(std::exchange(checkpoint_, number)));
  if (root_) return;
  const auto journal = recorder_.checkpoint();
  exchange_.answer(checkpoint_prefix(number) + "answers",
                   journal ? journal_answer(recorder_.journal_name(), compressed(*journal)) : "",
                   recorder_.own_ranks());
}

void HostsByTree::wish_for_checkpoint() {
  exchange_.answer(checkpoint_prefix(checkpoint_) + "wishes", "", RankSet::of(recorder_.own_ranks().lowest()));
}

bool HostsByTree::serve_until(double limit, const std::function<bool()>& is_done) {
  for (Stopwatch waited; serve(), !is_done(); exchange_.wait(0.02)) {
    if (waited.seconds() > limit || !tree_state_of(exchange_).is_in_tree()) return false;
  }
  return true;
}

std::optional<Answers> HostsByTree::gather_views() {
  constexpr double kRootAnswersWithin = 14;  // it may first wait for its file system
  const int self = recorder_.own_ranks().lowest();
  const int before = view_.number;
  exchange_.answer(wish_topic(before), "", RankSet::of(self));
  if (!serve_until(kRootAnswersWithin, [&] { return view_.number != before || since_ending_; }))
    return self_.view(true);
  if (since_ending_ || view_.for_rank != self) return std::nullopt;
  const std::string key = merged_view_key(view_.number);
  serve_until(kRootAnswersWithin, [&] { return exchange_.peek(key) != nullptr; });
  const std::string* const merged = exchange_.peek(key);
  return merged != nullptr && !merged->empty() ? unpack_answers(decompressed(*merged)) : self_.view(true);
}

bool HostsByTree::claim(const std::string& key) {
  const std::string token = random_token();
  exchange_.post(key, token);
  const std::string* const winner = exchange_.await(key, for_seconds(2));
  return winner == nullptr || *winner == token;
}

// Only the root knows of other hosts, and it is rank 0 that asks.
bool HostsByTree::has_met(const std::vector<int>& ranks) {
  const RankSet wanted(ranks);
  exchange_.wait(0);
  return wanted.without(recorder_.own_ranks()).without(exchange_.collected(kRollTopic).ranks) != wanted;
}

RootFolder HostsByTree::root_folder() {
  const double limit = std::exchange(has_awaited_folder_, true) ? 0 : kHostsAnswerWithin;
  const std::string* const posted = exchange_.await(kFolderKey, for_seconds(limit));
  return posted != nullptr ? decode<RootFolder>(*posted) : RootFolder();
}

std::string HostsByTree::results_folder() {
  return !root_ ? root_folder().path : recorder_.folder() ? recorder_.folder_path() : "";
}

// Returns false if this host does not share that folder, or cannot write there.
bool HostsByTree::write_into_roots_folder() {
  const RootFolder shared = root_folder();
  try {
    const bool is_shared = !shared.path.empty() && recorder_.files().run([shared] {
      return read_fact(OutputFolder::exchange_path_in(shared.path, kFolderTokenFile)) == shared.token;
    });
    if (!is_shared || recorder_.folder()) return is_shared && recorder_.folder_path() == shared.path;
    recorder_.files().run([path = shared.path + "/journals/" + recorder_.journal_name(),
                           journal = recorder_.last_journal(false)] { replace_file(path, journal); });
    return true;
  } catch (const Error& error) {
    log_info("the root's folder cannot be used: {}", error.what());
    return false;
  }
}

void HostsByTree::send_last_journal() {
  if (std::exchange(has_sent_journal_, true)) return;
  // Or `mpitune run` would make the report without the journals that are still on their way to the root.
  root_ ? recorder_.seal_journal() : recorder_.seal();
  if (root_ || write_into_roots_folder()) return exchange_.answer(kJournalsTopic, "", recorder_.own_ranks());

  log_info("this host does not share the root's folder, and sends its journal");
  const std::string packed = compressed(recorder_.last_journal(true));
  exchange_.answer(kJournalsTopic,
                   packed.size() < kLargestValue / 2 ? journal_answer(recorder_.journal_name(), packed) : "",
                   recorder_.own_ranks());
  recorder_.open_folder();  // it keeps a copy, in case the root is lost
  recorder_.seal();
}

void HostsByTree::end_job(ExitState exit_state) {
  exchange_.post(kEndingKey, std::string(name_of(exit_state)));
  serve_until(kLongestConversion, [this] { return exchange_.peek(kConvertedKey) != nullptr; });
  if (since_ending_) return;
  self_.settle(exit_state);
  send_last_journal();
}

bool HostsByTree::finish_as_root() {
  // The children of a daemon that was lost take a moment to find another parent.
  const double grace = exchange_.peek(kLostDaemonKey) != nullptr ? kHostsAnswerWithin : 0.5;
  const int children = tree_state_of(exchange_).children;
  if (children > 0 || !since_last_child_) since_last_child_.emplace();
  if (!has_converted_ && (root_->has_all_journals() || since_last_child_->seconds() > grace)) {
    has_converted_ = true;
    since_ending_.emplace();
    root_->write_results();
  }
  return has_converted_ && (children == 0 || since_ending_->seconds() > kHostsAnswerWithin);
}

// The tree dissolves from its leaves: a daemon leaves when its ranks and its children have.
bool HostsByTree::finish() {
  serve();
  send_last_journal();
  if (root_) return finish_as_root();
  if (!std::exchange(is_leaving_, true)) exchange_.post(kLeaveKey, "1");
  const TreeState state = tree_state_of(exchange_);
  return state.link == TreeState::kLeft || !state.is_in_tree();
}

}  // namespace mpitune
