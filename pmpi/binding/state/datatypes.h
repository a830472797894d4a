// What mpitune knows of the program's datatypes and reduction operations. Each is read from the MPI once.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/state/handles.h"

namespace mpitune {

struct Thread;

Datatype learn_datatype(Word handle);
Operation learn_operation(Word handle);
using Datatypes = HandleTable<Datatype, learn_datatype>;
using Operations = HandleTable<Operation, learn_operation>;

inline constexpr Datatype kNoDatatype;

// Reads a committed type from the MPI again. `shared` is as in Datatype.
void track_datatype(MPI_Datatype type, bool shared);
// The same after MPI_Type_commit, where `made` is what was known before.
void track_commit(MPI_Datatype type, Datatype made);
// Enters the handles that a successful call has returned into their tables.
void track_returned_handles(const Arguments& arguments, Thread& thread);

}  // namespace mpitune
