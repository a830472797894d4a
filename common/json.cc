#include "common/json.h"

#include "common/text.h"

namespace mpitune {

std::string take_field_name(std::string_view& names) {
  const size_t comma = names.find(',');
  std::string name(trim(names.substr(0, comma)));
  names.remove_prefix(comma == std::string_view::npos ? names.size() : comma + 1);
  return name;
}

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

Json parse_json(std::string_view text) {
  // Copying and printing recurse, so a damaged file must not nest without limit.
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > 32) throw Error("JSON nested too deeply");
    return true;
  });
}

}  // namespace mpitune
