#include "common/json.h"

namespace mpitune {
namespace {

// Copying and printing recurse, so a damaged file must not nest without limit. The parser's own callback could check
// that, but makes it quadratic in the length of an array of objects.
void check_nesting(std::string_view text) {
  constexpr int kDeepest = 32;
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kDeepest) {
      throw Error("JSON nested too deeply");
    }
  }
}

}  // namespace

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

Json parse_json(std::string_view text) {
  check_nesting(text);
  return Json::parse(text);
}

}  // namespace mpitune
