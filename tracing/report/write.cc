#include <iterator>
#include <type_traits>

#include "common/json.h"
#include "tracing/report/file.h"

namespace mpitune::report {
namespace {

template <class Value>
constexpr bool has_layout(Layout layout) {
  if constexpr (requires { Value::kLayout; }) return Value::kLayout == layout;
  return false;
}

class JsonWriter {
 public:
  std::string take() { return std::move(text_ += '\n'); }

  template <HasFields Struct>
  void write(const Struct& value) {
    if constexpr (has_layout<Struct>(Layout::kArray)) {
      open('[', false);
      value.with_fields([&](const auto&... field) { (write_item(field), ...); });
      close(']');
    } else {
      std::string_view names = Struct::kFieldNames;
      open('{', !has_layout<Struct>(Layout::kOneLine));
      value.with_fields([&](const auto&... field) { (write_member(take_field_name(names), field), ...); });
      close('}');
    }
  }

 private:
  struct Container {
    bool has_lines;  // a line for each item
    bool is_empty = true;
  };

  void write(bool value) { write_plain(value); }
  void write(int value) { write_plain(value); }
  void write(uint64_t value) { write_plain(value); }
  void write(double value) { text_ += dump(value); }
  void write(const std::string& value) { text_ += dump(value); }
  void write(const NullableText& value) { text_ += value.text.empty() ? "null" : dump(value.text); }
  void write(const TransportPath& value) { write(value.text()); }
  void write(Severity value) { text_ += encode(value); }

  template <class Item>
  void write(const std::vector<Item>& items) {
    open('[', !std::is_arithmetic_v<Item> && !has_layout<Item>(Layout::kArray));
    for (const Item& item : items) write_item(item);
    close(']');
  }

  template <class Value>
  void write(const std::map<std::string, Value>& members) {
    open('{', true);
    for (const auto& [key, value] : members) write_member(key, value);
    close('}');
  }

  template <class Number>
  void write_plain(Number value) {
    text_ += fmt::format("{}", value);
  }

  template <class Item>
  void write_item(const Item& item) {
    begin_item();
    if constexpr (std::is_same_v<Item, double>) {
      write_plain(item);  // "0" for "0.0" halves the size of a timeline
    } else {
      write(item);
    }
  }

  template <class Value>
  void write_member(const std::string& key, const Value& value) {
    begin_item();
    write(key);
    text_ += open_.back().has_lines ? ": " : ":";
    write(value);
  }

  template <class Value>
  void write_member(const std::string& key, const std::optional<Value>& value) {
    if (value) write_member(key, *value);
  }

  void open(char bracket, bool has_lines) {
    text_ += bracket;
    open_.push_back({has_lines});
  }

  void begin_item() {
    if (!std::exchange(open_.back().is_empty, false)) text_ += ',';
    if (open_.back().has_lines) begin_line();
  }

  void close(char bracket) {
    const Container closed = open_.back();
    open_.pop_back();
    if (closed.has_lines && !closed.is_empty) begin_line();
    text_ += bracket;
  }

  void begin_line() { text_.append("\n").append(2 * open_.size(), ' '); }

  std::string text_;
  std::vector<Container> open_;
};

}  // namespace

std::string to_json(const Report& report) {
  JsonWriter writer;
  writer.write(report);
  return writer.take();
}

}  // namespace mpitune::report
