#include "common/encoding.h"

#include "common/json.h"
#include "common/text.h"

namespace mpitune {

std::string take_field_name(std::string_view& names) {
  const size_t comma = names.find(',');
  std::string name(trim(names.substr(0, comma)));
  names.remove_prefix(comma == std::string_view::npos ? names.size() : comma + 1);
  return name;
}

namespace encoding {

void set_boolean(Json& out, bool value) { out = value; }
void set_number(Json& out, int64_t value) { out = value; }
void set_number(Json& out, uint64_t value) { out = value; }
void set_number(Json& out, double value) { out = value; }
void set_string(Json& out, std::string_view value) { out = value; }
void set_array(Json& out) { out = Json::array(); }
void set_object(Json& out) { out = Json::object(); }
Json& add_item(Json& array) { return array.emplace_back(); }
Json& add_member(Json& object, const std::string& key) { return object[key]; }
Json& add_field(Json& object, std::string_view& names) { return object[take_field_name(names)]; }

bool is_null(const Json& in) { return in.is_null(); }
bool get_boolean(const Json& in) { return in.get<bool>(); }
void get_number(const Json& in, int64_t& value) { in.get_to(value); }
void get_number(const Json& in, uint64_t& value) { in.get_to(value); }
void get_number(const Json& in, double& value) { in.get_to(value); }
const std::string& get_string(const Json& in) { return in.get_ref<const std::string&>(); }
size_t count_items(const Json& array) { return array.get_ref<const Json::array_t&>().size(); }
const Json& get_item(const Json& array, size_t index) { return array.at(index); }

std::vector<Member> get_members(const Json& object) {
  std::vector<Member> members;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) members.push_back({key, value});
  return members;
}

void require_object(const Json& in) {
  if (!in.is_object()) throw Error("a JSON object was expected");
}

const Json* find_field(const Json& object, std::string_view& names) {
  const auto found = object.find(take_field_name(names));
  return found == object.end() ? nullptr : &*found;
}

void write(Json& out, const Json& value) { out = value; }
void read(const Json& in, Json& value) { value = in; }

std::string write_text(const void* value, void (*write_value)(Json&, const void*)) {
  Json json;
  write_value(json, value);
  return dump(json);
}

void read_text(std::string_view text, void* value, void (*read_value)(const Json&, void*)) {
  read_value(parse_json(text), value);
}

}  // namespace encoding
}  // namespace mpitune
