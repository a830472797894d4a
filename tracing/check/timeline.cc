#include "tracing/check/timeline.h"

#include <algorithm>

namespace mpitune::trace_check {

bool Timeline::need(Sort sort, uint64_t id) {
  if (definitions_.has(sort, id)) return true;
  defects_.add(DefectKind::kDefinition, place_, "refers to {} {}, which is not defined", name_of(sort), id);
  return false;
}

void Timeline::advance(OTF2_TimeStamp time, const OTF2_AttributeList* attributes) {
  ++events_;
  const uint64_t before = std::exchange(place_.time, time);
  if (time < before) defects_.add(DefectKind::kOrder, place_, "time runs backwards, from tick {}", before);
  if (!definitions_.clock.covers(time)) {
    defects_.add(DefectKind::kClock, place_, "is outside the clock properties, which give {} ticks from tick {}",
                 definitions_.clock.length, definitions_.clock.first);
  }
  if (attributes != nullptr) check_attributes(attributes);
}

void Timeline::check_attributes(const OTF2_AttributeList* attributes) {
  for (uint32_t index = 0; index < OTF2_AttributeList_GetNumberOfElements(attributes); ++index) {
    OTF2_AttributeRef id = 0;
    OTF2_Type type = OTF2_TYPE_NONE;
    OTF2_AttributeValue value{};
    OTF2_AttributeList_GetAttributeByIndex(attributes, index, &id, &type, &value);
    if (need(Sort::kAttribute, id) && definitions_.attribute_types.at(id) != type) {
      defects_.add(DefectKind::kDefinition, place_, "{} has a value of the wrong type",
                   definitions_.name(Sort::kAttribute, id));
    }
    if (const auto reference = reference_in(type, value)) need(reference->first, reference->second);
  }
}

void Timeline::enter(OTF2_RegionRef region) {
  need(Sort::kRegion, region);
  claim_readings();
  calls_.push_back({region, place_.time});
}

void Timeline::leave(OTF2_RegionRef region) {
  claim_readings();
  const auto name = [this](OTF2_RegionRef id) { return definitions_.name(Sort::kRegion, id); };
  if (calls_.empty()) return defects_.add(DefectKind::kNesting, place_, "leaves {}, which it is not in", name(region));
  const Call call = calls_.back();
  calls_.pop_back();
  if (call.region != region) {
    defects_.add(DefectKind::kNesting, place_, "leaves {} while in {}", name(region), name(call.region));
  }
  if (call.bracket) {
    defects_.add(DefectKind::kCollective, place_, "leaves {} with no end to its {}", name(region),
                 name_of(*call.bracket));
  }
  if (call.has_posted) {
    --posting_calls_;
    last_posting_ = place_.time;
  }
}

void Timeline::open(Bracket bracket) {
  if (!calls_.empty() && std::exchange(calls_.back().bracket, bracket)) {
    defects_.add(DefectKind::kCollective, place_, "the {} begins inside another", name_of(bracket));
  }
}

void Timeline::close(Bracket bracket) {
  if (!calls_.empty() && std::exchange(calls_.back().bracket, std::nullopt) != bracket) {
    defects_.add(DefectKind::kCollective, place_, "the {} ends, but never began", name_of(bracket));
  }
}

bool Timeline::is_in_start() const {
  return !calls_.empty() && definitions_.plain_name(Sort::kRegion, calls_.back().region).starts_with("MPI_Start");
}

uint64_t Timeline::mark_posting() {
  if (calls_.empty()) return place_.time;
  if (!std::exchange(calls_.back().has_posted, true)) ++posting_calls_;
  return calls_.back().began;
}

void Timeline::metric(OTF2_MetricRef id, uint8_t size, const OTF2_Type* types, const OTF2_MetricValue* values) {
  if (!need(Sort::kMetric, id) || !definitions_.metrics.contains(id)) return;
  const Metric& metric = definitions_.metrics.at(id);
  if (!std::ranges::equal(std::span(types, size), metric.members, {}, {}, &MetricMember::type)) {
    return defects_.add(DefectKind::kMetric, place_, "the values of metric {} do not match its definition", id);
  }
  Readings& readings = readings_[id];
  readings.metric = &metric;
  readings.last.resize(size);
  for (size_t i = 0; i < size; ++i) {
    const uint64_t before = std::exchange(readings.last[i], values[i].unsigned_int);
    if (metric.members[i].only_grows && readings.last[i] < before) {
      defects_.add(DefectKind::kMetric, place_, "counter {} of metric {} falls from {} to {}", i, id, before,
                   readings.last[i]);
    }
  }
  if (metric.occurrence != OTF2_METRIC_ASYNCHRONOUS && std::exchange(readings.unclaimed, place_.time)) {
    defects_.add(DefectKind::kMetric, place_, "metric {} is read twice for one Enter or Leave", id);
  }
}

void Timeline::claim_readings() {
  for (auto& [id, readings] : readings_) {
    const auto time = std::exchange(readings.unclaimed, std::nullopt);
    if (time && *time != place_.time) {
      defects_.add(DefectKind::kMetric, {place_.location, *time}, "metric {} has no Enter or Leave at its time", id);
    } else if (!time && readings.metric->occurrence == OTF2_METRIC_SYNCHRONOUS_STRICT) {
      defects_.add(DefectKind::kMetric, place_, "metric {} is defined for every Enter and Leave, but is missing here",
                   id);
    }
  }
}

void Timeline::parameter(OTF2_ParameterRef id, OTF2_ParameterType type) {
  if (need(Sort::kParameter, id) && definitions_.parameter_types.at(id) != type) {
    defects_.add(DefectKind::kDefinition, place_, "{} has a value of the wrong type",
                 definitions_.name(Sort::kParameter, id));
  }
}

void Timeline::string_parameter(OTF2_ParameterRef id, OTF2_StringRef value) {
  parameter(id, OTF2_PARAMETER_TYPE_STRING);
  need(Sort::kString, value);
}

void Timeline::program_begin(OTF2_StringRef name, uint32_t size, const OTF2_StringRef* arguments) {
  if (name != OTF2_UNDEFINED_STRING) need(Sort::kString, name);
  for (const OTF2_StringRef argument : std::span(arguments, size)) need(Sort::kString, argument);
}

void Timeline::finish() {
  for (const Call& call : calls_) {
    defects_.add(DefectKind::kNesting, {place_.location, call.began}, "enters {} and never leaves it",
                 definitions_.name(Sort::kRegion, call.region));
  }
  for (const auto& [id, readings] : readings_) {
    if (readings.unclaimed) {
      defects_.add(DefectKind::kMetric, {place_.location, *readings.unclaimed},
                   "metric {} has no Enter or Leave at its time", id);
    }
  }
  if (events_ != location_.events) {
    defects_.add(DefectKind::kCount, "{} has {} events, but is defined with {}",
                 definitions_.location_name(place_.location), events_, location_.events);
  }
}

}  // namespace mpitune::trace_check
