#include "daemon/diagnosis/final_checks.h"

#include "daemon/diagnosis/ending.h"
#include "daemon/diagnosis/fenced_races.h"
#include "daemon/diagnosis/latent_deadlock.h"
#include "daemon/diagnosis/source_lines.h"
#include "protocol/collective_mismatch.h"

namespace mpitune {
namespace {

// A rank leaves balances only if it checks, and has followed all its calls.
bool has_every_balance(const Job& job) {
  return std::ssize(job.ranks) == job.size &&
         all(job.ranks, [](const auto& rank) { return !rank.second.metadata->balances.empty(); });
}

struct Unbalanced {
  uint64_t communicator = 0;
  std::map<uint64_t, std::vector<int>> ranks_by_calls;
};

// A communicator that only some members have freed stands in two places, so only the sum of all tells.
std::optional<Unbalanced> find_unbalanced(const Job& job) {
  Balance whole;
  std::map<uint64_t, std::pair<Balance, Unbalanced>> by_id;
  for (const auto& [number, rank] : job.ranks) {
    for (const auto& [id, balance] : rank.metadata->balances) {
      whole += balance;
      by_id[id].first += balance;
      by_id[id].second.communicator = id;
      if (id != 0) by_id[id].second.ranks_by_calls[balance.calls].push_back(number);
    }
  }
  const auto is_off = [](const Balance& sum) { return sum.shape != 0 || (sum.types != 0 && !sum.untyped); };
  if (!is_off(whole)) return std::nullopt;
  for (auto entry = by_id.rbegin(); entry != by_id.rend(); ++entry) {
    if (is_off(entry->second.first)) return entry->second.second;
  }
  return Unbalanced();
}

CollectiveCalls latest_collective_calls(const Job& job) {
  constexpr size_t kRecordsKept = 8192;
  const size_t kept = std::clamp<size_t>((size_t{1} << 20U) / job.ranks.size(), 64, kRecordsKept);
  std::map<int, std::map<uint32_t, CommunicatorMetadata>> communicators;
  for (const auto& journal : job.journals) {
    for (const auto& metadata : journal.communicators()) communicators[metadata.rank][metadata.number] = metadata;
  }
  CollectiveCalls calls;
  for (const auto& [number, rank] : job.ranks) {
    for (const uint32_t event_buffer : rank.journal->event_buffers(number)) {
      std::vector<Record> latest;
      rank.journal->read_records(number, event_buffer, [&](const EventBuffer::Slice& slice) {
        append(latest, slice.records);
        if (latest.size() > kept) latest.erase(latest.begin(), latest.end() - static_cast<ptrdiff_t>(kept));
      });
      add_collective_calls(calls, latest, *rank.metadata, rank.journal->host().functions, communicators[number]);
    }
  }
  return calls;
}

Announcement explain_unbalanced(const Unbalanced& unbalanced, const CollectiveCalls& calls) {
  Announcement announcement{{.id = "collective-mismatch",
                             .message = "the ranks' collective calls on some communicator did not match",
                             .remedy = "export MPITUNE_CHECK=strict  # to stop at the call, with its source lines"}};
  Finding& finding = announcement.finding;
  if (unbalanced.ranks_by_calls.size() < 2) {
    finding.evidence = {
        "the call cannot be named: either it takes a count for each rank, as MPI_Gatherv does, or it is older than the "
        "events that were kept"};
    return announcement;
  }
  finding.message = "ranks made different numbers of collective calls on one communicator";
  const auto& [fewest, behind] = *unbalanced.ranks_by_calls.begin();
  finding.ranks = behind;
  for (const auto& [count, ranks] : unbalanced.ranks_by_calls)
    finding.evidence.push_back(fmt::format("{}: {} calls", name_ranks(ranks), count));
  for (const auto& call : calls) {
    if (call.communicator != unbalanced.communicator || call.number != fewest + 1) continue;
    finding.evidence.push_back(fmt::format("the first call that some ranks left out is {}, at {}", call.function,
                                           announcement.mention(call.site)));
    break;
  }
  return announcement;
}

// The latest send to that rank among the events that were kept. With one message under way, it must have its tag.
std::optional<CodeAddress> site_of_send(const Job& job, std::pair<int, int> route, const UnderWay& messages) {
  const Job::Rank& sender = job.ranks.at(route.first);
  std::map<uint32_t, std::vector<int>> peers;
  for (const CommunicatorMetadata& one : sender.journal->communicators()) {
    if (one.rank == route.first) peers[one.number] = ranks_in(one.remote.empty() ? one.members : one.remote, job.size);
  }
  std::optional<CodeAddress> site;
  for (const uint32_t event_buffer : sender.journal->event_buffers(route.first)) {
    uint64_t caller = 0;
    sender.journal->read_records(route.first, event_buffer, [&](const EventBuffer::Slice& slice) {
      for (const Record& record : slice.records) {
        if (record.kind == RecordKind::kEnter) caller = record.first;
        if (record.kind != RecordKind::kSend || caller == 0) continue;
        const std::vector<int>& ranks = peers[record.communicator];
        if (record.peer >= 0 && record.peer < std::ssize(ranks) && ranks[record.peer] == route.second &&
            (messages.count > 1 || record.tag == tag_in(messages.envelopes)))
          site = locate(sender.metadata->code, caller);
      }
    });
  }
  return site;
}

std::optional<Announcement> find_unreceived(const Job& job) {
  std::map<std::pair<int, int>, UnderWay> left;  // by sender and receiver
  for (const auto& [number, rank] : job.ranks) {
    for (const auto& total : rank.metadata->traffic)
      total.count_in(left[{number, total.peer}], left[{total.peer, number}]);
  }
  Announcement announcement{{.id = "message-mismatch",
                             .message = "some messages were sent and never received",
                             .remedy = "give each send a receive with the same communicator and tag"}};
  Finding& finding = announcement.finding;
  for (const auto& [route, messages] : left) {
    if (messages.count < 0) return std::nullopt;  // some sends went past the wrappers
    if (messages.count == 0) continue;
    if (finding.ranks.empty() || finding.ranks.back() != route.first) finding.ranks.push_back(route.first);
    if (finding.evidence.size() >= 6) continue;
    finding.evidence.push_back(
        fmt::format("{} from rank {} to rank {}{}", messages.count, route.first, route.second,
                    messages.count == 1 ? fmt::format(", with tag {}", tag_in(messages.envelopes)) : ""));
    if (const auto site = site_of_send(job, route, messages))
      finding.evidence.back() += "; the latest such send was at " + announcement.mention(*site);
  }
  return finding.ranks.empty() ? std::nullopt : std::optional(announcement);
}

MpiIdentity mpi_named(const std::string& name) {
  for (size_t family = 0; family < enum_names(MpiFamily()).size(); ++family) {
    if (name.starts_with(enum_names(MpiFamily())[family])) return {static_cast<MpiFamily>(family)};
  }
  return {};
}

std::optional<Finding> examine_ending(const Job& job) {
  const auto has_finalized = [](const auto& rank) { return rank.second.metadata->exit_state == ExitState::kFinalized; };
  // A journal of an earlier release, or the launcher's own, tells nothing of an ending.
  const auto is_silent = [](const auto& rank) { return !rank.second.metadata->keeps_last_state; };
  if (all(job.ranks, has_finalized) || all(job.ranks, is_silent)) return std::nullopt;
  EndedJob ended{.size = job.size,
                 .mpi = mpi_named(job.ranks.begin()->second.metadata->mpi),
                 .transport = job.transport,
                 .findings = job.findings,
                 .has_completed = job.outcome == "completed",
                 .was_reported_hung = job.outcome == "hung"};
  for (const auto& [number, rank] : job.ranks) {
    const RankMetadata& metadata = *rank.metadata;
    const bool has_started = !metadata.spans.empty() && metadata.spans[0].end != 0;
    const HostMetadata& host = rank.journal->host();
    ended.ranks.push_back({&metadata, host.name,
                           metadata.last_state.empty() ? LastState{has_started ? Phase::kRunning : Phase::kInit}
                                                       : decode<LastState>(metadata.last_state),
                           host.wall_offset_ns});
  }
  for (const CollectiveCall& call : latest_collective_calls(job))
    ended.latest_collectives.push_back({call, RankSet::of(call.rank)});
  Symbols symbols;
  return explain_ending(ended, symbols);
}

Findings check_across_ranks(const Job& job, bool mismatch_is_known) {
  Findings findings;
  if (!all(job.ranks, [](const auto& rank) { return rank.second.metadata->checks; })) return findings;
  const bool whole = has_every_balance(job);
  Symbols symbols;
  if (const auto unreceived = whole ? find_unreceived(job) : std::nullopt)
    findings.push_back(with_source_lines(*unreceived, symbols));
  for (const Announcement& race : find_fenced_races(job)) findings.push_back(with_source_lines(race, symbols));
  if (const auto latent = whole && job.first_host().is_strict ? find_latent_deadlock(job) : std::nullopt)
    findings.push_back(with_source_lines(*latent, symbols));
  const auto unbalanced = whole ? find_unbalanced(job) : std::nullopt;
  const bool known = mismatch_is_known ||
                     any(job.findings, [](const Finding& finding) { return finding.id == "collective-mismatch"; });
  if (known || (!unbalanced && job.outcome == "completed")) return findings;
  const CollectiveCalls calls = latest_collective_calls(job);
  const auto mismatches = find_mismatches(calls);
  if (!mismatches.empty()) {
    findings.push_back(with_source_lines(mismatches[0].announcement, symbols));
  } else if (unbalanced) {
    findings.push_back(with_source_lines(explain_unbalanced(*unbalanced, calls), symbols));
  }
  return findings;
}

}  // namespace

Findings examine_job(const Job& job) {
  std::optional<Finding> ending;
  try {
    ending = examine_ending(job);
  } catch (const std::exception& error) {
    ending = feature_off("the explanation of the job's end", error.what());
  }
  Findings findings = check_across_ranks(job, ending && ending->id == "collective-mismatch");
  if (ending) findings.push_back(*ending);
  return findings;
}

}  // namespace mpitune
