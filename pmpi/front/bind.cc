// This file may use libc alone: it is loaded into every process of a job, MPI or not.
#include "pmpi/front/bind.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "platform/loaded_abi.h"
#include "pmpi/api/binding_interface.h"

namespace mpitune {
namespace {

#define MPITUNE_NAME(number, name, ...) #name,
constexpr std::array<const char*, id::kCount> kNames = {MPITUNE_FUNCTIONS(MPITUNE_NAME)};

using Path = std::array<char, PATH_MAX>;

int lacking() { return 15; }  // MPI_ERR_OTHER or a neighbour, in every ABI

Dl_info module_of(const void* address) {
  Dl_info module{};
  dladdr(address, &module);
  return module;
}

// One module at a time, since dlopen must not be called while the loader's list is locked.
bool path_of_module(int number, Path& path) {
  struct Search {
    int skip;
    Path& path;
  } search{number, path};
  const auto visit = [](dl_phdr_info* module, size_t /*size*/, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    if (wanted.skip-- > 0) return 0;
    std::snprintf(wanted.path.data(), wanted.path.size(), "%s", module->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

// Python and other hosts of plug-ins load the MPI locally, where RTLD_NEXT does not look.
void* find_in_any_module(const char* name) {
  const void* const self = module_of(reinterpret_cast<void*>(&lacking)).dli_fbase;
  Path path;
  for (int number = 0; path_of_module(number, path); ++number) {
    void* const module = path[0] != '\0' ? dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (module == nullptr) continue;
    void* const found = dlsym(module, name);
    dlclose(module);
    if (found != nullptr && module_of(found).dli_fbase != self) return found;
  }
  return nullptr;
}

bool make_mpi_global() {
  if (dlsym(RTLD_DEFAULT, "PMPI_Init") != nullptr) return true;
  void* const init = find_in_any_module("PMPI_Init");
  return init != nullptr && dlopen(module_of(init).dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL) != nullptr;
}

bool speaks_for_job() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(name)) return std::strcmp(rank, "0") == 0;
  }
  return true;
}

// Found while the library is being loaded, since a relative path would not survive the program's chdir.
Path own_folder;

__attribute__((constructor)) void note_own_folder() {
  const char* const path = module_of(reinterpret_cast<void*>(&lacking)).dli_fname;
  if (own_folder[0] == '\0' && realpath(path, own_folder.data()) != nullptr)
    *std::strrchr(own_folder.data(), '/') = '\0';
}

BindFunction* load_binding() {
  note_own_folder();  // another library's constructor may start MPI before ours has run
  const char* const abi = module_name_of(loaded_abi());
  std::array<char, PATH_MAX + 64> path;
  std::snprintf(path.data(), path.size(), "%s/mpitune/binding-%s.so", own_folder.data(), abi);
  void* const binding = dlopen(path.data(), RTLD_LAZY | RTLD_LOCAL);
  void* const bind = binding != nullptr ? dlsym(binding, kBindSymbol) : nullptr;
  if (bind == nullptr && speaks_for_job())
    std::fprintf(stderr, "mpitune: note[feature-off]: mpitune is off: %s\n", dlerror());
  return reinterpret_cast<BindFunction*>(bind);
}

void* next_definition(const char* name) {
  void* const next = dlsym(RTLD_NEXT, name);
  return next != nullptr ? next : find_in_any_module(name);
}

}  // namespace

// A static binding that comes after -lmpitune is not asked for a function that the linker has found here.
void* next_fortran_definition(const char* name) {
  void* const next = next_definition(name);
  if (next == nullptr)
    std::fprintf(stderr, "mpitune: %s is missing: link the MPI's Fortran library before -lmpitune\n", name);
  return next;
}

void fill_slots(void** slots) {
  // Serial stand-ins for MPI, as MUMPS and PETSc have, lack the profiling interface.
  const bool has_mpi = make_mpi_global();
  // An MPI lacks hundreds of the newer functions, and a search of all modules for each would take long.
  const bool in_order = has_mpi && dlsym(RTLD_NEXT, "MPI_Init") != nullptr;
  std::array<void*, id::kCount> targets{};
  for (size_t function = 0; function < targets.size(); ++function)
    targets[function] = in_order ? dlsym(RTLD_NEXT, kNames[function]) : next_definition(kNames[function]);
  if (BindFunction* const bind = has_mpi ? load_binding() : nullptr) bind(targets.data());
  dlerror();  // the program must not find our failed look-ups there
  for (size_t function = 0; function < targets.size(); ++function) {
    void* const target = targets[function] != nullptr ? targets[function] : reinterpret_cast<void*>(&lacking);
    __atomic_store_n(&slots[function], target, __ATOMIC_RELEASE);
  }
}

}  // namespace mpitune
