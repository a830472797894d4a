// Which rank this process is. Like the other services, it is defined in startup/services.cc.
#pragma once

namespace mpitune {

// In MPI_COMM_WORLD, as the launcher tells it. It is 0 until the rank has contacted the launcher.
int own_world_rank();

// Before a spawn, a connect or an accept.
void before_joining_another_job(bool spawns);

}  // namespace mpitune
