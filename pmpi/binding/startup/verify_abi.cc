#include "pmpi/binding/startup/verify_abi.h"

#include <array>

#include "common/redirect.h"
#include "pmpi/binding/abi.h"

namespace mpitune {
namespace {

// The MPI's own may be larger than ours.
using RoomyStatus = std::array<MPI_Status, 8>;

bool types_fit() {
  const auto fits = [](MPI_Datatype type, MPI_Count expected) {
    MPI_Count size = 0;
    int unused = 0;
    int combiner = MPI_UNDEFINED;
    return PMPI_Type_size_x(type, &size) == MPI_SUCCESS && size == expected &&
           PMPI_Type_get_envelope(type, &unused, &unused, &unused, &combiner) == MPI_SUCCESS &&
           combiner == MPI_COMBINER_NAMED;
  };
  return fits(MPI_BYTE, 1) && fits(MPI_INT, sizeof(int)) && fits(MPI_DOUBLE, sizeof(double));
}

bool status_fits(int cancelled) {
  constexpr MPI_Count kBytes = 0x12345678;
  RoomyStatus status{};
  return PMPI_Status_set_elements_x(status.data(), MPI_BYTE, kBytes) == MPI_SUCCESS &&
         PMPI_Status_set_cancelled(status.data(), cancelled) == MPI_SUCCESS && bytes_in(status[0]) == kBytes &&
         was_cancelled(status[0]) == (cancelled != 0);
}

// The standard says what a probe of MPI_PROC_NULL finds.
bool wildcards_fit() {
  RoomyStatus status{};
  int found = 0;
  return PMPI_Iprobe(MPI_PROC_NULL, 0, MPI_COMM_SELF, &found, status.data()) == MPI_SUCCESS && found != 0 &&
         status[0].MPI_SOURCE == MPI_PROC_NULL && status[0].MPI_TAG == MPI_ANY_TAG;
}

}  // namespace

std::string find_missing_function() {
  std::string missing;
  redirect_imports([](std::string_view file) { return file.starts_with("binding-" MPITUNE_ABI); },
                   [&](const char* symbol, const std::function<void*()>& /*current*/) -> void* {
                     if (std::string_view(symbol).starts_with("PMPI_") && dlsym(RTLD_DEFAULT, symbol) == nullptr)
                       missing = std::string("it lacks ") + symbol;
                     return nullptr;
                   });
  return missing;
}

std::string find_abi_difference(bool has_world) {
  if (!types_fit()) return "its predefined datatypes differ";
  if (!status_fits(0) || !status_fits(1)) return "its MPI_Status differs";
  return !has_world || wildcards_fit() ? "" : "its MPI_PROC_NULL, MPI_ANY_TAG or MPI_Status differs";
}

}  // namespace mpitune
