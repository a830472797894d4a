// Names the members of a struct, so that common/encoding.h can read and write it.
#pragma once

#include <array>
#include <optional>
#include <string_view>

// Member names become the keys of stored files: renaming one changes a format.
#define MPITUNE_FIELDS(...) MPITUNE_FIELDS_WITH_KEYS(#__VA_ARGS__, __VA_ARGS__)

// For a struct whose stored keys differ from its members' names. `keys` is a list such as "a, b, c".
#define MPITUNE_FIELDS_WITH_KEYS(keys, ...)                                                                          \
  static constexpr std::string_view kFieldNames{keys}; /* NOLINT(readability-redundant-string-init): may be empty */ \
  template <class Visit>                                                                                             \
  void with_fields(Visit visit) {                                                                                    \
    visit(__VA_ARGS__);                                                                                              \
  }                                                                                                                  \
  template <class Visit>                                                                                             \
  void with_fields(Visit visit) const {                                                                              \
    visit(__VA_ARGS__);                                                                                              \
  }

// Gives the enumerators of Type, in order, the names that users see.
#define MPITUNE_ENUM_NAMES(Type, ...) \
  constexpr auto enum_names(Type /*tag*/) { return std::to_array<std::string_view>({__VA_ARGS__}); }

namespace mpitune {

template <class Enum>
concept NamedEnum = requires(Enum value) {
  enum_names(value);
};

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
  return enum_names(value).at(static_cast<size_t>(value));
}

template <NamedEnum Enum>
constexpr std::optional<Enum> enum_named(std::string_view name) {
  const auto names = enum_names(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace mpitune
