#include "platform/inspect/programs.h"

#include <fcntl.h>
#include <gelf.h>

#include <memory>

#include "common/fd.h"
#include "common/files.h"
#include "common/lines.h"
#include "platform/mpi_identity.h"

namespace mpitune {

std::string look_for_program(const std::string& name, const Variables& environment) {
  const auto runs = [](const std::string& path) { return is_regular_file(path) && access(path.c_str(), X_OK) == 0; };
  if (contains(name, "/")) return runs(name) ? name : "";
  for (const auto& folder : split(value_of(environment, "PATH", "/usr/bin:/bin"), ":")) {
    if (std::string path = fmt::format("{}/{}", folder, name); runs(path)) return path;
  }
  return "";
}

Strings needed_libraries(const std::string& path) {
  if (!is_regular_file(path)) return {};
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  Strings names;
  for (Elf_Scn* section = nullptr; elf && (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNAMIC) continue;
    Elf_Data* const entries = elf_getdata(section, nullptr);
    GElf_Dyn entry{};
    for (int i = 0; gelf_getdyn(entries, i, &entry) != nullptr; ++i) {
      const char* name = entry.d_tag == DT_NEEDED ? elf_strptr(elf.get(), header.sh_link, entry.d_un.d_val) : nullptr;
      if (name != nullptr) names.emplace_back(name);
    }
  }
  return names;
}

bool links_to_mpi(const std::string& path) {
  return any(needed_libraries(path), [](const std::string& name) { return name.starts_with("libmpi"); });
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

std::string usual_library(const std::string& launcher, const Variables& environment) {
  for (const auto& tool :
       {launcher, look_for_program("mpicc", environment), look_for_program("mpiexec", environment)}) {
    if (std::string library = tool.empty() ? "" : library_beside(tool); !library.empty()) return library;
  }
  return "";
}

Strings modules_of_program(const std::string& path, const Variables& environment) {
  Strings modules = {path};
  const std::string ldd = look_for_program("ldd", environment);
  run_reading_lines({{ldd.empty() ? "/usr/bin/ldd" : ldd, path}, environment}, [&](const std::string& line) {
    const Strings words = split(line, " \t");  // NAME => PATH (ADDRESS)
    if (words.size() > 2 && words[2][0] == '/') modules.push_back(words[2]);
  });
  return modules;
}

std::string library_of_program(const std::string& path, const Variables& environment) {
  for (const auto& module : modules_of_program(path, environment)) {
    if (is_mpi_library(base_name(module))) return module;
  }
  return "";
}

}  // namespace mpitune
