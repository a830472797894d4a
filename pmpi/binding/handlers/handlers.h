// Every handler that functions.ini names, apart from those of startup/. A handler forwards its call to the MPI exactly
// once and returns the MPI's result. Around that it calls checking/, recording/ and workarounds/, and keeps no state.
#pragma once

#include "pmpi/binding/handlers/collectives.h"
#include "pmpi/binding/handlers/completions.h"
#include "pmpi/binding/handlers/one_sided.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/binding/handlers/transfers.h"

namespace mpitune {

// communicators.cc
int handle_new_communicator(Arguments arguments);
int handle_comm_free(Arguments arguments);
int handle_comm_set_name(Arguments arguments);

// objects.cc. The first is for the calls that make, commit and free datatypes and reduction operations.
int handle_object(Arguments arguments);
int handle_get_errhandler(Arguments arguments);
int handle_set_errhandler(Arguments arguments);

// files.cc
int handle_file(Arguments arguments);

// pcontrol.cc
int handle_pcontrol(Arguments arguments);

// windows.cc
int handle_window_create(Arguments arguments);
int handle_window_free(Arguments arguments);
int handle_win_get_attr(Arguments arguments);

}  // namespace mpitune
