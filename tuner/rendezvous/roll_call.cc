#include "tuner/rendezvous/roll_call.h"

#include <set>

#include "common/encoding.h"
#include "common/hash.h"

namespace mpitune {
namespace {

// The first letter of an answer.
constexpr char kHostAnswer = 'h';
constexpr char kCpusAnswer = 'c';
constexpr char kInfoAnswer = 'i';

// The different answers of one kind, and which of them each rank gave.
struct Choices {
  Choices(const Answers& answers, char kind, int size) : of_rank(size) {
    for (auto entry = answers.lower_bound({kind}); entry != answers.end() && entry->first[0] == kind; ++entry) {
      for (const RankSet::Range range : entry->second.ranges())
        std::fill(of_rank.begin() + std::min(range.first, size), of_rank.begin() + std::min(range.end, size),
                  texts.size());
      texts.push_back(entry->first.substr(1));
    }
  }

  Strings texts;
  std::vector<uint32_t> of_rank;
};

// By place among the host's ranks, so that it holds for every host whose ranks are bound alike.
struct Crowding {
  std::set<size_t> places;
  std::string cpus;
};

Crowding find_crowding(const std::vector<uint32_t>& bindings, const Strings& texts) {
  std::map<uint32_t, std::vector<int>> masks;
  for (const uint32_t binding : bindings) masks.try_emplace(binding, parse_ranges(texts[binding]));
  Crowding crowding;
  for (const auto& [binding, mask] : masks) {
    std::vector<size_t> inside;
    for (size_t place = 0; place < bindings.size(); ++place) {
      const auto& own = masks[bindings[place]];
      if (std::includes(mask.begin(), mask.end(), own.begin(), own.end())) inside.push_back(place);
    }
    if (mask.empty() || inside.size() <= mask.size()) continue;
    crowding.places.insert(inside.begin(), inside.end());
    crowding.cpus += (crowding.cpus.empty() ? "" : " and ") + texts[binding];
  }
  return crowding;
}

void add_crowding(Roster& roster, const Choices& cpus) {
  std::map<std::vector<uint32_t>, Crowding> known;
  for (auto& host : roster.hosts) {
    std::vector<uint32_t> bindings;
    for (const int rank : host.ranks) bindings.push_back(cpus.of_rank[rank]);
    const auto [entry, is_new] = known.try_emplace(bindings);
    if (is_new) entry->second = find_crowding(bindings, cpus.texts);
    for (const size_t place : entry->second.places) host.crowded.push_back(host.ranks[place]);
    host.crowded_cpus = entry->second.cpus;
  }
}

Finding explain_other_release(const std::vector<RankInfo>& infos, const std::vector<uint32_t>& of_rank,
                              const Choices& hosts) {
  std::map<std::string, std::pair<std::vector<int>, std::set<std::string>>> by_mpi;
  for (size_t rank = 0; rank < of_rank.size(); ++rank) {
    auto& [ranks, names] = by_mpi[infos[of_rank[rank]].mpi];
    ranks.push_back(static_cast<int>(rank));
    names.insert(hosts.texts[hosts.of_rank[rank]]);
  }
  Finding finding{.id = "hosts-differ",
                  .message =
                      "the ranks have loaded different MPIs or releases, which need not work together; nothing is "
                      "tuned or compared",
                  .remedy = "give every host the same release; `ldd PROGRAM` shows which one a host loads",
                  .subject = "their MPI"};
  for (const auto& [mpi, users] : by_mpi) {
    const Strings names(users.second.begin(), users.second.end());
    finding.evidence.push_back(fmt::format("{}: {} on {}", mpi, name_ranks(users.first), join_some(names)));
    if (users.first[0] == 0) continue;
    append(finding.ranks, users.first);
    append(finding.hosts, names);
  }
  return finding;
}

Findings objections_of(const std::vector<RankInfo>& infos, const std::vector<uint32_t>& of_rank, const Choices& hosts) {
  if (any(infos, [&](const RankInfo& info) { return info.mpi != infos[0].mpi; }))
    return {explain_other_release(infos, of_rank, hosts)};
  const auto unable =
      std::find_if(of_rank.begin(), of_rank.end(), [&](uint32_t info) { return !infos[info].can_follow_calls; });
  if (unable != of_rank.end()) {
    return {feature_off("tuning, with the checks across ranks,",
                        fmt::format("rank {} has no memory for its records", unable - of_rank.begin()))};
  }
  if (all(infos, [&](const RankInfo& info) { return info.shared == infos[0].shared; })) return {};

  std::map<std::string, std::vector<int>> alike;
  for (size_t rank = 0; rank < of_rank.size(); ++rank)
    alike[infos[of_rank[rank]].shared].push_back(static_cast<int>(rank));
  Finding finding{.id = "settings-differ",
                  .message = "the ranks differ in their MPITUNE_ settings, so nothing is tuned or compared",
                  .remedy = "give all ranks the same settings: -x NAME (Open MPI), -genv (Hydra) or --export (srun)",
                  .subject = "mpitune"};
  for (const auto& [shared, ranks] : alike) {
    finding.evidence.push_back(fmt::format("{}: {}", name_ranks(ranks), shared));
    if (ranks[0] != 0) append(finding.ranks, ranks);
  }
  return {finding};
}

}  // namespace

std::vector<int> Roster::trial_ranks() const {
  std::vector<int> ranks;
  for (const auto& host : hosts) append(ranks, host.trial_ranks);
  return ranks;
}

Items roll_answers(int rank, const RankInfo& info) {
  RankInfo rest = info;
  rest.host = rest.cpus = "";
  Items items;
  for (const std::string& answer : {kHostAnswer + info.host, kCpusAnswer + info.cpus, kInfoAnswer + encode(rest)})
    items.push_back({ItemKind::kAnswer, kRollTopic, answer, RankSet::of(rank)});
  return items;
}

std::map<std::string, RankSet> hosts_in_roll(const Answers& answers) {
  std::map<std::string, RankSet> hosts;
  for (const auto& [answer, ranks] : answers) {
    if (answer.starts_with(kHostAnswer)) hosts.emplace(answer.substr(1), ranks);
  }
  return hosts;
}

Roster make_roster(const Answers& answers, int size) {
  const Choices hosts(answers, kHostAnswer, size);
  const Choices encoded(answers, kInfoAnswer, size);
  std::vector<RankInfo> infos;
  for (const auto& text : encoded.texts) infos.push_back(decode<RankInfo>(text));
  const auto info_of = [&](int rank) -> const RankInfo& { return infos.at(encoded.of_rank[rank]); };

  Roster roster{.objections = objections_of(infos, encoded.of_rank, hosts),
                .problems = info_of(0).problems,
                .wants_tuning = info_of(0).wants_tuning};
  std::vector<size_t> places(hosts.texts.size(), SIZE_MAX);
  for (int rank = 0; rank < size; ++rank) {
    size_t& place = places.at(hosts.of_rank[rank]);
    if (place == SIZE_MAX) {
      place = roster.hosts.size();
      roster.hosts.push_back({.name = hosts.texts[hosts.of_rank[rank]]});
    }
    roster.hosts[place].ranks.push_back(rank);
  }
  for (auto& host : roster.hosts) {
    host.trial_ranks = {host.ranks[0]};
    // If some rank has other settings than the first, the trial must see whether the two get on.
    const auto other = std::find_if(host.ranks.begin(), host.ranks.end(), [&](int rank) {
      return infos.size() > 1 && info_of(rank).transport != info_of(host.ranks[0]).transport;
    });
    if (host.ranks.size() > 1) host.trial_ranks.push_back(other != host.ranks.end() ? *other : host.ranks[1]);
  }
  add_crowding(roster, Choices(answers, kCpusAnswer, size));
  return roster;
}

Roster make_roster(const std::vector<RankInfo>& infos) {
  Answers answers;
  for (int rank = 0; rank < std::ssize(infos); ++rank) {
    for (const Item& item : roll_answers(rank, infos[rank])) answers[item.value].add(item.ranks);
  }
  return make_roster(answers, static_cast<int>(infos.size()));
}

std::vector<HostPlace> place_hosts(const Roster& roster) {
  const size_t hosts = roster.hosts.size();
  const size_t groups = (hosts + kMostHostsInTrial - 1) / kMostHostsInTrial;
  std::vector<HostPlace> places;
  for (size_t group = 0; group < groups; ++group) {
    const size_t first = group * hosts / groups;
    const size_t end = (group + 1) * hosts / groups;
    HostPlace place{.hosts = static_cast<int>(hosts),
                    .is_tuned = roster.wants_tuning && roster.objections.empty(),
                    .group = static_cast<int>(group)};
    for (size_t host = first; host < end; ++host) {
      place.group_hosts.push_back(roster.hosts[host].name);
      place.group_trial_ranks.push_back(static_cast<int>(roster.hosts[host].trial_ranks.size()));
    }
    for (size_t host = first; host < end; ++host) {
      place.ranks = roster.hosts[host].ranks;
      place.trial_ranks = roster.hosts[host].trial_ranks;
      place.is_crowded = !roster.hosts[host].crowded.empty();
      place.next_hosts_rank = roster.hosts[(host + 1) % hosts].ranks[0];
      place.place_in_group = static_cast<int>(host - first);
      places.push_back(place);
    }
  }
  return places;
}

std::string place_key(const std::string& host) { return "start/place/" + digest(host); }

}  // namespace mpitune
