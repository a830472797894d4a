#include "protocol/collective_mismatch.h"

#include "common/containers.h"
#include "protocol/collective_brief.h"

namespace mpitune {
namespace {

std::string_view family_of(std::string_view function) {
  return function.ends_with("_c") ? function.substr(0, function.size() - 2) : function;
}

Op op_of(const CollectiveCall& call) { return CollectiveBrief::unpack(call.brief).op; }
uint32_t bytes_of(const CollectiveCall& call) { return CollectiveBrief::unpack(call.brief).bytes; }
uint32_t types_of(const CollectiveCall& call) { return CollectiveBrief::unpack(call.brief).types; }

constexpr std::string_view kFunction = "function";
constexpr std::string_view kRoot = "root";

std::string_view difference_among(std::span<const CollectiveCall> calls) {
  const auto differ = [&](auto part) {
    return any(calls, [&](const auto& call) { return part(call) != part(calls[0]); });
  };
  if (differ([](const CollectiveCall& call) { return family_of(call.function); })) return kFunction;
  if (differ([](const CollectiveCall& call) { return call.root; })) return kRoot;
  if (differ(op_of)) return "operation";
  if (differ(bytes_of)) return "amount of data";
  const auto typed = std::find_if(calls.begin(), calls.end(), types_of);
  return any(calls, [&](const auto& call) { return types_of(call) != 0 && types_of(call) != types_of(*typed); })
             ? "type signature"
             : "";
}

std::string describe_call(const CollectiveCall& call) {
  std::string text = call.function;
  if (!call.data.empty()) text += " of " + call.data;
  if (op_of(call) != Op::kNone) text += fmt::format(" with {}", name_of(op_of(call)));
  return call.root >= 0 ? fmt::format("{}, root {}", text, call.root) : text;
}

}  // namespace

bool calls_differ(std::span<const CollectiveCall> calls) { return !difference_among(calls).empty(); }

Announcement explain_mismatch(std::span<const CollectiveCall> calls, const std::string& what) {
  using Likeness = std::tuple<std::string, int32_t, std::string>;
  std::map<Likeness, std::pair<const CollectiveCall*, std::vector<int>>> alike;
  for (const auto& call : calls) {
    alike.try_emplace({describe_call(call), call.brief, call.site.text()}, &call, std::vector<int>())
        .first->second.second.push_back(call.rank);
  }
  std::vector<std::pair<const CollectiveCall*, std::vector<int>>> groups;
  groups.reserve(alike.size());
  for (auto& entry : alike) groups.push_back(std::move(entry.second));
  sort_stably(groups, [](const auto& one, const auto& other) {
    return std::pair(other.second.size(), one.second[0]) < std::pair(one.second.size(), other.second[0]);
  });
  Announcement announcement{
      {.id = "collective-mismatch",
       .message = fmt::format("ranks differ in the {} of a collective call, number {} on its communicator", what,
                              calls[0].number),
       .remedy = "make all members of the communicator call the same collectives, in the same order, with matching "
                 "arguments"}};
  Finding& finding = announcement.finding;
  constexpr size_t kMostGroups = 6;
  const bool has_majority = groups.size() > 1 && groups[0].second.size() > groups[1].second.size();
  for (const auto& [call, ranks] : groups) {
    if (finding.evidence.size() < kMostGroups)
      finding.evidence.push_back(
          fmt::format("{}: {}, at {}", name_ranks(ranks), describe_call(*call), announcement.mention(call->site)));
    if (!has_majority || call != groups[0].first) append(finding.ranks, ranks);
  }
  std::sort(finding.ranks.begin(), finding.ranks.end());
  finding.subject = groups[0].first->site.text();
  return announcement;
}

std::vector<Mismatch> find_mismatches(CollectiveCalls calls) {
  const auto order = [](const CollectiveCall& call) { return std::tuple(call.communicator, call.number, call.rank); };
  sort_stably(calls, [&](const auto& one, const auto& other) { return order(one) < order(other); });
  std::vector<Mismatch> mismatches;
  for (auto first = calls.begin(), end = first; first != calls.end(); first = end) {
    end = std::find_if(first, calls.end(), [&](const CollectiveCall& call) {
      return call.communicator != first->communicator || call.number != first->number;
    });
    const std::string_view what = difference_among({first, end});
    const bool cannot_match = what == kFunction || what == kRoot;
    // One that may have done no harm must not hide a later one that cannot match.
    const bool has_earlier = !mismatches.empty() && mismatches.back().communicator == first->communicator;
    if (what.empty() || (has_earlier && (mismatches.back().cannot_match || !cannot_match))) continue;
    if (has_earlier) mismatches.pop_back();
    mismatches.push_back(
        {explain_mismatch({first, end}, std::string(what)), first->communicator, first->number, cannot_match});
  }
  return mismatches;
}

void add_collective_calls(CollectiveCalls& calls, std::span<const Record> records, const RankMetadata& rank,
                          const std::vector<FunctionInfo>& functions,
                          const std::map<uint32_t, CommunicatorMetadata>& communicators) {
  std::optional<size_t> open;
  for (const auto& record : records) {
    if (record.kind == RecordKind::kLeave && record.tag != 0 && open) calls.resize(*open);  // the MPI refused it
    if (record.kind == RecordKind::kEnter || record.kind == RecordKind::kLeave) open.reset();
    if (record.kind != RecordKind::kEnter || record.second == 0 || record.function >= functions.size()) continue;
    const auto communicator = communicators.find(record.communicator);
    if (communicator == communicators.end()) continue;
    const bool one_group = communicator->second.remote.empty();
    open = calls.size();
    calls.push_back({rank.rank, communicator->second.id, record.second, functions[record.function].name,
                     one_group ? record.peer : kNoPeer, one_group ? record.tag : 0, "",
                     locate(rank.code, record.first)});
  }
}

}  // namespace mpitune
