#include "pmpi/binding/handlers/collectives.h"

namespace mpitune {

void after_failed_collective(Communicator& communicator, int error) noexcept {
  const bool data_has_moved = error_class_of(error) == MPI_ERR_TRUNCATE;
  if (!data_has_moved) communicator.collectives.add(UINT64_MAX);
  stop_comparing_collectives(communicator);
  lose_track();
}

}  // namespace mpitune
