#include "pmpi/binding/interception/direct_calls.h"

#include <link.h>

#include <atomic>
#include <functional>
#include <string>
#include <unordered_map>

#include "common/files.h"
#include "common/redirect.h"
#include "common/text.h"
#include "pmpi/binding/abi.h"
#include "pmpi/binding/arguments.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/state/tracking.h"

namespace mpitune {
namespace {

struct Route {
  void* wrapper;
  bool has_tool_behind;
};

struct DirectCalls {
  std::unordered_map<std::string_view, Route> routes;  // by the MPI_ name
  Strings tools_behind;                                // their PMPI_ calls are inside the wrappers already
  std::atomic<bool> some_are_unseen = false;
  std::atomic<uint64_t> loads_examined = 0;
};
DirectCalls* direct_calls = nullptr;

// The other functions only query the MPI, or start it.
bool must_be_seen(const Function& function) {
  if (function.family == id::MPI_Init || function.family == id::MPI_Init_thread) return false;
  const std::array kinds = {Kind::kNewType, Kind::kTypePointer, Kind::kOpPointer, Kind::kRequest, Kind::kNewComm};
  const std::array families = {id::MPI_Type_get_contents, id::MPI_Comm_set_errhandler, id::MPI_Comm_get_errhandler,
                               id::MPI_Win_set_errhandler, id::MPI_Win_get_errhandler};
  return function.role != Role::kLocal || has(families, function.family) ||
         any(kinds, [&](Kind kind) { return function.has(kind); });
}

bool is_part_of_program(std::string_view file) {
  return !is_part_of_mpi(file) && !file.starts_with("binding-" MPITUNE_ABI) && !has(direct_calls->tools_behind, file);
}

// How many modules the process has ever loaded.
uint64_t count_loads() {
  uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* result) {
        *static_cast<uint64_t*>(result) = module->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

const Route* route_of(const char* symbol) {
  if (!std::string_view(symbol).starts_with("PMPI_")) return nullptr;
  const auto route = direct_calls->routes.find(symbol + 1);
  return route != direct_calls->routes.end() ? &route->second : nullptr;
}

}  // namespace

void redirect_direct_calls(std::span<void* const> wrappers, std::span<void* const> next_functions) {
  direct_calls = new DirectCalls;
  CodeMap other_code = map_code();
  std::erase_if(other_code, [](const CodeRange& range) { return is_part_of_mpi(base_name(range.module)); });
  for (const Function& function : kFunctions) {
    if (wrappers[function.id] == nullptr) continue;
    const std::string tool = locate(other_code, word_of(next_functions[function.id])).module;
    if (!tool.empty()) add_once(direct_calls->tools_behind, base_name(tool));
    if (must_be_seen(function)) direct_calls->routes[function.name] = {wrappers[function.id], !tool.empty()};
  }
  redirect_imports(is_part_of_program, [](const char* symbol, const std::function<void*()>& /*current*/) {
    const Route* const route = route_of(symbol);
    return route != nullptr && !route->has_tool_behind ? route->wrapper : nullptr;
  });
}

bool has_unseen_calls() {
  if (direct_calls->some_are_unseen) return true;
  const uint64_t loads = count_loads();
  if (direct_calls->loads_examined == loads) return direct_calls->some_are_unseen;
  redirect_imports(is_part_of_program, [](const char* symbol, const std::function<void*()>& current) -> void* {
    const Route* const route = route_of(symbol);
    if (route != nullptr && current() != route->wrapper) direct_calls->some_are_unseen = true;
    return nullptr;
  });
  if (direct_calls->some_are_unseen) lose_track();
  direct_calls->loads_examined = loads;
  return direct_calls->some_are_unseen;
}

}  // namespace mpitune
