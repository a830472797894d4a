// Tells the ABI of the MPI in this process from its symbols, before MPI_Init. The front uses it, so it needs only libc.
#pragma once

#include <dlfcn.h>

namespace mpitune {

enum class Abi { kUnknown, kOpenMpi, kMpich, kStandard };

// As in binding-NAME.so and trial-NAME.so. The binding of MPICH is the one to decline an unknown ABI.
constexpr const char* module_name_of(Abi abi) {
  return abi == Abi::kOpenMpi ? "openmpi" : abi == Abi::kStandard ? "standard" : "mpich";
}

// From -1 for MPI_Init, or 0 to 3 for MPI_THREAD_SINGLE to MPI_THREAD_MULTIPLE, and back.
constexpr int native_thread_level(Abi abi, int level) {
  return abi == Abi::kStandard && level > 0 ? 512 << level : level;
}

constexpr int kThreadMultiple = 3;

constexpr int neutral_thread_level(Abi abi, int native) {
  int level = 0;
  while (level < kThreadMultiple && native_thread_level(abi, level) < native) ++level;
  return level;
}

// `library` is a handle from dlopen, so the libraries that it needs are searched too.
inline Abi abi_of(void* library) {
  const auto major_version = [library](const char* function) {
    const auto ask = reinterpret_cast<int (*)(int*, int*)>(dlsym(library, function));
    int major = -1;
    int minor = -1;
    return ask != nullptr && ask(&major, &minor) == 0 ? major : -1;
  };
  // A library with its vendor's own ABI answers -1. Drafts, from before MPI 5, answer 1 and have other constants.
  if (const int standard = major_version("PMPI_Abi_get_version"); standard >= 0)
    return standard == 1 && major_version("PMPI_Get_version") >= 5 ? Abi::kStandard : Abi::kUnknown;
  // Programs refer to these as MPI_COMM_WORLD and MPI_COMM_DUP_FN, so every MPI of the ABI must export them.
  if (dlsym(library, "ompi_mpi_comm_world") != nullptr) return Abi::kOpenMpi;
  return dlsym(library, "MPIR_Dup_fn") != nullptr ? Abi::kMpich : Abi::kUnknown;
}

// Where two MPIs are loaded, the calls go to the first.
inline Abi loaded_abi() {
  Dl_info module{};
  if (dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &module) == 0) return Abi::kUnknown;
  void* const library = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return abi_of(RTLD_DEFAULT);  // it is the program itself
  const Abi abi = abi_of(library);
  dlclose(library);
  return abi;
}

}  // namespace mpitune
