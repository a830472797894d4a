#include "tools/doctor/pages.h"

#include "common/error.h"
#include "common/finding.h"
#include "common/table.h"

namespace mpitune {
namespace {

std::string paragraph(std::string_view text) {
  constexpr size_t kWidth = 80;
  Strings lines = {""};
  for (const auto& word : split(text, " ")) {
    if (!lines.back().empty() && lines.back().size() + 1 + word.size() > kWidth) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " ") + word;
  }
  return join(lines, "\n") + "\n";
}

std::string id_in(std::string_view word) {
  word.remove_prefix(word.find('[') + 1);
  std::string id = lower(trim(word.substr(0, word.find(']'))));
  std::replace(id.begin(), id.end(), '_', '-');
  return id;
}

}  // namespace

std::string list_of_findings() {
  std::vector<Strings> rows;
  for (const auto& entry : catalogue()) rows.push_back({std::string(entry.id), std::string(entry.summary)});
  std::sort(rows.begin(), rows.end());
  rows.insert(rows.begin(), {"id", "meaning"});
  return format_table(rows);
}

std::string page_of_finding(std::string_view word) {
  const std::string id = id_in(word);
  Strings known;
  Strings longer;
  for (const auto& entry : catalogue()) {
    if (entry.id == id) {
      return fmt::format("{}\n{}\n{}", paragraph(fmt::format("{}: {}", entry.id, entry.summary)),
                         paragraph(entry.explanation), paragraph(fmt::format("What to do: {}", entry.advice)));
    }
    known.emplace_back(entry.id);
    if (id.size() > 2 && contains(entry.id, id)) longer.emplace_back(entry.id);
  }
  const std::string hint = longer.empty() ? did_you_mean(id, known) : "; did you mean " + join(longer, " or ") + "?";
  throw Error(fmt::format("no finding is called \"{}\"{}", printable(id),
                          hint.empty() ? "; `mpitune explain` lists them" : hint));
}

}  // namespace mpitune
