#include "tools/report/wording.h"

#include <bit>
#include <cmath>

namespace mpitune::report {
namespace {

struct Letter {
  std::string_view bytes;
  char32_t code = 0;

  [[nodiscard]] size_t columns() const { return code >= 0x1100 ? 2 : 1; }  // no wide letter comes before this one
  [[nodiscard]] bool is_control() const {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  }
};

std::vector<Letter> letters_of(std::string_view text) {
  std::vector<Letter> letters;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const auto ones = static_cast<unsigned>(std::countl_one(lead));
    Letter letter{text.substr(0, std::max(ones, 1U)), lead & (0x7fU >> ones)};
    for (const char next : letter.bytes.substr(1))
      letter.code = letter.code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
    text.remove_prefix(letter.bytes.size());
    letters.push_back(letter);
  }
  return letters;
}

// Of as many of the first letters as fit.
size_t bytes_within(const std::vector<Letter>& letters, size_t columns) {
  size_t bytes = 0;
  for (const Letter& letter : letters) {
    if (letter.columns() > columns) break;
    columns -= letter.columns();
    bytes += letter.bytes.size();
  }
  return bytes;
}

}  // namespace

std::string harmless(std::string_view text) {
  std::string result;
  for (const Letter& letter : letters_of(text)) result += letter.is_control() ? "?" : letter.bytes;
  return clip(result, 4000);
}

size_t columns_of(std::string_view text) {
  size_t columns = 0;
  for (const Letter& letter : letters_of(text)) columns += letter.columns();
  return columns;
}

std::string clip(std::string_view text, size_t columns) {
  if (columns_of(text) <= columns) return std::string(text);
  return std::string(text.substr(0, bytes_within(letters_of(text), columns - 3))) + "...";
}

std::string clip_start(std::string_view text, size_t columns) {
  if (columns_of(text) <= columns) return std::string(text);
  std::vector<Letter> letters = letters_of(text);
  std::reverse(letters.begin(), letters.end());
  return "..." + std::string(text.substr(text.size() - bytes_within(letters, columns - 3)));
}

Strings wrap(std::string_view text, size_t columns, size_t most_lines) {
  Strings lines;
  while (lines.size() + 1 < most_lines && columns_of(text) > columns) {
    size_t cut = bytes_within(letters_of(text), columns);
    if (const size_t space = text.rfind(' ', cut); space != std::string_view::npos && space > cut / 2) cut = space;
    lines.emplace_back(text.substr(0, cut));
    text = trim(text.substr(cut));
  }
  lines.push_back(clip(text, columns));
  return lines;
}

std::string count_text(uint64_t count) {
  if (count >= 1'000'000'000'000) return fmt::format("{:.3g}", static_cast<double>(count));
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string counted(uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count_text(count), thing, count == 1 ? "" : "s");
}

std::string bytes_text(uint64_t bytes) { return bytes == 0 ? "" : format_bytes(bytes); }

std::string measure_text(double value, std::string_view unit) {
  if (value == 0) return "";
  if (value < 10) return fmt::format("{:.2g} {}", value, unit);
  const double step = std::pow(10, std::floor(std::log10(value)) - 1);
  return fmt::format("{} {}", count_text(static_cast<uint64_t>(std::round(value / step) * step)), unit);
}

std::string percent_text(double share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * share, share > 0 && share < 0.0995 ? 1 : 0);
}

}  // namespace mpitune::report
