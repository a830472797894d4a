#include "tools/report/markup.h"

namespace mpitune::report {

std::string Markup::escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

Markup section(std::string_view id, std::string_view title, std::string_view remark, const Markup& content) {
  if (content.empty()) return {};
  return Markup(R"(<section id="{}"><h2>{}</h2>{}{}</section>)"
                "\n",
                id, title, remark.empty() ? Markup() : Markup(R"(<p class="remark">{}</p>)", remark), content);
}

Markup data_table(const Markup& headings, const std::vector<Markup>& rows, size_t shown_at_first) {
  if (rows.empty()) return {};
  const bool folds = rows.size() > shown_at_first + 2;
  Markup body;
  for (size_t i = 0; i < rows.size(); ++i) {
    body += folds && i >= shown_at_first ? Markup(R"(<tr class="rest">{})", rows[i]) : Markup("<tr>{}", rows[i]);
  }
  Markup table(R"(<div class="scrolls"><table><thead><tr>{}<tbody>{}</table></div>)", headings, body);
  if (!folds) return table;
  return Markup(R"(<div class="folds"><details><summary>Show {} rows</summary></details>{}</div>)", rows.size(), table);
}

Markup bar(double share, std::string_view colour) {
  return Markup(R"(<span class="bar"><i class="{}" style="width:{:.1f}%"></i></span>)", colour, 100 * share);
}

}  // namespace mpitune::report
