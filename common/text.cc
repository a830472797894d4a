#include "common/text.h"

#include <fnmatch.h>

#include <array>
#include <charconv>
#include <ctime>
#include <numeric>

#include "common/error.h"

namespace mpitune {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// Not tolower and toupper, which follow the program's locale.
std::string shift_letters(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= from && letter <= from + 25) letter = static_cast<char>(letter - from + to);
  }
  return result;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::string lower(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper(std::string_view text) { return shift_letters(text, 'a', 'A'); }

Strings split(std::string_view text, std::string_view separators) {
  Strings pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(separators), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < pieces.size(); ++i) text.append(i == 0 ? "" : separator).append(pieces[i]);
  return text;
}

std::string join_some(const Strings& pieces, size_t most) {
  if (pieces.size() <= most) return join(pieces, ", ");
  const Strings first(pieces.begin(), pieces.begin() + static_cast<ptrdiff_t>(most));
  return fmt::format("{} and {} more", join(first, ", "), pieces.size() - most);
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

std::string printable(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') letter = '?';
  }
  return result;
}

std::string shell_quote(std::string_view text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::optional<int64_t> parse_integer(std::string_view text, int base) {
  text = trim(text);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string format_ranges(const std::vector<int>& numbers) {
  Strings ranges;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges);
}

std::vector<int> parse_ranges(std::string_view text) {
  constexpr int64_t kMost = 1 << 22;
  std::vector<int> numbers;
  for (const auto& range : split(text)) {
    const size_t dash = range.find('-');
    const auto first = parse_integer(range.substr(0, dash));
    const auto last = dash == std::string::npos ? first : parse_integer(range.substr(dash + 1));
    if (!first || !last || *last < *first || *last > kMost || std::ssize(numbers) > kMost) {
      throw Error("bad range " + printable(range));
    }
    for (int64_t number = *first; number <= *last; ++number) numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

std::string name_ranks(std::vector<int> ranks) {
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  const std::string ranges = format_ranges(ranks);
  if (const size_t cut = ranges.find(',', 40); cut != std::string::npos) {
    return fmt::format("ranks {},... ({} in all)", ranges.substr(0, cut), ranks.size());
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + ranges;
}

std::string format_seconds(double seconds) {
  if (seconds >= 100) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995 || seconds == 0) return fmt::format("{:.3g} s", seconds);
  if (seconds >= 0.9995e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.3g} us", seconds * 1e6);
}

std::string format_local_time(uint64_t seconds) {
  const auto time = static_cast<time_t>(seconds);
  tm local{};
  localtime_r(&time, &local);
  std::array<char, 64> text{};
  return {text.data(), strftime(text.data(), text.size(), "%Y-%m-%d %H:%M", &local)};
}

std::string format_bytes(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits.at(unit));
}

std::string did_you_mean(std::string_view word, const Strings& known) {
  const std::string typed = lower(word);
  const std::string* best = nullptr;
  size_t least = std::max<size_t>(2, typed.size() / 3) + 1;
  for (const auto& name : known) {
    const size_t distance = typed.size() > 3 && contains(lower(name), typed) ? 2 : edit_distance(typed, lower(name));
    if (distance < least || (distance == least && best != nullptr && lower(name).starts_with(typed))) {
      least = distance;
      best = &name;
    }
  }
  return best != nullptr ? "; did you mean " + *best + "?" : "";
}

}  // namespace mpitune
