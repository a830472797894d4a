#include "tools/launcher/command_line.h"

#include "common/files.h"
#include "platform/inspect/programs.h"
#include "tools/launcher/options.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// Commands that run the rest of their line as we would. After another, such as ssh or a container's runtime, `mpirun`
// may be some other MPI's, or no program at all.
bool is_plain_wrapper(const std::string& name) {
  return has(Strings{"env", "time", "timeout", "nice", "ionice", "chrt", "nohup", "setsid", "stdbuf", "taskset",
                     "numactl", "setarch", "prlimit", "salloc", "perf", "strace"},
             name);
}

bool is_option(const std::string& word) { return word.size() > 1 && word[0] == '-'; }

// How many words after the option at `at` are its values.
size_t count_values(const CommandLine& line, size_t at, const Variables& environment) {
  if (at + 1 == line.words.size()) return 0;
  const std::string& next = line.words[at + 1];
  const OptionValues values = values_of_launcher_option(line.dialect, line.words[at]);
  if (values.count == 2 && contains(next, "=")) return 1;  // Hydra's -genv NAME=VALUE
  const bool is_flag = values.is_guess && (is_option(next) || links_to_mpi(look_for_program(next, environment)));
  return is_flag ? 0 : values.count;
}

// The place of the first word from `first` on that is neither an option nor a value.
size_t skip_options(const CommandLine& line, size_t first, const Variables& environment) {
  size_t at = first;
  while (at < line.words.size() && is_option(line.words[at])) {
    if (line.words[at] == "--") return at + 1;
    at += 1 + count_values(line, at, environment);
  }
  return std::min(at, line.words.size());
}

void find_options_in(CommandLine& line, const Variables& environment) {
  const Strings& words = line.words;
  for (size_t first = line.launcher.value_or(0) + 1; first < words.size();) {
    size_t end = skip_options(line, first, environment);
    // Another launcher may have options that take more values than is known.
    while (line.dialect != Dialect::kSrun && end < words.size() && words[end] != ":" &&
           look_for_program(words[end], environment).empty()) {
      end = skip_options(line, end + 1, environment);
    }
    line.options.emplace_back(first, end);
    first =
        static_cast<size_t>(std::find(words.begin() + static_cast<ptrdiff_t>(end), words.end(), ":") - words.begin()) +
        1;
  }
}

void find_program_in(CommandLine& line, const Variables& environment) {
  for (size_t i = line.launcher ? *line.launcher + 1 : 0; i < line.words.size(); ++i) {
    // Without a known launcher, what looks like an option's value may be the program.
    if (line.launcher && any(line.options, [&](const auto& part) { return i >= part.first && i < part.second; }))
      continue;
    const std::string path = look_for_program(line.words[i], environment);
    if (path.empty()) continue;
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

std::string CommandLine::value_after(std::initializer_list<std::string_view> names) const {
  if (options.empty()) return "";
  for (size_t i = options[0].first; i + 1 < options[0].second; ++i) {
    if (has(names, words[i])) return words[i + 1];
  }
  return "";
}

Variables CommandLine::variables_given() const {
  const Variables prefixes = {{"mca", "OMPI_MCA_"},
                              {"gmca", "OMPI_MCA_"},
                              {"omca", "OMPI_MCA_"},
                              {"prtemca", "PRTE_MCA_"},
                              {"x", ""},
                              {"genv", ""},
                              {"env", ""}};
  Variables variables;
  for (const auto& [first, end] : options) {
    for (size_t i = first; i + 1 < end; ++i) {
      if (!is_option(words[i])) continue;
      const auto prefix = prefixes.find(words[i].substr(words[i].starts_with("--") ? 2 : 1));
      if (prefix == prefixes.end()) continue;
      const std::string& name = words[i + 1];
      if (const size_t equals = name.find('='); equals != std::string::npos) {
        variables[prefix->second + name.substr(0, equals)] = name.substr(equals + 1);
      } else if (prefix->first != "x" && i + 2 < end) {
        variables[prefix->second + name] = words[i + 2];
      }
    }
  }
  return variables;
}

std::optional<int> CommandLine::ranks() const { return integer_of({{"n", value_after({"-n", "-np", "--np"})}}, "n"); }

LauncherKind CommandLine::kind() const {
  constexpr std::array kKinds = {LauncherKind::kOther, LauncherKind::kOpenMpi, LauncherKind::kOpenMpi,
                                 LauncherKind::kHydra, LauncherKind::kIntel,   LauncherKind::kSlurm};
  return kKinds.at(static_cast<size_t>(dialect));
}

bool CommandLine::names_hosts() const {
  return !value_after({"-H", "-host", "--host", "-hosts", "--hosts", "-hostfile", "--hostfile", "-machinefile",
                       "--machinefile", "-f"})
              .empty();
}

CommandLine read_command_line(const Strings& words, const Variables& environment) {
  CommandLine line{.words = words};
  std::string wrapper;
  for (size_t i = 0; i < words.size() && !line.launcher; ++i) {
    if (is_option(words[i])) {
      i += values_of_wrapper_option(wrapper, words[i]);
      continue;
    }
    if (wrapper == "perf" && words[i] == "stat") continue;  // its subcommand
    const std::string name = base_name(words[i]);
    const std::string path = look_for_program(words[i], environment);
    if (path.empty()) continue;
    if (is_mpiexec_name(name) || name == "srun") {
      line.launcher = i;
      line.launcher_path = path;
      line.dialect = dialect_of(path);
    } else if (is_plain_wrapper(name)) {
      wrapper = name;
    } else {
      break;
    }
  }
  find_options_in(line, environment);
  find_program_in(line, environment);
  return line;
}

Variables open_mpi_file_settings(const CommandLine& line, const Variables& environment) {
  const std::string library = library_beside(line.launcher_path);
  return open_mpi_vendor().file_settings({.library = contains(library, "/") ? library : "/usr/lib/libmpi.so"},
                                         environment);
}

}  // namespace mpitune
