#include "tools/command/find_mpi.h"

#include "common/files.h"
#include "common/lines.h"
#include "tools/command/commands.h"

namespace mpitune {
namespace {

std::string look_for(const std::string& name) {
  const auto runs = [](const std::string& path) { return is_regular_file(path) && access(path.c_str(), X_OK) == 0; };
  if (contains(name, "/")) return runs(name) ? name : "";
  for (const auto& folder : split(value_of(current_environment(), "PATH", "/usr/bin:/bin"), ":")) {
    if (std::string path = fmt::format("{}/{}", folder, name); runs(path)) return path;
  }
  return "";
}

std::string library_beside(const std::string& tool) {
  const std::string path = real_path(tool);
  const std::string prefix = folder_of(folder_of(path));
  // Debian has several MPIs in one prefix, where the loader finds each by its own name.
  if (prefix == "/usr") {
    if (starts_with_any(base_name(path), {"orterun", "opal_wrapper", "prte"}) || path.ends_with(".openmpi"))
      return "libmpi.so.40";
    return path.ends_with(".hydra") || path.ends_with(".mpich") ? "libmpich.so.12" : "";
  }
  for (const char* folder : {"lib", "lib64", "lib/release"}) {
    for (const char* name : {"libmpi.so.40", "libmpi.so.12", "libmpi.so.0", "libmpich.so.12"}) {
      if (std::string library = fmt::format("{}/{}/{}", prefix, folder, name); exists(library)) return library;
    }
  }
  return "";
}

}  // namespace

std::string find_program(const std::string& name) {
  std::string path = look_for(name);
  if (path.empty()) throw UsageError(name + " is not a program that can be run");
  return path;
}

std::string mpi_library_beside(const std::string& launcher) {
  std::string library = library_beside(launcher);
  if (const std::string compiler = look_for("mpicc"); library.empty() && !compiler.empty())
    library = library_beside(compiler);
  if (library.empty())
    throw UsageError("cannot tell which MPI goes with " + launcher + "; give --program or --library");
  return library;
}

std::string mpi_library_of_program(const std::string& program) {
  std::string library;
  run_reading_lines(
      {{find_program("ldd"), find_program(program)}, current_environment()}, [&](const std::string& line) {
        const Strings words = split(line, " \t");  // NAME => PATH (ADDRESS)
        if (words.size() > 2 && starts_with_any(words[0], {"libmpi.so", "libmpich.so"}) && words[2][0] == '/')
          library = words[2];
      });
  if (library.empty()) throw UsageError(program + " is not linked to an MPI that can be found; give --library");
  return library;
}

}  // namespace mpitune
