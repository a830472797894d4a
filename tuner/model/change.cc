#include "tuner/model/change.h"

namespace mpitune {

Variables RankSettings::effective() const {
  Variables variables = from_environment;
  variables.insert(from_files.begin(), from_files.end());
  return variables;
}

void apply_edits(const Variables& edits, Variables& environment) {
  for (const auto& [name, value] : edits) {
    environment[name] = value;
    if (value.empty()) environment.erase(name);
  }
}

bool is_choice(const std::string& list) { return !list.empty() && list[0] != '^' && list != "all"; }

Strings chosen_items(const std::string& list, const char* qualifier) {
  Strings items = is_choice(list) ? split(list) : Strings();
  for (auto& item : items) item.erase(std::min(item.find_first_of(qualifier), item.size()));
  return items;
}

}  // namespace mpitune
