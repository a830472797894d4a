// Converts between the report's model and the text of report.json. Both directions follow the model's MPITUNE_FIELDS,
// so a new member needs no code here.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tracing/report/report.h"

namespace mpitune::report {

// Writes the text directly, since a JSON tree of a large job's traffic would take many times its memory.
std::string to_json(const Report& report);

using TextFilter = std::function<std::string(std::string_view)>;

// A value that is missing or has the wrong type keeps its default, and numbers are finite and not negative. Every
// string and every key of a map passes through `filter`. Throws if the text is not a report, or has a later format.
Report parse_report(std::string_view text, const TextFilter& filter);
// The same for the "tuning" object alone, as a journal stores it. Nothing if the text is not a JSON object.
std::optional<Tuning> parse_tuning(std::string_view text);

}  // namespace mpitune::report
