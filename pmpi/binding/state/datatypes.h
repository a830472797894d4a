// The program's datatypes and operations.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/state/handles.h"

namespace mpitune {

Datatype learn_datatype(Word handle);
Operation learn_operation(Word handle);
using Datatypes = HandleTable<Datatype, learn_datatype>;
using Operations = HandleTable<Operation, learn_operation>;

inline constexpr Datatype kNoDatatype;

// The calls that make, commit and free them.
int handle_object(Arguments arguments);

}  // namespace mpitune
