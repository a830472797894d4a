// The catalogue of findings, for a terminal.
#pragma once

#include <string>

namespace mpitune {

std::string list_of_findings();
// Takes an id, also as it is printed: "warning[stall]:". Throws, naming the closest ones, if there is none such.
std::string page_of_finding(std::string_view word);

}  // namespace mpitune
