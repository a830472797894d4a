// Small string functions that every layer uses.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mpitune {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
// Splits at any of `separators`, trims the pieces and drops the empty ones.
Strings split(std::string_view text, std::string_view separators = ",");
std::string join(const Strings& pieces, std::string_view separator = ",");
// Joins for people: no more than `most` pieces, then "and N more".
std::string join_some(const Strings& pieces, size_t most = 4);
bool contains(std::string_view text, std::string_view part);
bool matches_glob(const std::string& pattern, const std::string& text);
// Replaces control characters, so that a name from a job cannot steer a terminal.
std::string printable(std::string_view text);
// Quotes for a POSIX shell, where that is needed.
std::string shell_quote(std::string_view text);

template <class Items, class Item>
bool has(const Items& items, const Item& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

template <class Items, class Item>
void add_once(Items& items, const Item& item) {
  if (!has(items, item)) items.emplace_back(item);
}

template <class Items, class Predicate>
bool any(const Items& items, Predicate holds) {
  return std::any_of(std::begin(items), std::end(items), holds);
}

template <class Items, class Predicate>
bool all(const Items& items, Predicate holds) {
  return std::all_of(std::begin(items), std::end(items), holds);
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

std::optional<int64_t> parse_integer(std::string_view text, int base = 10);

// "0-3,7" for {0, 1, 2, 3, 7}. The order is kept.
std::string format_ranges(const std::vector<int>& numbers);
std::vector<int> parse_ranges(std::string_view text);
// "rank 3" or "ranks 0-2,5", sorted, and cut short when long.
std::string name_ranks(std::vector<int> ranks);
std::string format_seconds(double seconds);
std::string format_bytes(uint64_t bytes);

// The same in every release and on every machine, since it names stored files.
uint64_t stable_hash(std::string_view text);
std::string digest(std::string_view text);
std::string random_token();

std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view hex);

// "; did you mean X?" if one of `known` is close to `word`, else nothing.
std::string did_you_mean(std::string_view word, const Strings& known);

}  // namespace mpitune
