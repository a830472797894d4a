#include "daemon/diagnosis/buffer_fit.h"

#include <fmt/format.h>

#include "common/containers.h"

namespace mpitune {
namespace {

// Bytes, characters, complex numbers, pairs and the types of Fortran are kOther, and fit any variable.
Variable::Kind kind_of_mpi_type(const std::string& type) {
  using enum Variable::Kind;
  if (has(Strings{"MPI_FLOAT", "MPI_DOUBLE", "MPI_LONG_DOUBLE"}, type)) return kFloating;
  if (has(Strings{"MPI_SHORT", "MPI_INT", "MPI_LONG", "MPI_LONG_LONG", "MPI_LONG_LONG_INT", "MPI_INT16_T",
                  "MPI_INT32_T", "MPI_INT64_T"},
          type))
    return kSigned;
  return has(Strings{"MPI_UNSIGNED_SHORT", "MPI_UNSIGNED", "MPI_UNSIGNED_LONG", "MPI_UNSIGNED_LONG_LONG",
                     "MPI_UINT16_T", "MPI_UINT32_T", "MPI_UINT64_T"},
             type)
             ? kUnsigned
             : kOther;
}

}  // namespace

std::optional<Announcement> explain_misfit(const BufferUse& use, const Variable& variable, int rank) {
  using enum Variable::Kind;
  const Variable::Kind wanted = kind_of_mpi_type(use.type);
  const bool is_typed = wanted != kOther && variable.kind != kOther && variable.kind != kCharacter;
  const bool is_mistyped = is_typed && (wanted != variable.kind || use.type_size != variable.element_size);
  const uint64_t bytes = use.count * use.type_size;
  if (!is_mistyped && bytes <= variable.bytes_left) return std::nullopt;
  Announcement announcement{{.id = "invalid-argument",
                             .remedy = is_mistyped ? "use the MPI datatype of the variable's C type"
                                                   : "correct the count, or the variable's size",
                             .ranks = {rank},
                             .subject = use.site.text() + " " + use.argument}};
  const std::string fault =
      is_mistyped ? fmt::format("is of type {}, which does not match {}", variable.element_type, use.type)
                  : fmt::format("is {} bytes too small for {} x {}", bytes - variable.bytes_left, use.count, use.type);
  announcement.finding.message = fmt::format("{} on rank {}: {} (the variable \"{}\") {}, at {}", use.function, rank,
                                             use.argument, variable.name, fault, announcement.mention(use.site));
  return announcement;
}

}  // namespace mpitune
