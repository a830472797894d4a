#include <algorithm>

#include "common/json.h"
#include "tracing/report/file.h"

namespace mpitune::report {
namespace {

// Each read returns whether the JSON value had the right type. It follows the model, so its depth is fixed.
class LenientReader {
 public:
  explicit LenientReader(TextFilter filter) : filter_(std::move(filter)) {}

  template <HasFields Struct>
  bool read(const Json& json, Struct& value) const {
    if (!json.is_object()) return false;
    std::string_view names = Struct::kFieldNames;
    const auto read_member = [&](auto& field) {
      if (const auto found = json.find(take_field_name(names)); found != json.end()) read(*found, field);
    };
    value.with_fields([&](auto&... field) { (read_member(field), ...); });
    return true;
  }

 private:
  static double number_in(const Json& json, double most) {
    const double value = json.get<double>();
    return value < 1e-12 ? 0 : std::min(value, most);
  }

  static bool read(const Json& json, double& value) {
    if (json.is_number()) value = number_in(json, 1e19);
    return json.is_number();
  }
  static bool read(const Json& json, bool& value) {
    if (json.is_boolean()) value = json.get<bool>();
    return json.is_boolean();
  }

  static bool read(const Json& json, int& value) {
    if (json.is_number()) value = static_cast<int>(number_in(json, 1U << 30U));
    return json.is_number();
  }
  static bool read(const Json& json, uint64_t& value) {
    if (json.is_number())
      value = json.is_number_unsigned() ? json.get<uint64_t>() : static_cast<uint64_t>(number_in(json, 1e19));
    return json.is_number();
  }
  static bool read(const Json& json, Severity& value) {
    if (json.is_string()) value = enum_named<Severity>(json.get_ref<const std::string&>()).value_or(value);
    return json.is_string();
  }
  bool read(const Json& json, std::string& value) const {
    if (json.is_string()) value = filter_(json.get_ref<const std::string&>());
    return json.is_string();
  }
  bool read(const Json& json, NullableText& value) const { return read(json, value.text); }
  bool read(const Json& json, TransportPath& value) const {
    std::string text;
    if (!read(json, text)) return false;
    value = TransportPath::parse(text);
    return true;
  }

  // Without its two ranks, a pair says nothing.
  static bool read(const Json& json, Flow& flow) {
    if (!json.is_array() || json.size() < 4 || !json[0].is_number() || !json[1].is_number()) return false;
    size_t next = 0;
    const auto read_item = [&](auto& field) {
      if (next < json.size()) read(json[next++], field);
    };
    flow.with_fields([&](auto&... field) { (read_item(field), ...); });
    return true;
  }

  template <class Value>
  bool read(const Json& json, std::optional<Value>& value) const {
    if (!read(json, value.emplace())) value.reset();
    return value.has_value();
  }

  // A bad string or number keeps its place, since positions may have a meaning.
  template <class Item>
  bool read(const Json& json, std::vector<Item>& items) const {
    if (!json.is_array()) return false;
    for (const Json& item : json) {
      if (!read(item, items.emplace_back()) && HasFields<Item>) items.pop_back();
    }
    return true;
  }

  template <class Value>
  bool read(const Json& json, std::map<std::string, Value>& members) const {
    if (!json.is_object()) return false;
    for (auto member = json.begin(); member != json.end(); ++member) read(*member, members[filter_(member.key())]);
    return true;
  }

  TextFilter filter_;
};

Json parse_or_explain(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const Json::parse_error& error) {
    throw Error(fmt::format("it is not valid JSON from byte {} on", error.byte));
  } catch (const Json::out_of_range&) {
    throw Error("it has a number that is too large");
  }
}

}  // namespace

Report parse_report(std::string_view text, const TextFilter& filter) {
  const Json json = parse_or_explain(text);
  const bool has_format = json.contains("format") && json["format"].is_number();
  if (!has_format && !(json.contains("job") && json["job"].is_object())) throw Error("it is not an mpitune report");
  Report report;
  LenientReader(filter).read(json, report);
  if (report.format > kFormat)
    throw Error(fmt::format("it has format {}, and this mpitune reads format {}", report.format, kFormat));
  return report;
}

std::optional<Tuning> parse_tuning(std::string_view text) {
  try {
    Tuning tuning;
    const LenientReader reader([](std::string_view unchanged) { return std::string(unchanged); });
    return reader.read(parse_or_explain(text), tuning) ? std::optional(tuning) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace mpitune::report
