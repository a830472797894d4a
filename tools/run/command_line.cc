#include "tools/run/command_line.h"

#include "common/files.h"
#include "tools/run/programs.h"

namespace mpitune {
namespace {

// Options take values that cannot be told from a program without knowing every option of every launcher. So this is a
// guess, on which only a folder's name and a precaution rest.
std::string likeliest_program(const CommandLine& line, const Variables& environment) {
  std::string first;
  for (size_t i = line.launcher ? *line.launcher + 1 : 0; i < line.words.size(); ++i) {
    std::string path = look_for_program(line.words[i], environment);
    if (path.empty()) continue;
    if (links_to_mpi(path)) return path;
    const bool is_value = i > 0 && (line.words[i - 1].starts_with('-') || line.words[i - 1].ends_with("_agent"));
    if (first.empty() && !is_value && base_name(path) != "env") first = path;
  }
  return first;
}

}  // namespace

std::string CommandLine::value_after(std::initializer_list<std::string_view> options) const {
  for (size_t i = launcher.value_or(0) + 1; i + 1 < words.size(); ++i) {
    if (has(options, words[i])) return words[i + 1];
  }
  return "";
}

std::optional<int> CommandLine::ranks() const { return integer_of({{"n", value_after({"-n", "-np", "--np"})}}, "n"); }

bool is_mpiexec_name(std::string_view name) {
  return starts_with_any(name, {"mpirun", "mpiexec"}) || name == "orterun" || name == "prterun" || name == "oshrun";
}

Dialect dialect_of(const std::string& launcher_path) {
  const std::string path = real_path(launcher_path);
  const std::string name = base_name(path);
  const auto beside = [&](const char* other) { return exists(folder_of(path) + "/" + other); };
  if (name == "srun" || base_name(launcher_path) == "srun") return Dialect::kSrun;
  if (name == "orterun") return Dialect::kOpenMpi4;
  if (beside("hydra_bstrap_proxy")) return Dialect::kIntel;
  if (name.ends_with(".hydra")) return Dialect::kHydra;
  if (name.starts_with("prte") ||
      any(needed_libraries(path), [](const std::string& library) { return library.starts_with("libopen-pal."); })) {
    return beside("orted") ? Dialect::kOpenMpi4 : Dialect::kOpenMpi5;
  }
  // In a folder that holds many packages, such as /usr/bin, neighbours prove nothing.
  if (beside("sh")) return Dialect::kInherit;
  if (beside("ompi_info")) return beside("orted") ? Dialect::kOpenMpi4 : Dialect::kOpenMpi5;
  return beside("mpiexec.hydra") && name != "mpirun_rsh" ? Dialect::kHydra : Dialect::kInherit;
}

CommandLine read_command_line(const Strings& words, const Variables& environment) {
  CommandLine line{.words = words};
  for (size_t i = 0; i < words.size() && !line.launcher; ++i) {
    const std::string name = base_name(words[i]);
    const std::string path = look_for_program(words[i], environment);
    if (path.empty()) continue;
    if (is_mpiexec_name(name) || name == "srun") {
      line.launcher = i;
      line.launcher_path = path;
      line.dialect = dialect_of(path);
    } else if (links_to_mpi(path)) {
      break;  // the rest are this program's own arguments
    }
  }
  line.program = likeliest_program(line, environment);
  return line;
}

}  // namespace mpitune
