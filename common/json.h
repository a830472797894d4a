// JSON for the types that use common/fields.h. A missing key keeps its default and an unknown key is ignored, so
// formats can gain members without a new version.
#pragma once

#include <concepts>
#include <nlohmann/json.hpp>
#include <string>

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

// Names from a job need not be UTF-8; bytes that are not get replaced.
std::string dump(const Json& json, int indent = -1);
Json parse_json(std::string_view text);

template <class T>
std::string encode(const T& value) {
  return dump(Json(value));
}

template <class T>
T decode(std::string_view text) {
  return parse_json(text).get<T>();
}

}  // namespace mpitune

namespace nlohmann {

template <mpitune::HasFields T>
struct adl_serializer<T, void> {
  static void to_json(json& out, const T& value) {
    out = json::object();
    [[maybe_unused]] std::string_view names = T::kFieldNames;
    std::apply([&](const auto&... field) { ((out[mpitune::take_field_name(names)] = field), ...); }, value.fields());
  }
  static void from_json(const json& in, T& value) {
    if (!in.is_object()) throw mpitune::Error("a JSON object was expected");
    std::string_view names = T::kFieldNames;
    [[maybe_unused]] const auto read = [&](auto& field) {
      if (const auto found = in.find(mpitune::take_field_name(names)); found != in.end()) found->get_to(field);
    };
    std::apply([&](auto&... field) { (read(field), ...); }, value.fields());
  }
};

template <mpitune::NamedEnum T>
struct adl_serializer<T, void> {
  static void to_json(json& out, T value) { out = mpitune::name_of(value); }
  static void from_json(const json& in, T& value) {
    const auto named = mpitune::enum_named<T>(in.get<std::string>());
    if (!named) throw mpitune::Error("unknown value " + in.get<std::string>());
    value = *named;
  }
};

template <mpitune::StoredAsText T>
struct adl_serializer<T, void> {
  static void to_json(json& out, const T& value) { out = value.text(); }
  static void from_json(const json& in, T& value) { value = T::parse(in.get<std::string>()); }
};

template <class T>
struct adl_serializer<std::optional<T>, void> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};

}  // namespace nlohmann
