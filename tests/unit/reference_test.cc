// The reference pages are made from the tables. Run with UPDATE_DOCS=1 to rewrite them.
#include <filesystem>
#include <regex>

#include "common/finding.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

void expect_page_ends_with(const std::string& page, const std::string& generated) {
  const std::string marker = "<!-- The rest of this page is generated: see architecture.md. -->\n";
  const std::string text = read_file(source_path(page)).value();
  const std::string wanted = text.substr(0, text.find(marker)) + marker + generated;
  if (getenv("UPDATE_DOCS") != nullptr) replace_file(source_path(page), wanted);
  EXPECT_EQ(read_file(source_path(page)), wanted);
}

TEST(Reference, TheSettingsPageIsCurrent) {
  std::string table = "\n| variable | values | default | meaning |\n| --- | --- | --- | --- |\n";
  for (const auto& row : setting_rows()) {
    table += fmt::format("| `{}` | {} | {} | {} |\n", row.variable(), row.values,
                         row.default_text.empty() ? "none" : row.default_text, row.meaning);
  }
  expect_page_ends_with("docs/settings.md", table);
}

TEST(Reference, TheFindingsPageIsCurrent) {
  std::string sections;
  for (const auto& entry : catalogue()) {
    sections +=
        fmt::format("\n## {}\n\n{} {}\n\nWhat to do: {}\n", entry.id, entry.summary, entry.explanation, entry.advice);
  }
  expect_page_ends_with("docs/findings.md", sections);
}

TEST(Reference, TheCatalogueHasExactlyTheIdsThatTheCodeRaises) {
  std::set<std::string> raised;
  const std::regex assignment("\\.id = \"([a-z-]+)\"");
  for (const char* layer : {"common", "tuner", "tracing", "protocol", "daemon", "pmpi", "tools"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_path(layer))) {
      for (const auto& line : split(read_fact(file.path()), "\n")) {
        if (std::smatch match; contains(line, ".id") && std::regex_search(line, match, assignment))
          raised.insert(match[1]);
      }
    }
  }
  std::set<std::string> listed;
  for (const auto& entry : catalogue()) listed.emplace(entry.id);
  EXPECT_EQ(raised, listed);
}

}  // namespace
}  // namespace mpitune
