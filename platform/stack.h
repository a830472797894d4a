// A thread's call stack, as plain data that can be sent to another process.
#pragma once

#include <string>
#include <vector>

#include "common/files.h"
#include "platform/modules.h"

namespace mpitune {

struct Frame {
  CodeAddress address;
  std::string function;
  std::string file;
  int line = 0;
  MPITUNE_FIELDS(address, function, file, line)

  // Whether its function's name, or its module's, starts with one of these.
  [[nodiscard]] bool shows(const Strings& signs) const {
    const std::string module = base_name(address.module);
    return any(signs, [&](const std::string& sign) { return function.starts_with(sign) || module.starts_with(sign); });
  }
  // "app.c:12", or "app+0x1234" without debug information.
  [[nodiscard]] std::string place() const {
    return line > 0 ? fmt::format("{}:{}", base_name(file), line) : address.text();
  }
  // "main (app.c:12)"
  [[nodiscard]] std::string text() const {
    return function.empty() ? place() : fmt::format("{} ({})", function, place());
  }
};

struct Stack {
  std::vector<Frame> frames;  // the innermost first
  std::string problem;        // why there are none, or too few
  MPITUNE_FIELDS(frames, problem)
};

}  // namespace mpitune
