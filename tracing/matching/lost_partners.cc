#include "tracing/matching/lost_partners.h"

#include "common/hash.h"
#include "tracing/matching/in_flight.h"

namespace mpitune {
namespace {

// The messages of one segment, on one side of one envelope.
struct MessageRun {
  uint64_t segment;
  int64_t before;
  uint64_t first_time;
  uint64_t last_time = 0;
  int64_t count = 0;
  uint64_t lengths = 0;  // a hash
};

struct EnvelopeSide {
  std::vector<MessageRun> runs;
  int64_t count = 0;
  std::vector<std::pair<int64_t, int64_t>> kept;  // ranges that are open at the top
  int64_t kept_until = 0;
  int64_t asked = 0;
  size_t next_range = 0;

  void add(uint64_t segment, uint64_t time, uint64_t bytes) {
    if (runs.empty() || runs.back().segment != segment) runs.push_back({segment, count, time});
    MessageRun& run = runs.back();
    run.last_time = time;
    run.lengths = run.lengths * kHashFactor + bytes;
    ++run.count;
    ++count;
  }
  void keep(int64_t from, int64_t to) {
    if (from >= to) return;
    kept.emplace_back(from, to);
    kept_until = to;
  }
  bool keeps_next() {
    while (next_range < kept.size() && kept[next_range].second <= asked) ++next_range;
    ++asked;
    return next_range < kept.size() && kept[next_range].first < asked;
  }
};

struct EnvelopeHistory {
  std::array<EnvelopeSide, 2> sides;  // sends, then receives
  bool has_unseen_receive = false;
  bool is_ambiguous = false;  // a receive that was never seen to end has taken one of its messages
};

// One side of all that one rank sent to another.
struct PairSide {
  const RankScan* scan = nullptr;
  std::optional<int64_t> total;
  uint64_t envelope_sum = 0;
  int64_t count = 0;

  [[nodiscard]] bool is_complete() const { return total == count; }
  // How many come before the first loss, and after the last.
  [[nodiscard]] int64_t head(const EnvelopeSide& side) const {
    if (is_complete()) return side.count;
    return !side.runs.empty() && side.runs[0].segment == 0 ? side.runs[0].count : 0;
  }
  [[nodiscard]] int64_t tail(const EnvelopeSide& side) const {
    if (is_complete()) return side.count;
    const uint64_t last = scan->last_segment;
    return !side.runs.empty() && side.runs.back().segment == last && last % 2 == 0 ? side.runs.back().count : 0;
  }
};

struct PairHistory {
  std::array<PairSide, 2> sides;
  std::map<std::pair<uint32_t, int32_t>, EnvelopeHistory> envelopes;
};

class PartnerFinder {
 public:
  PartnerFinder(std::vector<RankScan>& scans, const CommunicatorTable& communicators)
      : scans_(scans), communicators_(communicators) {}

  void run() {
    each_message([this](MessageLog& /*log*/, uint64_t /*index*/, const LogEntry& entry, PairHistory& pair,
                        uint64_t segment) { count(pair, entry, segment); });
    for (auto& pair : pairs_) plan(pair.second);
    each_message([](MessageLog& log, uint64_t index, const LogEntry& entry, PairHistory& pair, uint64_t /*segment*/) {
      if (entry.state == LogEntry::State::kNeverDone) {
        log.change(index, [](LogEntry& post) { post.peer = -1; });
      } else if (!pair.envelopes[{entry.communicator, entry.tag}].sides[side_of(entry)].keeps_next()) {
        log.drop(index);
      }
    });
  }

 private:
  static size_t side_of(const LogEntry& entry) { return entry.kind == LogEntry::Kind::kSend ? 0 : 1; }

  template <class Take>
  void each_message(Take take) {
    for (int rank = 0; rank < std::ssize(scans_); ++rank) {
      MessageLog& log = scans_[rank].log;
      for (uint64_t index = 0, segment = 0; index < log.size(); ++index) {
        const LogEntry entry = log.at(index);
        if (entry.kind == LogEntry::Kind::kLossBegins || entry.kind == LogEntry::Kind::kLossEnds) ++segment;
        if (!entry.is_to_match() || scans_[rank].last_segment + scans_[entry.peer].last_segment == 0) continue;
        take(log, index, entry, side_of(entry) == 0 ? pair_of(rank, entry.peer) : pair_of(entry.peer, rank), segment);
      }
    }
  }

  PairHistory& pair_of(int sender, int receiver) {
    const auto [place, is_new] =
        pairs_.try_emplace(static_cast<uint64_t>(sender) << 32U | static_cast<uint32_t>(receiver));
    if (is_new) place->second.sides = {side_for(sender, receiver, true), side_for(receiver, sender, false)};
    return place->second;
  }

