#include "common/suppression.h"

#include <fmt/format.h>

#include "common/containers.h"

namespace mpitune {
namespace {

bool matches_path(const std::string& glob, const std::string& path) {
  return glob.empty() || (!path.empty() && (matches_glob(glob, path) || matches_glob("*/" + glob, path)));
}

bool names_mpi_function(const Finding& finding, const std::string& glob) {
  return any(split(finding.message + " " + join(finding.evidence, " "), " ,:()"),
             [&](const std::string& word) { return word.starts_with("MPI_") && matches_glob(glob, word); });
}

bool describes(const Suppression& suppression, const Finding& finding) {
  if (!matches_glob(suppression.id, finding.id)) return false;
  const bool has_function = suppression.function.empty() || names_mpi_function(finding, suppression.function);
  if (has_function && suppression.place.empty() && suppression.module.empty()) return true;
  return any(finding.places, [&](const SourcePlace& place) {
    const bool has_place =
        matches_path(suppression.place, place.file) ||
        (place.line > 0 && matches_path(suppression.place, fmt::format("{}:{}", place.file, place.line)));
    return has_place && matches_path(suppression.module, place.module) &&
           (has_function || (!place.function.empty() && matches_glob(suppression.function, place.function)));
  });
}

}  // namespace

bool is_suppressed(const Finding& finding, const std::vector<Suppression>& suppressions) {
  return finding.severity != Severity::kError &&
         any(suppressions, [&](const Suppression& suppression) { return describes(suppression, finding); });
}

}  // namespace mpitune
