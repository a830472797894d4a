#include "tuner/rendezvous/group.h"

namespace mpitune {
namespace {

// Values may be binary, so each is prefixed with its length.
std::string pack(const Strings& values) {
  std::string packed;
  for (const auto& value : values) packed += fmt::format("{}:{}", value.size(), value);
  return packed;
}

Strings unpack(std::string_view packed) {
  Strings values;
  while (!packed.empty()) {
    const size_t colon = packed.find(':');
    const auto size = static_cast<size_t>(parse_integer(packed.substr(0, colon)).value_or(-1));
    if (colon == std::string_view::npos || size >= packed.size() - colon) throw Error("a gathered value is damaged");
    values.emplace_back(packed.substr(colon + 1, size));
    packed.remove_prefix(colon + 1 + size);
  }
  return values;
}

}  // namespace

std::string Group::await(const std::string& key) {
  auto value = store_.await(key, keep_waiting_);
  if (!value) throw GaveUp();
  return std::move(*value);
}

Strings Group::gather(const std::string& value) {
  const int step = step_++;
  const auto key_of = [&](int index) { return fmt::format("{}/{}/{}", name_, step, index); };
  Strings values = {value};
  for (int distance = 1; (index_ & distance) == 0 && index_ + distance < size_; distance *= 2) {
    append(values, unpack(await(key_of(index_ + distance))));
  }
  if (index_ != 0) store_.post(key_of(index_), pack(values));
  return values;
}

std::string Group::broadcast(const std::string& value) {
  const std::string key = fmt::format("{}/{}", name_, step_++);
  if (index_ != 0) return await(key);
  if (size_ > 1) store_.post(key, value);
  return value;
}

}  // namespace mpitune
