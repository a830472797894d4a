// Which MPI a program has loaded.
#pragma once

#include <string>

#include "common/fields.h"
#include "common/text.h"

namespace mpitune {

enum class MpiFamily { kUnknown, kOpenMpi, kMpich, kMvapich, kIntel };
MPITUNE_ENUM_NAMES(MpiFamily, "unknown MPI", "Open MPI", "MPICH", "MVAPICH", "Intel MPI")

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
  MPITUNE_FIELDS(family, version, device, library, build, companions, pmi)

  [[nodiscard]] std::string name() const;
  // Whether a binding fits it. Other versions, and libraries with the standard ABI of MPI 5, have other handles.
  [[nodiscard]] bool is_supported() const;
  [[nodiscard]] bool is_open_mpi() const { return family == MpiFamily::kOpenMpi; }
  [[nodiscard]] std::string abi() const { return is_open_mpi() ? "openmpi" : "mpich"; }
  // The MPI's own copy of a library such as "libucp.so.0", or that bare name for the loader to find.
  [[nodiscard]] std::string companion(const std::string& soname) const;
};

// From the text of MPI_Get_library_version.
MpiIdentity parse_library_version(std::string_view text);
// Of the library that defines PMPI_Get_library_version in this process.
MpiIdentity identify_loaded_mpi();

}  // namespace mpitune
