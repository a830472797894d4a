// MPI allows a window of size 0, but some libfabric providers refuse to register one. Where a trial has shown that,
// the MPI is given one byte instead, and the program still sees the base and size that it gave.
#pragma once

#include "pmpi/binding/state/windows.h"

namespace mpitune {

// Before a call that makes a window: announces what the trials found about such windows, and may change the arguments.
void work_round_window_faults(const Arguments& arguments, Window& window, const Window::Extent& own);
// After a successful MPI_Win_get_attr.
void hide_window_padding(const Arguments& arguments);

}  // namespace mpitune
