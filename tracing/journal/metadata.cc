#include "tracing/journal/metadata.h"

#include <unistd.h>

#include "common/clock.h"
#include "platform/batch_job.h"

namespace mpitune {

JobOrigin JobOrigin::here(std::string_view mode) {
  const Variables environment = current_environment();
  return {geteuid(), user_name(geteuid(), environment), mpitune::scheduler_job(environment),
          static_cast<uint64_t>(epoch_seconds()), std::string(mode)};
}

}  // namespace mpitune
