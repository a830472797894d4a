#include "tracing/check/defects.h"

#include "common/text.h"
#include "tracing/check/definitions.h"

namespace mpitune {

std::string trace_check::Defects::describe(Place place) const {
  std::string text = definitions_.location_name(place.location);
  const Clock& clock = definitions_.clock;
  if (clock.ticks_a_second != 0) {
    const auto ticks = static_cast<double>(static_cast<int64_t>(place.time - clock.first));
    text += fmt::format(" at {:.9f} s", ticks / static_cast<double>(clock.ticks_a_second));
  }
  return text + fmt::format(" (tick {})", place.time);
}

namespace {

std::string amount_of(uint64_t number, std::string_view thing) {
  return fmt::format("{} {}{}", number, thing, number == 1 ? "" : "s");
}

Strings describe_gaps(const DeclaredGaps& declared) {
  Strings gaps;
  if (declared.unmatched_sends != 0) gaps.push_back(amount_of(declared.unmatched_sends, "send") + " with no receive");
  if (declared.open_requests != 0) gaps.push_back(amount_of(declared.open_requests, "open request"));
  if (declared.partial) gaps.emplace_back("lost events");
  if (declared.mismatched_collectives) gaps.emplace_back("mismatched collective calls");
  if (declared.bare_communicator_records) gaps.emplace_back("the communicator records of mpitune 0.1.0");
  return gaps;
}

}  // namespace

std::string format_check(const TraceCheck& check, const std::string& anchor) {
  Strings lines;
  uint64_t total = 0;
  for (auto [kind, left] : check.counts) {
    total += left;
    for (const auto& defect : check.defects) {
      if (defect.kind != kind) continue;
      lines.push_back(
          fmt::format("{}: {}{}{}", name_of(kind), defect.place, defect.place.empty() ? "" : ": ", defect.what));
      --left;
    }
    if (left != 0) lines.push_back(fmt::format("{}: and {} more", name_of(kind), left));
  }
  lines.push_back(fmt::format("{}: {} in {}, {} and {}", anchor, total == 0 ? "no defect" : amount_of(total, "defect"),
                              amount_of(check.locations, "location"), amount_of(check.events, "event"),
                              amount_of(check.messages, "message")));
  if (const Strings gaps = describe_gaps(check.declared); !gaps.empty()) {
    lines.push_back("not counted as defects, because the trace declares them: " + join(gaps, ", "));
  }
  std::string text;
  for (const auto& line : lines) text += printable(line) + "\n";
  return text;
}

}  // namespace mpitune
