// What can be checked on one location alone: order of time, nesting, references, metrics and the number of events.
#pragma once

#include <span>

#include "tracing/check/definitions.h"

namespace mpitune::trace_check {

enum class Bracket { kCollective, kRmaCollective };
MPITUNE_ENUM_NAMES(Bracket, "collective", "RMA collective")

class Timeline {
 public:
  Timeline(const Definitions& definitions, Defects& defects, OTF2_LocationRef id)
      : definitions_(definitions), defects_(defects), location_(definitions.locations.at(id)), place_{id, 0} {}

  // Called first for every event.
  void advance(OTF2_TimeStamp time, const OTF2_AttributeList* attributes);
  void finish();

  void enter(OTF2_RegionRef region);
  void leave(OTF2_RegionRef region);
  void metric(OTF2_MetricRef id, uint8_t size, const OTF2_Type* types, const OTF2_MetricValue* values);
  void string_parameter(OTF2_ParameterRef id, OTF2_StringRef value);
  void signed_parameter(OTF2_ParameterRef id, int64_t /*value*/) { parameter(id, OTF2_PARAMETER_TYPE_INT64); }
  void unsigned_parameter(OTF2_ParameterRef id, uint64_t /*value*/) { parameter(id, OTF2_PARAMETER_TYPE_UINT64); }
  void program_begin(OTF2_StringRef name, uint32_t size, const OTF2_StringRef* arguments);
  void unknown() { defects_.add(DefectKind::kArchive, place_, "has a record that this OTF2 does not know"); }

  void open(Bracket bracket);
  void close(Bracket bracket);
  [[nodiscard]] bool is_in(Bracket bracket) const { return !calls_.empty() && calls_.back().bracket == bracket; }
  [[nodiscard]] bool is_in_call() const { return !calls_.empty(); }
  [[nodiscard]] bool is_in_start() const;  // MPI_Start or MPI_Startall
  // Notes that the current call posts a send or a receive, and returns when it began.
  uint64_t mark_posting();
  // When the last such call ended; the end of time while it lasts.
  [[nodiscard]] uint64_t posting_until() const { return posting_calls_ > 0 ? UINT64_MAX : last_posting_; }

  bool need(Sort sort, uint64_t id);
  [[nodiscard]] Place place() const { return place_; }
  [[nodiscard]] Rank rank() const { return location_.rank; }

 private:
  struct Call {
    OTF2_RegionRef region = 0;
    uint64_t began = 0;
    std::optional<Bracket> bracket;
    bool has_posted = false;
  };
  struct Readings {
    const Metric* metric = nullptr;
    std::vector<uint64_t> last;
    std::optional<uint64_t> unclaimed;  // the time of a reading that waits for its Enter or Leave
  };

  void check_attributes(const OTF2_AttributeList* attributes);
  void parameter(OTF2_ParameterRef id, OTF2_ParameterType type);
  void claim_readings();

  const Definitions& definitions_;
  Defects& defects_;
  const Location& location_;
  Place place_;
  uint64_t events_ = 0;
  std::vector<Call> calls_;
  int posting_calls_ = 0;
  uint64_t last_posting_ = 0;
  std::map<OTF2_MetricRef, Readings> readings_;
};

}  // namespace mpitune::trace_check
