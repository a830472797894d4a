// The shared objects that are loaded into this process.
#pragma once

#include <cstdint>
#include <string>

#include "common/fields.h"
#include "common/text.h"

namespace mpitune {

Strings loaded_modules();
// If it has been replaced since it started, this names no file, and so no other program's source lines.
std::string own_program();
// The path of the first one whose file name starts with `prefix`, or "".
std::string find_module(const Strings& modules, std::string_view prefix);

// A place in code, in a form that another process can look up.
struct CodeAddress {
  std::string module;
  uint64_t offset = 0;  // as in the file's own symbol table
  MPITUNE_FIELDS(module, offset)

  [[nodiscard]] std::string text() const;
  // A line of Python has the module "python:FUNCTION:FILE", and its number as the offset.
  static constexpr std::string_view kPython = "python:";
  [[nodiscard]] bool is_python() const { return module.starts_with(kPython); }
  [[nodiscard]] std::string python_function() const;
  [[nodiscard]] std::string python_file() const;
};

// Where a module's code lies in memory.
struct CodeRange {
  std::string module;
  uint64_t bias = 0;
  uint64_t first = 0;
  uint64_t end = 0;
  MPITUNE_FIELDS(module, bias, first, end)
};
using CodeMap = std::vector<CodeRange>;

CodeMap map_code();
// The first address of the executable, and the one after its last.
std::pair<uint64_t, uint64_t> program_code();

CodeAddress locate(const CodeMap& map, uint64_t address);

}  // namespace mpitune
