#include "tools/report/table.h"

#include <span>

#include "tools/report/wording.h"

namespace mpitune::report {

Strings align(std::vector<Strings> rows, std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (Strings& row : rows) {
    if (&row != rows.data()) row[0].insert(0, "  ");
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(row[i]));
  }
  Strings lines;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - columns_of(row[i]), ' ');
      line += (alignment[i] == '<' ? row[i] + gap : gap + row[i]) + "  ";
    }
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return lines;
}

std::string heading(std::string_view title, size_t shown, size_t all) {
  return shown >= all ? std::string(title) : fmt::format("{} ({} of {})", title, shown, all);
}

Strings table_lines(const Table& table, size_t most_rows) {
  if (table.rows.empty() || most_rows == 0) return {};
  std::vector<Strings> rows = {table.headings};
  rows[0][0] = heading(table.title, most_rows, table.rows.size());
  for (const Strings& row : std::span(table.rows).first(std::min(most_rows, table.rows.size()))) {
    Strings& shown = rows.emplace_back(row);
    for (size_t column = 0; column + 1 < shown.size(); ++column) shown[column] = clip_start(shown[column], 34);
  }
  return align(rows, table.alignment);
}

Markup table_section(const Table& table, size_t most_rows) {
  const auto kind = [&](size_t column) { return table.alignment[column] == '<' ? "name" : "figure"; };
  Markup headings;
  for (size_t column = 0; column < table.headings.size(); ++column)
    headings += Markup(R"(<th class="{}">{})", kind(column), table.headings[column]);
  std::vector<Markup> rows(std::min(table.rows.size(), most_rows));
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t column = 0; column < table.headings.size(); ++column)
      rows[row] += Markup(R"(<td class="{}">{})", kind(column), clip(table.rows[row][column], 120));
  }
  return section(table.id, table.title, table.remark, data_table(headings, rows, 8));
}

}  // namespace mpitune::report
