// Formats text and numbers for both the screen and the page. Given valid UTF-8, every function returns valid UTF-8.
#pragma once

#include "common/text.h"

namespace mpitune::report {

// Replaces control characters and those that change the direction of writing by "?", and cuts very long text.
std::string harmless(std::string_view text);
// The columns that a terminal needs for it, at most.
size_t columns_of(std::string_view text);
// Cut to `columns`, with "..." for the end or the start that is left out.
std::string clip(std::string_view text, size_t columns);
std::string clip_start(std::string_view text, size_t columns);
// Broken at spaces. The last line is clipped.
Strings wrap(std::string_view text, size_t columns, size_t most_lines);

std::string count_text(uint64_t count);
// "1 rank", "1,024 ranks"
std::string counted(uint64_t count, std::string_view thing);
// These two give nothing for 0.
std::string bytes_text(uint64_t bytes);
// With two significant digits, which is all that a trial can measure.
std::string measure_text(double value, std::string_view unit);
std::string percent_text(double share);
inline double share_of(double part, double whole) { return whole > 0 ? std::min(part / whole, 1.0) : 0; }
inline double share_of(uint64_t part, uint64_t whole) {
  return share_of(static_cast<double>(part), static_cast<double>(whole));
}

}  // namespace mpitune::report
