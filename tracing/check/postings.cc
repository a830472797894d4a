#include "tracing/check/postings.h"

namespace mpitune::trace_check {
namespace {

Posted posted_by(const Poster& poster, Posted what) {
  if (auto* end = std::get_if<MessageEnd>(&what)) {
    end->poster = poster.place.location;
    end->was_contended = poster.is_contended;
  }
  if (auto* call = std::get_if<CollectiveCall>(&what)) call->is_persistent = poster.is_persistent;
  return what;
}

}  // namespace

void Postings::show(const Posted& what) {
  if (const auto* end = std::get_if<MessageEnd>(&what)) messages_.seen(*end);
}

void Postings::post(const Poster& poster, const Posted& what) {
  show(what);
  ranks_[poster.rank].waiting.push_back({posted_by(poster, what), std::nullopt});
  release(poster.rank);
}

void Postings::begin(const Poster& poster, uint64_t id, RequestKind kind, const Posted& what) {
  RankPostings& postings = ranks_[poster.rank];
  const Request request{kind, poster, postings.released + postings.waiting.size(), posted_by(poster, what)};
  if (const auto [open, is_new] = postings.requests.try_emplace(id, request); !is_new) {
    defects_.add(DefectKind::kRequest, poster.place, "begins request {}, which is open since {}", id,
                 defects_.describe(open->second.poster.place));
    return post(poster, what);
  }
  show(what);
  const auto known = lookahead_.long_requests.find({poster.rank, request.number});
  const bool is_known = known != lookahead_.long_requests.end();
  postings.waiting.push_back(is_known ? Posting{known->second, std::nullopt} : Posting{request.what, kind});
  release(poster.rank);
}

const Postings::Request* Postings::find(Rank rank, Place place, uint64_t id, std::string_view action) {
  const auto& requests = ranks_[rank].requests;
  if (const auto found = requests.find(id); found != requests.end()) return &found->second;
  defects_.add(DefectKind::kRequest, place, "{} request {}, which is not open", action, id);
  return nullptr;
}

void Postings::complete(Rank rank, Place place, uint64_t id, RequestKind kind, const Posted& what) {
  const Request* request = find(rank, place, id, "completes");
  if (request == nullptr) return post({rank, place}, what);
  if (request->kind != kind) {
    defects_.add(DefectKind::kRequest, place, "completes request {} as {}, but it is {}", id, name_of(kind),
                 name_of(request->kind));
  }
  show(what);
  const bool is_news = kind != RequestKind::kSend;
  settle(rank, id, is_news ? posted_by(request->poster, what) : request->what, is_news);
}

void Postings::cancel(Rank rank, Place place, uint64_t id) {
  const Request* request = find(rank, place, id, "cancels");
  if (request == nullptr) return;
  if (const auto* send = std::get_if<MessageEnd>(&request->what)) messages_.cancelled(*send, place);
  settle(rank, id, {}, true);
}

void Postings::settle(Rank rank, uint64_t id, const Posted& what, bool is_news) {
  RankPostings& postings = ranks_[rank];
  const uint64_t number = postings.requests.at(id).number;
  if (number >= postings.released) {
    postings.waiting.at(number - postings.released) = {what, std::nullopt};
  } else if (is_news) {
    lookahead_.long_requests.try_emplace({rank, number}, what);
  }
  postings.requests.erase(id);
  release(rank);
}

void Postings::release(Rank rank, size_t most_waiting) {
  RankPostings& postings = ranks_[rank];
  while (!postings.waiting.empty() && (!postings.waiting.front().open || postings.waiting.size() > most_waiting)) {
    const Posting& posting = postings.waiting.front();
    if (const auto* end = std::get_if<MessageEnd>(&posting.what)) messages_.in_turn(*end);
    if (const auto* call = std::get_if<CollectiveCall>(&posting.what)) collectives_.add(rank, *call);
    if (posting.open == RequestKind::kReceive) messages_.receive_left_open(rank);
    if (posting.open == RequestKind::kCollective) collectives_.call_left_open(rank);
    postings.waiting.pop_front();
    ++postings.released;
  }
}

void Postings::finish(uint64_t declared_open) {
  uint64_t open = 0;
  const std::pair<const uint64_t, Request>* first = nullptr;
  for (const auto& [rank, postings] : ranks_) {
    release(rank, 0);
    open += postings.requests.size();
    for (const auto& entry : postings.requests) {
      if (first == nullptr || entry.second.poster.place.time < first->second.poster.place.time) first = &entry;
    }
  }
  if (open == declared_open) return;
  const std::string counts = fmt::format("open requests: {}, declared: {}", open, declared_open);
  if (first == nullptr) return defects_.add(DefectKind::kRequest, "{}", counts);
  defects_.add(DefectKind::kRequest, first->second.poster.place, "request {}, {}, never completes ({})", first->first,
               name_of(first->second.kind), counts);
}

}  // namespace mpitune::trace_check
