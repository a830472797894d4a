#include "tracing/check/check.h"

#include "common/error.h"
#include "common/text.h"
#include "tracing/check/events.h"

namespace mpitune {
namespace trace_check {
namespace {

uint64_t declared_number(const Archive& archive, const char* name, Defects& defects) {
  const std::string text = archive.property(name).value_or("0");
  const int64_t number = parse_integer(text).value_or(-1);
  if (number < 0) defects.add(DefectKind::kArchive, "the property {} is \"{}\", which is not a count", name, text);
  return std::max<int64_t>(number, 0);
}

void read_all_but_events(const Archive& archive, Definitions& definitions, TraceCheck& result) {
  Defects defects(definitions, result);
  read_definitions(archive, definitions, defects);
  result.locations = definitions.locations.size();
  result.declared = {declared_number(archive, "MPITUNE::UNMATCHED_SENDS", defects),
                     declared_number(archive, "MPITUNE::OPEN_REQUESTS", defects),
                     lower(archive.property("MPITUNE::PARTIAL").value_or("")) == "true",
                     read_markers(archive, definitions, defects).contains("collective-mismatch"),
                     archive.creator() == "mpitune 0.1.0"};
}

TraceCheck check_archive(const std::string& anchor) {
  Definitions definitions;
  TraceCheck result;
  try {
    read_all_but_events(Archive(anchor), definitions, result);
    if (definitions.locations.empty()) return result;
    const TraceCheck before_events = result;
    Lookahead lookahead;
    read_events(Archive(anchor), definitions, lookahead, result);
    // A second reading is the first to see long requests in their places, and may learn more about the channels.
    for (size_t used = 0; lookahead.size() > used;) {
      used = lookahead.size();
      result = before_events;
      read_events(Archive(anchor), definitions, lookahead, result);
    }
  } catch (const Error& error) {
    Defects(definitions, result).add(DefectKind::kArchive, "{}", error.what());
  }
  return result;
}

}  // namespace
}  // namespace trace_check

TraceCheck check_trace(const std::string& anchor) { return trace_check::check_archive(anchor); }

}  // namespace mpitune
