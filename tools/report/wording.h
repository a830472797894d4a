// Text and numbers as both forms of the report show them. All text is valid UTF-8.
#pragma once

#include "common/text.h"

namespace mpitune::report {

// With "?" for whatever steers a terminal or the direction of writing, and cut if it is of absurd length.
std::string harmless(std::string_view text);
// The columns that a terminal needs for it, at most.
size_t columns_of(std::string_view text);
// Cut to `columns`, with "..." for the end or the start that is left out.
std::string clip(std::string_view text, size_t columns);
std::string clip_start(std::string_view text, size_t columns);
// Broken at spaces. The last line is clipped.
Strings wrap(std::string_view text, size_t columns, size_t most_lines);

std::string count_text(double count);
// "1 rank", "1,024 ranks"
std::string counted(double count, std::string_view thing);
// These two give nothing for 0.
std::string bytes_text(double bytes);
std::string measure_text(double value, std::string_view unit);
std::string percent_text(double share);
inline double share_of(double part, double whole) { return whole > 0 ? std::min(part / whole, 1.0) : 0; }

}  // namespace mpitune::report
