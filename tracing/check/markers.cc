#include "tracing/check/definitions.h"

namespace mpitune::trace_check {
namespace {

struct MarkerCheck {
  const Definitions& definitions;
  Defects& defects;
  std::map<OTF2_MarkerRef, std::string> categories;
  std::set<std::string> set;

  void define(OTF2_MarkerRef self, const char* /*group*/, const char* category, OTF2_MarkerSeverity /*severity*/) {
    if (!categories.emplace(self, category).second)
      defects.add(DefectKind::kDefinition, "marker {} is defined twice", self);
  }

  void mark(OTF2_TimeStamp time, OTF2_TimeStamp /*duration*/, OTF2_MarkerRef marker, OTF2_MarkerScope scope,
            uint64_t target, const char* /*text*/) {
    static const std::map<OTF2_MarkerScope, Sort> sorts = {{OTF2_MARKER_SCOPE_LOCATION, Sort::kLocation},
                                                           {OTF2_MARKER_SCOPE_LOCATION_GROUP, Sort::kLocationGroup},
                                                           {OTF2_MARKER_SCOPE_SYSTEM_TREE_NODE, Sort::kNode},
                                                           {OTF2_MARKER_SCOPE_GROUP, Sort::kGroup},
                                                           {OTF2_MARKER_SCOPE_COMM, Sort::kCommunicator}};
    if (!categories.contains(marker)) {
      return defects.add(DefectKind::kDefinition, "the marker at tick {} is of kind {}, which is not defined", time,
                         marker);
    }
    const std::string& category = *set.insert(categories.at(marker)).first;
    if (sorts.contains(scope) && !definitions.has(sorts.at(scope), target)) {
      defects.add(DefectKind::kDefinition, "the marker \"{}\" is on {}, which is not defined", category,
                  definitions.name(sorts.at(scope), target));
    }
    if (!definitions.clock.covers(time)) {
      defects.add(DefectKind::kClock, "the marker \"{}\" at tick {} is outside the clock properties", category, time);
    }
  }
};

}  // namespace

std::set<std::string> read_markers(const Archive& archive, const Definitions& definitions, Defects& defects) {
  constexpr std::string_view kWhat = "the markers";
  const uint64_t bytes = archive.file_size(".marker");
  if (bytes == 0) return {};
  MarkerCheck check{definitions, defects};
  OTF2_MarkerReader* reader = required(OTF2_Reader_GetMarkerReader(archive.reader()), kWhat);
  const Owned<OTF2_MarkerReaderCallbacks, OTF2_MarkerReaderCallbacks_Delete> callbacks(
      OTF2_MarkerReaderCallbacks_New());
  OTF2_MarkerReaderCallbacks_SetDefMarkerCallback(callbacks.get(), call_method<MarkerCheck, &MarkerCheck::define>);
  OTF2_MarkerReaderCallbacks_SetMarkerCallback(callbacks.get(), call_method<MarkerCheck, &MarkerCheck::mark>);
  require(OTF2_MarkerReader_SetCallbacks(reader, callbacks.get(), &check), kWhat);
  read_records(OTF2_MarkerReader_ReadMarkers, reader, bytes, kWhat);
  return check.set;
}

}  // namespace mpitune::trace_check
