// Text tables for the command's output. Control characters in a cell never reach the terminal.
#pragma once

#include <string>
#include <vector>

#include "common/text.h"

namespace mpitune {

// Aligned columns. The first row is the heading.
inline std::string format_table(const std::vector<Strings>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column)
      line += fmt::format("{:{}}", printable(row[column]), widths[column] + 2);
    text.append(trim(line)) += '\n';
  }
  return text;
}

}  // namespace mpitune
