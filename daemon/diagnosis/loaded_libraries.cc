#include "daemon/diagnosis/loaded_libraries.h"

#include "platform/inspect/programs.h"
#include "platform/mpi_identity.h"

namespace mpitune {
namespace {

// The files that name this library themselves, apart from those of its own installation, such as its Fortran bindings.
Strings users_of(const std::string& library, const Strings& modules) {
  Strings users;
  for (const auto& module : modules) {
    if (starts_with_any(base_name(module), {"libmpi", "mca_", "libmca_"})) continue;
    if (any(needed_libraries(module), [&](const std::string& name) { return base_name(library).starts_with(name); }))
      users.push_back(module);
  }
  return users;
}

}  // namespace

std::optional<Finding> explain_two_mpis(const Strings& modules) {
  Strings mpis;
  for (const auto& module : modules) {
    if (is_mpi_library(base_name(module))) add_once(mpis, real_path(module));
  }
  if (mpis.size() < 2) return std::nullopt;
  Finding finding{.id = "two-mpis",
                  .message =
                      "one process has loaded two MPI libraries; all calls go to the first, which cannot use "
                      "the other's handles",
                  .remedy = "build all these files with the same MPI; `ldd FILE` shows which one each has"};
  for (const auto& mpi : mpis) {
    const Strings users = users_of(mpi, modules);
    finding.evidence.push_back(users.empty() ? mpi + " was preloaded or opened at run time"
                                             : fmt::format("{} is needed by {}", mpi, join_some(users)));
  }
  return finding;
}

Language language_of(const Strings& modules) {
  const auto has_loaded = [&](std::initializer_list<std::string_view> prefixes) {
    return any(modules, [&](const std::string& module) { return starts_with_any(base_name(module), prefixes); });
  };
  if (has_loaded({"MPI.cpython"})) return Language::kPython;
  return has_loaded({"libmpifort", "libmpichfort", "libmpi_mpifh"}) ? Language::kFortran : Language::kC;
}

}  // namespace mpitune
