// Gives the calls of a Python program its own lines as their call sites. Such a place is a made-up return address,
// whose range the daemon is told of like a module's.
//
// Python's frames may only be read under the global interpreter lock (GIL), and taking that could deadlock. So the
// place is read where the thread holds it anyway: mpi4py releases it just before each call that may block.
#pragma once

#include "pmpi/binding/abi.h"

namespace mpitune {

// Once, before any call is watched. It does nothing in a process without CPython.
void follow_python();

bool runs_python();
// If so, every call must take the slow path.
bool uses_mpi4py();

bool is_python_place(Word address);
// 0 unless this thread holds the GIL.
Word python_place_now();
// The line of Python behind a call that mpi4py makes. Any other caller stays as it is.
const void* python_origin(const void* caller);

}  // namespace mpitune
