// Which launcher and which program a user's command line names.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/environment.h"
#include "platform/launcher.h"

namespace mpitune {

// How a launcher is told to set a variable for its ranks.
enum class Dialect { kInherit, kOpenMpi4, kOpenMpi5, kHydra, kIntel, kSrun };

using OptionRanges = std::vector<std::pair<size_t, size_t>>;

struct CommandLine {
  Strings words;
  // The launcher's place. Words such as `salloc -N2` or `time` may stand before it, and a script may hide it.
  std::optional<size_t> launcher;
  std::string launcher_path;
  Dialect dialect = Dialect::kInherit;
  // For each part of an MPMD line, where the launcher's options begin and end. Other words are the program's own, even
  // if they look like the launcher's.
  OptionRanges options;
  std::string program;  // the path of the word that is likeliest to be the ranks' program, or ""

  [[nodiscard]] bool is_open_mpi() const { return dialect == Dialect::kOpenMpi4 || dialect == Dialect::kOpenMpi5; }
  [[nodiscard]] LauncherKind kind() const;
  // Whether the options name hosts, or a file of them.
  [[nodiscard]] bool names_hosts() const;
  // The word after the first of these options of the launcher's.
  [[nodiscard]] std::string value_after(std::initializer_list<std::string_view> names) const;
  // What options such as --mca, -x and -genv set, as variables.
  [[nodiscard]] Variables variables_given() const;
  // What -n asks for in the first part, if the line says.
  [[nodiscard]] std::optional<int> ranks() const;
};

CommandLine read_command_line(const Strings& words, const Variables& environment);
// What the settings files of the Open MPI that the launcher belongs to say.
Variables open_mpi_file_settings(const CommandLine& line, const Variables& environment);

}  // namespace mpitune
