#include "tools/launcher/command_line.h"

#include "common/files.h"
#include "platform/programs.h"

namespace mpitune {
namespace {

// Commands that run the rest of their line as we would. After another, such as ssh or a container's runtime, `mpirun`
// may be some other MPI's, or no program at all.
bool is_plain_wrapper(const std::string& name) {
  return has(Strings{"env", "time", "timeout", "nice", "ionice", "chrt", "nohup", "setsid", "stdbuf", "taskset",
                     "numactl", "setarch", "prlimit", "salloc", "perf", "strace"},
             name);
}

// The launchers' options whose value may well be a program's name. Nobody could list all that take a value.
bool takes_a_name(const std::string& option) {
  return option.ends_with("_agent") || option.ends_with("-exec") ||
         has(Strings{"-launcher", "-bootstrap", "plm", "-p", "--partition", "-J", "--job-name", "-A", "--account",
                     "--prolog", "--epilog", "--task-prolog", "--task-epilog"},
             option);
}

void find_program_in(CommandLine& line, const Variables& environment) {
  for (size_t i = line.launcher ? *line.launcher + 1 : 0; i < line.words.size(); ++i) {
    const std::string path = look_for_program(line.words[i], environment);
    if (path.empty() || (i > 0 && takes_a_name(line.words[i - 1]))) continue;
    if (i > 0) line.options_end = std::min(line.options_end, i);
    const bool is_mpi_program = links_to_mpi(path);
    if (is_mpi_program || (line.program.empty() && !is_plain_wrapper(base_name(path)))) line.program = path;
    if (is_mpi_program) return;
  }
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

}  // namespace

std::string CommandLine::value_after(std::initializer_list<std::string_view> options) const {
  for (size_t i = launcher.value_or(0) + 1; i + 1 < std::min(words.size(), options_end); ++i) {
    if (has(options, words[i])) return words[i + 1];
  }
  return "";
}

std::optional<int> CommandLine::ranks() const { return integer_of({{"n", value_after({"-n", "-np", "--np"})}}, "n"); }

bool is_mpiexec_name(std::string_view name) {
  return starts_with_any(name, {"mpirun", "mpiexec"}) || name == "orterun" || name == "prterun" || name == "oshrun";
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
    } else if (!is_plain_wrapper(name)) {
      break;
    }
  }
  find_program_in(line, environment);
  return line;
}

}  // namespace mpitune
