#include "tracing/check/definitions.h"

#include <algorithm>

namespace mpitune::trace_check {

bool Group::has(Rank rank) const { return is_self() || std::binary_search(sorted.begin(), sorted.end(), rank); }

Rank Group::resolve(uint32_t rank, Rank own) const {
  if (is_self()) return rank == 0 ? own : kNoRank;
  if (has_global_ranks) return has(rank) ? rank : kNoRank;
  return rank < members.size() ? members[rank] : kNoRank;
}

std::vector<Rank> Communicator::members() const {
  std::vector<Rank> all = group->members;
  if (is_inter()) all.insert(all.end(), other_group->members.begin(), other_group->members.end());
  return all;
}

std::string Definitions::plain_name(Sort sort, uint64_t id) const {
  if (!has(sort, id)) return "";
  const auto found = strings.find(names.at(static_cast<size_t>(sort)).at(id));
  return found == strings.end() ? "" : found->second.substr(0, 80);
}

std::string Definitions::name(Sort sort, uint64_t id) const {
  const std::string plain = plain_name(sort, id);
  return plain.empty() ? fmt::format("{} {}", name_of(sort), id)
                       : fmt::format("{} {} \"{}\"", name_of(sort), id, plain);
}

std::string Definitions::location_name(OTF2_LocationRef id) const {
  const auto found = locations.find(id);
  if (found == locations.end()) return name(Sort::kLocation, id);
  return fmt::format("location {} ({}, {})", id, plain_name(Sort::kLocationGroup, found->second.group),
                     plain_name(Sort::kLocation, id));
}

std::optional<std::pair<Sort, uint64_t>> reference_in(OTF2_Type type, OTF2_AttributeValue value) {
  static const std::map<OTF2_Type, Sort> sorts = {{OTF2_TYPE_STRING, Sort::kString},
                                                  {OTF2_TYPE_ATTRIBUTE, Sort::kAttribute},
                                                  {OTF2_TYPE_REGION, Sort::kRegion},
                                                  {OTF2_TYPE_GROUP, Sort::kGroup},
                                                  {OTF2_TYPE_METRIC, Sort::kMetric},
                                                  {OTF2_TYPE_COMM, Sort::kCommunicator},
                                                  {OTF2_TYPE_PARAMETER, Sort::kParameter},
                                                  {OTF2_TYPE_RMA_WIN, Sort::kWindow},
                                                  {OTF2_TYPE_SOURCE_CODE_LOCATION, Sort::kSourceLocation},
                                                  {OTF2_TYPE_CALLING_CONTEXT, Sort::kCallingContext},
                                                  {OTF2_TYPE_LOCATION_GROUP, Sort::kLocationGroup}};
  if (type == OTF2_TYPE_LOCATION) return std::pair(Sort::kLocation, value.locationRef);
  const auto found = sorts.find(type);
  if (found == sorts.end() || value.uint32 == OTF2_UNDEFINED_UINT32) return std::nullopt;
  return std::pair(found->second, uint64_t{value.uint32});
}

}  // namespace mpitune::trace_check
