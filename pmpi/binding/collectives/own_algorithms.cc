#include "pmpi/binding/collectives/own_algorithms.h"

#include "pmpi/binding/state/mpi_state.h"
#include "pmpi/binding/state/tracking.h"

namespace mpitune {
namespace {

class ChangedVariable {
 public:
  ChangedVariable(MPI_T_cvar_handle handle, int value) : handle_(handle) {
    PMPI_T_cvar_read(handle_, &before_);
    PMPI_T_cvar_write(handle_, &value);
  }
  ChangedVariable(const ChangedVariable&) = delete;
  ChangedVariable& operator=(const ChangedVariable&) = delete;
  ~ChangedVariable() { PMPI_T_cvar_write(handle_, &before_); }

 private:
  MPI_T_cvar_handle handle_;
  int before_ = 0;
};

// Returns its description, or nothing unless it is an int that can be written. A handle that is set already is kept.
std::optional<std::string> open_variable(const std::string& name, MPI_T_cvar_handle& handle) {
  int index = 0;
  if (PMPI_T_cvar_get_index(name.c_str(), &index) != MPI_SUCCESS) return std::nullopt;
  std::array<char, 8192> description{};
  int length = description.size();
  int no_name = 0;
  int unused = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_T_enum values{};
  PMPI_T_cvar_get_info(index, nullptr, &no_name, &unused, &type, &values, description.data(), &length, &unused,
                       &unused);
  if (type != MPI_INT) return std::nullopt;
  if (handle == MPI_T_cvar_handle{} && PMPI_T_cvar_handle_alloc(index, nullptr, &handle, &unused) != MPI_SUCCESS)
    return std::nullopt;
  int value = 0;
  if (PMPI_T_cvar_read(handle, &value) != MPI_SUCCESS || PMPI_T_cvar_write(handle, &value) != MPI_SUCCESS)
    return std::nullopt;
  return description.data();
}

}  // namespace

bool OwnAlgorithms::look_up(const OwnAlgorithm& own) {
  Switches& switches = switches_.at(static_cast<size_t>(own.function));
  const auto number = number_of_value(open_variable(own.variable, switches.algorithm).value_or(""), own.value);
  if (!number || !open_variable(own.device_variable, switches.device)) return false;
  switches.values.at(static_cast<size_t>(own.algorithm)) = *number;
  return true;
}

void OwnAlgorithms::find(const std::vector<OwnAlgorithm>& wanted) noexcept {
  if (wanted.empty()) return;
  int provided = 0;
  is_open_ = mpi_state.thread_level != MPI_THREAD_MULTIPLE &&
             PMPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided) == MPI_SUCCESS;
  decltype(offered_) here{};
  for (const OwnAlgorithm& own : wanted) {
    if (is_open_ && or_nothing([&] { return look_up(own); }))
      here[static_cast<size_t>(own.function)] |= bit_of(own.algorithm);
  }
  PMPI_Allreduce(here.data(), offered_.data(), static_cast<int>(here.size()), MPI_UINT32_T, MPI_BAND, MPI_COMM_WORLD);
}

void OwnAlgorithms::close() const {
  if (!is_open_) return;
  for (const Switches& switches : switches_) {
    for (MPI_T_cvar_handle handle : {switches.algorithm, switches.device}) {
      if (handle != MPI_T_cvar_handle{}) PMPI_T_cvar_handle_free(&handle);
    }
  }
  PMPI_T_finalize();
}

int OwnAlgorithms::run(Algorithm algorithm, const TunedCall& call) const {
  const Switches& switches = switches_.at(static_cast<size_t>(call.calls.function));
  const ChangedVariable chosen(switches.algorithm, switches.values.at(static_cast<size_t>(algorithm)));
  const ChangedVariable device(switches.device, 0);
  return call.run_default();
}

}  // namespace mpitune
