// JSON text for numbers, strings, containers and the types that use common/fields.h. A missing key keeps its default
// and an unknown key is ignored, so formats can gain members without a new version.
//
// Nearly every target needs this, and nlohmann's templates would double the time to compile each. So the walk over a
// type is here, and all that touches a Json is in encoding.cc. To build or inspect a Json by hand, see common/json.h.
#pragma once

#include <concepts>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/fields.h"

namespace mpitune {

using Json = nlohmann::json;

template <class T>
concept HasFields = requires {
  T::kFieldNames;
};

// A type that is stored as the one string that its text() gives.
template <class T>
concept StoredAsText = requires(const T& value) {
  { T::parse(value.text()) } -> std::same_as<T>;
};

// Takes the first name off a list such as "a, b, c".
std::string take_field_name(std::string_view& names);

namespace encoding {

void set_boolean(Json& out, bool value);
void set_number(Json& out, int64_t value);
void set_number(Json& out, uint64_t value);
void set_number(Json& out, double value);
void set_string(Json& out, std::string_view value);
void set_array(Json& out);
void set_object(Json& out);
Json& add_item(Json& array);
Json& add_member(Json& object, const std::string& key);
Json& add_field(Json& object, std::string_view& names);

// Each throws if the value is of another kind, or the item is absent.
bool is_null(const Json& in);
bool get_boolean(const Json& in);
void get_number(const Json& in, int64_t& value);
void get_number(const Json& in, uint64_t& value);
void get_number(const Json& in, double& value);
const std::string& get_string(const Json& in);
size_t count_items(const Json& array);
const Json& get_item(const Json& array, size_t index);
struct Member {
  const std::string& key;
  const Json& value;
};
std::vector<Member> get_members(const Json& object);
void require_object(const Json& in);
// Null if it is absent.
const Json* find_field(const Json& object, std::string_view& names);

template <class T>
using Widest = std::conditional_t<std::is_floating_point_v<T>, double,
                                  std::conditional_t<std::is_unsigned_v<T>, uint64_t, int64_t>>;
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept Pair = requires {
  typename T::second_type;
};
template <class T>
concept Map = requires {
  typename T::mapped_type;
};
// Any other map is an array of pairs.
template <class T>
concept MapOfStrings = Map<T> && std::same_as<typename T::key_type, std::string>;

void write(Json& out, const Json& value);
void read(const Json& in, Json& value);

template <class T>
void write(Json& out, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    set_boolean(out, value);
  } else if constexpr (NamedEnum<T>) {
    set_string(out, name_of(value));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    set_number(out, static_cast<Widest<T>>(value));
  } else if constexpr (HasFields<T>) {
    set_object(out);
    [[maybe_unused]] std::string_view names = T::kFieldNames;
    value.with_fields([&](const auto&... field) { (encoding::write(add_field(out, names), field), ...); });
  } else if constexpr (StoredAsText<T>) {
    set_string(out, value.text());
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    set_string(out, value);
  } else if constexpr (Optional<T>) {
    if (value) encoding::write(out, *value);
  } else if constexpr (Pair<T>) {
    set_array(out);
    encoding::write(add_item(out), value.first);
    encoding::write(add_item(out), value.second);
  } else if constexpr (MapOfStrings<T>) {
    set_object(out);
    for (const auto& [key, member] : value) encoding::write(add_member(out, key), member);
  } else {
    set_array(out);
    for (const auto& item : value) encoding::write(add_item(out), item);
  }
}

template <class T>
void read(const Json& in, T& value);

template <class T>
T get(const Json& in) {
  T value{};
  encoding::read(in, value);
  return value;
}

template <class Container>
void read_container(const Json& in, Container& items) {
  using Item = typename Container::value_type;
  if constexpr (MapOfStrings<Container>) {
    items.clear();
    for (const Member& member : get_members(in)) encoding::read(member.value, items[member.key]);
  } else if constexpr (Map<Container>) {
    items.clear();
    for (size_t i = 0, count = count_items(in); i < count; ++i) {
      const Json& pair = get_item(in, i);
      encoding::read(get_item(pair, 1), items[get<typename Container::key_type>(get_item(pair, 0))]);
    }
  } else if constexpr (requires { typename Container::key_type; }) {
    items.clear();
    for (size_t i = 0, count = count_items(in); i < count; ++i) items.insert(get<Item>(get_item(in, i)));
  } else if constexpr (requires { items.clear(); }) {
    items.clear();
    for (size_t i = 0, count = count_items(in); i < count; ++i) items.push_back(get<Item>(get_item(in, i)));
  } else {
    for (size_t i = 0; i < items.size(); ++i) encoding::read(get_item(in, i), items[i]);
  }
}

template <class T>
void read_field(const Json& object, std::string_view& names, T& field) {
  if (const Json* const found = find_field(object, names)) encoding::read(*found, field);
}

template <class T>
void read(const Json& in, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = get_boolean(in);
  } else if constexpr (NamedEnum<T>) {
    const auto named = enum_named<T>(get_string(in));
    if (!named) throw Error("unknown value " + get_string(in));
    value = *named;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    Widest<T> number{};
    get_number(in, number);
    value = static_cast<T>(number);
  } else if constexpr (HasFields<T>) {
    require_object(in);
    [[maybe_unused]] std::string_view names = T::kFieldNames;
    value.with_fields([&](auto&... field) { (read_field(in, names, field), ...); });
  } else if constexpr (StoredAsText<T>) {
    value = T::parse(get_string(in));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = get_string(in);
  } else if constexpr (Optional<T>) {
    value.reset();
    if (!is_null(in)) value = get<typename T::value_type>(in);
  } else if constexpr (Pair<T>) {
    encoding::read(get_item(in, 0), value.first);
    encoding::read(get_item(in, 1), value.second);
  } else {
    read_container(in, value);
  }
}

std::string write_text(const void* value, void (*write_value)(Json&, const void*));
void read_text(std::string_view text, void* value, void (*read_value)(const Json&, void*));

}  // namespace encoding

template <class T>
std::string encode(const T& value) {
  return encoding::write_text(&value,
                              [](Json& out, const void* same) { encoding::write(out, *static_cast<const T*>(same)); });
}

template <class T>
T decode(std::string_view text) {
  T value{};
  encoding::read_text(text, &value, [](const Json& in, void* same) { encoding::read(in, *static_cast<T*>(same)); });
  return value;
}

}  // namespace mpitune
