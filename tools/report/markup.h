// HTML that is safe by construction: every value that is not already Markup is escaped when it is inserted.
#pragma once

#include <fmt/format.h>

#include <string>
#include <type_traits>
#include <vector>

namespace mpitune::report {

class Markup {
 public:
  Markup() = default;

  // `pattern` is for fmt. It must be a literal, so that nothing from a job can become one.
  template <size_t kSize, class... Values>
  explicit Markup(const char (&pattern)[kSize], const Values&... values) : html_(fill(pattern, escaped(values)...)) {}

  Markup& operator+=(const Markup& more) {
    html_ += more.html_;
    return *this;
  }
  [[nodiscard]] const std::string& html() const { return html_; }
  [[nodiscard]] bool empty() const { return html_.empty(); }

 private:
  template <class... Values>
  static std::string fill(const char* pattern, const Values&... values) {
    return fmt::vformat(pattern, fmt::make_format_args(values...));
  }
  static std::string escaped(std::string_view text);
  static const std::string& escaped(const Markup& markup) { return markup.html_; }
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  static Number escaped(Number number) {
    return number;
  }

  std::string html_;
};

// These give nothing if there is no content.
Markup section(std::string_view id, std::string_view title, std::string_view remark, const Markup& content);
Markup data_table(const Markup& headings, const std::vector<Markup>& rows, size_t shown_at_first = 12);
// A bar that fills `share` of its cell.
Markup bar(double share, std::string_view colour);

}  // namespace mpitune::report
