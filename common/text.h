// Small string functions that every layer uses.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/containers.h"

namespace mpitune {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
// Splits at any of `separators`, trims the pieces and drops the empty ones.
Strings split(std::string_view text, std::string_view separators = ",");
std::string join(const Strings& pieces, std::string_view separator = ",");
// Joins for display: no more than `most` pieces, then "and N more".
std::string join_some(const Strings& pieces, size_t most = 4);
bool contains(std::string_view text, std::string_view part);
bool matches_glob(const std::string& pattern, const std::string& text);
// Replaces control characters, so that a name from a job cannot send escape sequences to a terminal.
std::string printable(std::string_view text);
// Quotes for a POSIX shell, where that is needed.
std::string shell_quote(std::string_view text);

std::optional<int64_t> parse_integer(std::string_view text, int base = 10);

// "0-3,7" for {0, 1, 2, 3, 7}. The order is kept.
std::string format_ranges(const std::vector<int>& numbers);
std::vector<int> parse_ranges(std::string_view text);
// "rank 3" or "ranks 0-2,5", sorted, and cut short when long.
std::string name_ranks(std::vector<int> ranks);
std::string format_seconds(double seconds);
std::string format_bytes(uint64_t bytes);
// "2025-01-31 12:00", from seconds since 1970.
std::string format_local_time(uint64_t seconds);

// "; did you mean X?" if one of `known` is close to `word`, else nothing.
std::string did_you_mean(std::string_view word, const Strings& known);

}  // namespace mpitune
