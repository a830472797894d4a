#include "tuner/rendezvous/roll_call.h"

#include "common/clock.h"
#include "common/json.h"
#include "tuner/rendezvous/group.h"

namespace mpitune {
namespace {

// A rank that times out raises kGaveUp and then looks for kDeciding. Rank 0 posts kDeciding and then looks for kGaveUp.
// So one sees the other, and a rank that sees kDeciding follows rank 0's word under kRoster.
constexpr const char* kGaveUp = "gave-up";
constexpr const char* kDeciding = "deciding";
constexpr const char* kRoster = "roster";
constexpr const char* kReported = "absent-reported";
// Two requests to the launcher lie between kDeciding and kRoster. After this time rank 0 has lost its key-value store.
constexpr double kLongestDecision = 45;

std::string presence_key(int rank) { return fmt::format("here/{}", rank); }

void find_crowding(HostRanks& host, const std::vector<RankInfo>& infos) {
  std::map<std::string, std::vector<int>> masks;
  for (const int rank : host.ranks) masks.emplace(infos[rank].cpus, parse_ranges(infos[rank].cpus));
  for (const auto& [text, mask] : masks) {
    std::vector<int> inside;
    for (const int rank : host.ranks) {
      const auto& own = masks[infos[rank].cpus];
      if (std::includes(mask.begin(), mask.end(), own.begin(), own.end())) inside.push_back(rank);
    }
    if (mask.empty() || inside.size() <= mask.size()) continue;
    for (const int rank : inside) add_once(host.crowded, rank);
    host.crowded_cpus += (host.crowded_cpus.empty() ? "" : " and ") + text;
  }
}

Findings objections_of(const std::vector<RankInfo>& infos) {
  const auto unable = std::find_if_not(infos.begin(), infos.end(), std::mem_fn(&RankInfo::can_follow_calls));
  if (unable != infos.end()) {
    return {feature_off("tuning, with the checks across ranks,",
                        fmt::format("rank {} has no memory for its records", unable - infos.begin()))};
  }
  std::map<std::string, std::vector<int>> camps;
  for (size_t rank = 0; rank < infos.size(); ++rank) camps[infos[rank].shared].push_back(static_cast<int>(rank));
  if (camps.size() == 1) return {};
  Finding finding{
      .id = "settings-differ",
      .message = "the ranks differ in their MPI or their MPITUNE_ settings, so nothing is tuned or compared",
      .remedy = "give all ranks the same settings: -x NAME (Open MPI), -genv (Hydra) or --export (srun)",
      .subject = "mpitune"};
  for (const auto& [shared, ranks] : camps) {
    finding.evidence.push_back(fmt::format("{}: {}", name_ranks(ranks), shared));
    if (ranks[0] != 0) append(finding.ranks, ranks);
  }
  return {finding};
}

// Only the lowest rank that is present looks for the others.
std::vector<int> absent_ranks(KeyValueStore& store, int rank, int size) {
  for (int lower = rank - 1; lower >= 0; --lower) {
    if (store.peek(presence_key(lower))) return {};
  }
  if (store.peek(kReported)) return {};
  std::vector<int> absent;
  for (int other = 0; other < size; ++other) {
    if (other < rank || (other > rank && !store.peek(presence_key(other)))) absent.push_back(other);
  }
  store.raise(kReported);
  return absent;
}

std::string post_roster(KeyValueStore& store, const Strings& answers) {
  std::vector<RankInfo> infos;
  for (const auto& answer : answers) infos.push_back(decode<RankInfo>(answer));
  std::string word = encode(make_roster(infos));
  store.post(kDeciding, "1");
  try {
    if (store.peek(kGaveUp)) word = "null";
    store.post(kRoster, word);
  } catch (const std::exception&) {
    store.raise(kRoster, "null");  // the others now wait for a word
    throw;
  }
  return word;
}

}  // namespace

std::vector<int> Roster::trial_ranks() const {
  std::vector<int> ranks;
  for (const auto& host : hosts) append(ranks, host.trial_ranks);
  return ranks;
}

Roster make_roster(const std::vector<RankInfo>& infos) {
  Roster roster{.objections = objections_of(infos), .problems = infos[0].problems, .has_rules = infos[0].has_rules};
  std::map<std::string, size_t> places;
  for (size_t rank = 0; rank < infos.size(); ++rank) {
    const auto [place, is_new] = places.emplace(infos[rank].host, roster.hosts.size());
    if (is_new) roster.hosts.push_back({.name = infos[rank].host});
    roster.hosts[place->second].ranks.push_back(static_cast<int>(rank));
  }
  for (auto& host : roster.hosts) {
    host.trial_ranks = {host.ranks[0]};
    // If some rank has other settings than the first, the trial must see whether the two get on.
    const auto other = std::find_if(host.ranks.begin(), host.ranks.end(),
                                    [&](int rank) { return infos[rank].transport != infos[host.ranks[0]].transport; });
    if (host.ranks.size() > 1) host.trial_ranks.push_back(other != host.ranks.end() ? *other : host.ranks[1]);
    find_crowding(host, infos);
  }
  return roster;
}

bool has_answered(KeyValueStore& store, int rank) { return store.peek(presence_key(rank)).has_value(); }

RollCall call_the_roll(KeyValueStore& store, int rank, int size, const RankInfo& info, double timeout) {
  if (has_answered(store, rank)) return {.repeated = true};
  store.post(presence_key(rank), "1");
  Stopwatch waited;
  double next_look = 0.1;
  const auto keep_waiting = [&] {
    if (waited.seconds() < std::min(next_look, timeout)) return true;
    next_look += 0.2;
    return waited.seconds() < timeout && !store.peek(kGaveUp);
  };
  std::optional<std::string> word;
  try {
    const Strings answers = Group(store, "roll", rank, size, keep_waiting).gather(encode(info));
    if (rank == 0) {
      word = post_roster(store, answers);
    } else {
      word = store.await(kRoster, keep_waiting);
    }
  } catch (const GaveUp&) {
    word.reset();
  }
  if (!word) {
    store.raise(kGaveUp);
    waited.restart();
    if (store.peek(kDeciding)) word = store.await(kRoster, [&] { return waited.seconds() < kLongestDecision; });
  }
  if (auto roster = decode<std::optional<Roster>>(word.value_or("null"))) return {.roster = std::move(roster)};
  return {.absent = absent_ranks(store, rank, size)};
}

}  // namespace mpitune
