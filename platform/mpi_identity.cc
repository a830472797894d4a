#include "platform/mpi_identity.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/site_rule.h"
#include "platform/modules.h"

namespace mpitune {
namespace {

std::string first_version_in(std::string_view line) {
  for (std::string word : split(line, " \t,:")) {
    if (word[0] == 'v') word.erase(0, 1);
    if (word.find_first_of("0123456789") == 0) return word;
  }
  return "";
}

// From the arguments of configure. MPICH's own PMI-2 client is compiled in, so no library gives it away.
PmiVersion configured_pmi(std::string_view line) {
  Variables options;
  for (const auto& word : split(line, " \t'\"")) {
    const size_t equals = word.find('=');
    options[word.substr(0, equals)] = equals == std::string::npos ? "yes" : word.substr(equals + 1);
  }
  const auto is_given = [&](const char* option) { return value_of(options, option, "no") != "no"; };
  const std::string pmi = value_of(options, "--with-pmi");
  if (pmi == "pmix" || value_of(options, "--with-pmilib") == "pmix" || is_given("--with-pmix"))
    return PmiVersion::kPmix;
  const bool is_pmi2 = has(Strings{"pmi2", "pmi2/simple", "slurm/pmi2", "cray"}, pmi) || is_given("--with-pmi2");
  return is_pmi2 ? PmiVersion::kPmi2 : PmiVersion::kPmi1;
}

}  // namespace

std::string MpiIdentity::name() const { return std::string(trim(fmt::format("{} {}", name_of(family), version))); }

bool MpiIdentity::is_tunable() const {
  switch (family) {
    case MpiFamily::kIntel:
      return in_range(version, abi == Abi::kStandard ? ">=2021.17" : ">=2019");
    case MpiFamily::kOpenMpi:
      return in_range(version, ">=4, <6") && abi != Abi::kStandard;  // else another library translates for it
    case MpiFamily::kMpich:
    case MpiFamily::kMvapich:
      return in_range(version, abi == Abi::kStandard ? ">=5, <6" : ">=4, <6") && device.starts_with("ch4");
    default:
      return false;
  }
}

// Cray has one for each compiler, such as libmpi_gnu_123.so.12, and libmpich_gnu_82.so.3 before release 8.
bool is_mpi_library(std::string_view file) {
  if (starts_with_any(file, {"libmpi.", "libmpich.", "libmpi_abi.", "libmpi_ibm."})) return true;
  const Strings words = split(file, "_.");
  return words.size() > 2 && (words[0] == "libmpi" || words[0] == "libmpich") &&
         has(Strings{"amd", "aocc", "cray", "gnu", "intel", "nvidia"}, words[1]);
}

std::string MpiIdentity::companion(const std::string& soname) const {
  if (std::string loaded = find_module(companions, soname); !loaded.empty()) return loaded;
  const std::string beside = folder_of(library) + "/" + soname;
  return exists(beside) ? beside : soname;
}

MpiIdentity parse_library_version(std::string_view text) {
  MpiIdentity identity;
  const Strings lines = split(text, "\n");
  if (lines.empty()) return identity;
  const std::initializer_list<std::pair<std::string_view, MpiFamily>> openings = {{"Open MPI", MpiFamily::kOpenMpi},
                                                                                  {"MPICH", MpiFamily::kMpich},
                                                                                  {"MVAPICH", MpiFamily::kMvapich},
                                                                                  {"Intel(R) MPI", MpiFamily::kIntel}};
  // These may stand beside the name and the version of the MPI that they are built on.
  const std::initializer_list<std::pair<std::string_view, MpiFamily>> derived = {
      {"CRAY MPICH", MpiFamily::kCray},
      {"=== ParaStation MPI", MpiFamily::kParaStation},
      {"IBM Spectrum MPI", MpiFamily::kSpectrum}};
  for (const auto& [opening, family] : openings) {
    if (!lines[0].starts_with(opening)) continue;
    identity.family = family;
    identity.version = first_version_in(lines[0]);
  }
  for (const auto& line : lines) {
    for (const auto& [mark, family] : derived) {
      if (!contains(line, mark)) continue;
      identity.family = family;
      const std::string own = first_version_in(line.substr(line.find(mark)));
      // Spectrum MPI has its own release either there or first of all, where it otherwise has Open MPI's.
      if (family != MpiFamily::kSpectrum || !in_range(identity.version, ">=10")) identity.version = own;
    }
    if (contains(line, " configure:")) identity.pmi = configured_pmi(line);
    if (contains(line, " Device") && contains(line, ":")) identity.device = trim(line.substr(line.find(':') + 1));
  }
  return identity;
}

MpiIdentity identify_loaded_mpi() {
  void* const function = dlsym(RTLD_DEFAULT, "PMPI_Get_library_version");
  Dl_info module{};
  if (function == nullptr || dladdr(function, &module) == 0) return {};
  std::vector<char> text(size_t{1} << 16U);  // MPI_MAX_LIBRARY_VERSION_STRING is 8192 at most, so far
  int length = 0;
  reinterpret_cast<int (*)(char*, int*)>(function)(text.data(), &length);

  MpiIdentity identity = parse_library_version(text.data());
  identity.library = absolute_path(module.dli_fname);
  identity.abi = loaded_abi();
  // A draft of the standard ABI, in a library that does not hide its vendor's symbols.
  if (identity.abi != Abi::kStandard && contains(base_name(identity.library), "_abi")) identity.abi = Abi::kUnknown;
  struct stat file {};
  stat(identity.library.c_str(), &file);
  identity.build = digest(fmt::format("{} {} {}", text.data(), real_path(identity.library), file.st_size));
  for (const auto& path : loaded_modules()) {
    if (starts_with_any(base_name(path), {"libpmi", "libhwloc.", "libfabric.", "libucp.", "libuct.", "libopen-pal."})) {
      identity.companions.push_back(path);
    }
  }
  return identity;
}

}  // namespace mpitune
