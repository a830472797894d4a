// Which interfaces an MPI's TCP connections really run on.
#pragma once

#include "common/text.h"

namespace mpitune {

// Sets aside the sockets that exist before the MPI's init: the launcher's and the program's.
void remember_open_sockets();
// Of the established connections made since, either to this host or to others.
Strings interfaces_of_new_connections(bool to_this_host);

}  // namespace mpitune
