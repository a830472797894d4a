// A table of text, which both the screen and the page can show.
#pragma once

#include "common/text.h"
#include "tools/report/markup.h"

namespace mpitune::report {

struct Table {
  std::string id;
  std::string title;
  std::string remark;     // for the page
  std::string alignment;  // < or > for each column
  Strings headings;       // on the screen, the title takes the place of the first
  std::vector<Strings> rows;
};

// These give nothing for a table without rows.
Strings table_lines(const Table& table, size_t most_rows);
Markup table_section(const Table& table, size_t most_rows = 60);

// `alignment` has < or > for each column. The first row is the heading, and the others are indented below it.
Strings align(std::vector<Strings> rows, std::string_view alignment);
// The title, and how much of the list is shown if that is not all.
std::string heading(std::string_view title, size_t shown, size_t all);

}  // namespace mpitune::report
