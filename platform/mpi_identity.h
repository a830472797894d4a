// Which MPI a program has loaded.
#pragma once

#include <string>

#include "common/fields.h"
#include "common/text.h"
#include "platform/loaded_abi.h"

namespace mpitune {

enum class MpiFamily { kUnknown, kOpenMpi, kMpich, kMvapich, kIntel, kCray, kParaStation, kSpectrum };
MPITUNE_ENUM_NAMES(MpiFamily, "unknown MPI", "Open MPI", "MPICH", "MVAPICH", "Intel MPI", "Cray MPICH",
                   "ParaStation MPI", "Spectrum MPI")
MPITUNE_ENUM_NAMES(Abi, "unknown", "Open MPI's", "MPICH's", "the standard")

// How a build of the MPICH family talks to its launcher, unless a variable says otherwise.
enum class PmiVersion { kPmi1, kPmi2, kPmix };
MPITUNE_ENUM_NAMES(PmiVersion, "PMI-1", "PMI-2", "PMIx")

struct MpiIdentity {
  MpiFamily family = MpiFamily::kUnknown;
  std::string version;
  std::string device;   // MPICH's family: "ch4:ucx"
  std::string library;  // the path of libmpi
  std::string build;    // differs between two builds of one version
  Strings companions;   // the paths of the PMI, hwloc and fabric libraries that are loaded with it
  PmiVersion pmi = PmiVersion::kPmi1;
  Abi abi = Abi::kUnknown;
  MPITUNE_FIELDS(family, version, device, library, build, companions, pmi, abi)

  [[nodiscard]] std::string name() const;
  // Whether tuner/vendors/ knows its settings and its internals. Of any other MPI only the standard's calls are used.
  [[nodiscard]] bool is_tunable() const;
  // Or an MPI that is built on it.
  [[nodiscard]] bool is_open_mpi() const {
    return family == MpiFamily::kOpenMpi || family == MpiFamily::kSpectrum || abi == Abi::kOpenMpi;
  }
  // The MPI's own copy of a library such as "libucp.so.0", or that bare name for the loader to find.
  [[nodiscard]] std::string companion(const std::string& soname) const;
};

// Whether a file of this name is some MPI's C library, and not one of its bindings to other languages.
bool is_mpi_library(std::string_view file);

// From the text of MPI_Get_library_version.
MpiIdentity parse_library_version(std::string_view text);
// Of the library that defines PMPI_Get_library_version in this process.
MpiIdentity identify_loaded_mpi();

}  // namespace mpitune
