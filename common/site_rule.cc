#include "common/site_rule.h"

#include "common/error.h"

namespace mpitune {
namespace {

// Compares only as many parts as `bound` has, so that 4.1.4 equals "4.1".
int compare_dotted(const std::string& number, std::string_view bound) {
  const Strings parts = split(number, ".");
  const Strings limits = split(bound, ".");
  if (limits.empty()) throw Error("a number is missing");
  int order = 0;
  for (size_t i = 0; i < limits.size(); ++i) {
    const auto limit = parse_integer(limits[i]);
    if (!limit) throw Error(fmt::format("\"{}\" is not a number", bound));
    const int64_t part = i < parts.size() ? std::strtoll(parts[i].c_str(), nullptr, 10) : 0;
    if (order == 0 && part != *limit) order = part < *limit ? -1 : 1;
  }
  return order;
}

bool mentions_any(std::string_view name, std::initializer_list<std::string_view> words) {
  const Strings parts = split(upper(name), "_");
  return any(words, [&](std::string_view word) { return has(parts, word); });
}

}  // namespace

bool in_range(const std::string& number, const std::string& range) {
  bool holds = true;
  for (const auto& term : split(range)) {
    const size_t digits = std::min(term.find_first_not_of("<>=! "), term.size());
    const std::string_view relation = trim(std::string_view(term).substr(0, digits));
    const int order = compare_dotted(number, std::string_view(term).substr(digits));
    const std::map<std::string_view, bool> outcomes = {{"", order == 0},   {"=", order == 0}, {"==", order == 0},
                                                       {"!=", order != 0}, {"<", order < 0},  {"<=", order <= 0},
                                                       {">", order > 0},   {">=", order >= 0}};
    if (!outcomes.contains(relation)) throw Error(fmt::format("\"{}\" is not a comparison", relation));
    holds = holds && outcomes.at(relation);
  }
  return holds;
}

bool is_transport_variable(std::string_view name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  if (name.find_first_not_of(kLetters) != std::string_view::npos) return false;
  if (mentions_any(name, {"KEY", "TOKEN", "SECRET", "PASSWORD", "AUTH", "UUID", "COOKIE"})) return false;
  // Launchers give these a different value in each job or on each host.
  if (starts_with_any(name,
                      {"MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "MPIR_CVAR_NEMESIS_ENABLE_CKPOINT", "UCX_LOG_", "FI_LOG_"}))
    return false;
  return starts_with_any(name, {"OMPI_MCA_pml",
                                "OMPI_MCA_mtl",
                                "OMPI_MCA_btl",
                                "OMPI_MCA_osc",
                                "OMPI_MCA_coll",
                                "OMPI_MCA_opal_common_",
                                "OMPI_MCA_smsc",
                                "OMPI_MCA_mpi_yield_when_idle",
                                "UCX_",
                                "FI_",
                                "PSM2_",
                                "PSM3_",
                                "HCOLL_",
                                "MPIR_CVAR_",
                                "MPICH_",
                                "MVP_",
                                "I_MPI_FABRICS",
                                "I_MPI_OFI_",
                                "I_MPI_SHM",
                                "I_MPI_THREAD_YIELD",
                                "I_MPI_SPIN_COUNT",
                                "I_MPI_WAIT_MODE",
                                "I_MPI_COLL_EXTERNAL",
                                "HWLOC_COMPONENTS"});
}

bool is_settable_variable(std::string_view name) {
  return is_transport_variable(name) &&
         !mentions_any(name, {"PATH", "DIR", "FILE", "FILES", "FILENAME", "LIBRARY", "LIB", "PLUGIN", "CMD", "COMMAND",
                              "GDB", "DEST", "OUTPUT"});
}

}  // namespace mpitune
