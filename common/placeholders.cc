#include "common/placeholders.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/containers.h"
#include "common/error.h"
#include "common/files.h"

namespace mpitune {

std::string fill_placeholders(std::string_view pattern, const Placeholders& values) {
  std::string path(pattern);
  for (const auto& [name, value] : {std::pair<std::string, std::string>{"{user}", values.user},
                                    {"{job}", values.job},
                                    {"{program}", values.program}}) {
    std::string part = file_name_for(value);
    std::replace(part.begin(), part.end(), '{', '_');
    if (part.find_first_not_of('.') == std::string::npos) part = "_";
    for (size_t at = path.find(name); at != std::string::npos; at = path.find(name, at + part.size()))
      path.replace(at, name.size(), part);
  }
  return path;
}

void check_placeholders(std::string_view pattern) {
  const Strings known = {"user", "job", "program"};
  for (size_t at = pattern.find('{'); at != std::string_view::npos; at = pattern.find('{', at + 1)) {
    const size_t end = pattern.find('}', at);
    if (end == std::string_view::npos) return;
    const std::string_view word = pattern.substr(at + 1, end - at - 1);
    if (has(known, word)) continue;
    if (const std::string hint = did_you_mean(word, known); !hint.empty())
      throw Error(fmt::format("{{{}}} is not one of {{user}}, {{job}} and {{program}}{}", word, hint));
  }
}

}  // namespace mpitune
