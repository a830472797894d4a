// The calls that make, name and free communicators.
#pragma once

#include "pmpi/binding/arguments.h"

namespace mpitune {

int handle_new_communicator(Arguments arguments);
int handle_comm_free(Arguments arguments);
int handle_comm_set_name(Arguments arguments);

}  // namespace mpitune
