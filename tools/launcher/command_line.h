// Which launcher and which program a user's command line names.
#pragma once

#include <optional>
#include <string>

#include "common/environment.h"

namespace mpitune {

// How a launcher is told to set a variable for its ranks.
enum class Dialect { kInherit, kOpenMpi4, kOpenMpi5, kHydra, kIntel, kSrun };

struct CommandLine {
  Strings words;
  // The launcher's place. Words such as `salloc -N2` or `time` may stand before it, and a script may hide it.
  std::optional<size_t> launcher;
  std::string launcher_path;
  Dialect dialect = Dialect::kInherit;
  // Words from here on may be the program's own, even if they look like the launcher's options.
  size_t options_end = SIZE_MAX;
  std::string program;  // the path of the word that is likeliest to be the ranks' program, or ""

  [[nodiscard]] bool is_open_mpi() const { return dialect == Dialect::kOpenMpi4 || dialect == Dialect::kOpenMpi5; }
  // The word after the first of these options of the launcher's.
  [[nodiscard]] std::string value_after(std::initializer_list<std::string_view> options) const;
  // What -n asks for in the first part, if the line says.
  [[nodiscard]] std::optional<int> ranks() const;
};

CommandLine read_command_line(const Strings& words, const Variables& environment);
// mpirun, mpiexec and their kin, which start ranks without asking a scheduler first.
bool is_mpiexec_name(std::string_view name);

}  // namespace mpitune