  [[nodiscard]] PairSide side_for(int rank, int peer, bool sends) const {
    PairSide side{&scans_[rank]};
    if (!side.scan->has_totals) return side;
    const auto& traffic = side.scan->rank->metadata->traffic;
    const auto found =
        std::partition_point(traffic.begin(), traffic.end(), [&](const auto& one) { return one.peer < peer; });
    const PeerTotal total = found != traffic.end() && found->peer == peer ? *found : PeerTotal();
    side.total = static_cast<int64_t>(std::min(sends ? total.sent : total.received, kLatestTime));
    side.envelope_sum = sends ? total.sent_envelopes : total.received_envelopes;
    return side;
  }

  void count(PairHistory& pair, const LogEntry& entry, uint64_t segment) {
    EnvelopeHistory& history = pair.envelopes[{entry.communicator, entry.tag}];
    if (entry.state == LogEntry::State::kNeverDone) {
      history.has_unseen_receive = true;
      return;
    }
    const size_t which = side_of(entry);
    history.is_ambiguous |= entry.is_ambiguous || (which == 1 && history.has_unseen_receive);
    history.sides[which].add(segment, entry.kind == LogEntry::Kind::kPost ? entry.other_time : entry.time, entry.bytes);
    ++pair.sides[which].count;
  }

  [[nodiscard]] std::vector<std::optional<int64_t>> in_flight(const PairHistory& pair) const {
    const auto& [sender, receiver] = pair.sides;
    if (!sender.total || !receiver.total) return std::vector<std::optional<int64_t>>(pair.envelopes.size());
    std::vector<uint64_t> envelopes;
    envelopes.reserve(pair.envelopes.size());
    for (const auto& [key, history] : pair.envelopes)
      envelopes.push_back(envelope_of(communicators_.entries()[key.first].id, key.second));
    return messages_in_flight(envelopes, *sender.total - *receiver.total, sender.envelope_sum - receiver.envelope_sum);
  }

  void plan(PairHistory& pair) const {
    const auto surpluses = in_flight(pair);
    auto next_surplus = surpluses.begin();
    for (auto& [key, history] : pair.envelopes) {
      const std::optional<int64_t> surplus = *next_surplus++;
      if (history.is_ambiguous) continue;
      auto& [sends, receives] = history.sides;
      const int64_t head = std::min(pair.sides[0].head(sends), pair.sides[1].head(receives));
      sends.keep(0, head);
      receives.keep(0, head);
      keep_between_pauses(pair, history, surplus.has_value());
      if (!surplus) continue;
      const int64_t shift = sends.count - receives.count - *surplus;
      const int64_t first =
          std::max({sends.count - pair.sides[0].tail(sends), sends.kept_until,
                    receives.count - pair.sides[1].tail(receives) + shift, receives.kept_until + shift});
      sends.keep(first, sends.count);
      receives.keep(first - shift, std::min(receives.count, sends.count - shift));
    }
  }

  static void keep_between_pauses(const PairHistory& pair, EnvelopeHistory& history, bool has_tail) {
    const RankScan& sender = *pair.sides[0].scan;
    const RankScan& receiver = *pair.sides[1].scan;
    if (sender.has_gap || receiver.has_gap || sender.last_segment != receiver.last_segment) return;
    auto& [sends, receives] = history.sides;
    auto received = receives.runs.begin();
    for (const MessageRun& sent : sends.runs) {
      while (received != receives.runs.end() && received->segment < sent.segment) ++received;
      if (received == receives.runs.end() || (has_tail && sent.segment == sender.last_segment)) return;
      const bool in_order = sender.clock != receiver.clock ||
                            (sent.first_time <= received->first_time && sent.last_time <= received->last_time);
      const bool agree = std::tie(sent.segment, sent.count, sent.lengths) ==
                         std::tie(received->segment, received->count, received->lengths);
      const bool is_new = sent.before >= sends.kept_until && received->before >= receives.kept_until;
      if (sent.segment % 2 != 0 || !in_order || !agree || !is_new) continue;
      sends.keep(sent.before, sent.before + sent.count);
      receives.keep(received->before, received->before + sent.count);
    }
  }

  std::vector<RankScan>& scans_;
  const CommunicatorTable& communicators_;
  std::unordered_map<uint64_t, PairHistory> pairs_;
};

}  // namespace

void drop_those_with_lost_partners(std::vector<RankScan>& scans, const CommunicatorTable& communicators) {
  if (any(scans, [](const RankScan& scan) { return scan.last_segment != 0; }))
    PartnerFinder(scans, communicators).run();
}

}  // namespace mpitune
