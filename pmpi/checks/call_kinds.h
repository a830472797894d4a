// What the watchdog is told of each wrapped function, so that it need not judge by names.
#pragma once

#include "pmpi/api/function.h"
#include "protocol/messages.h"

namespace mpitune {

CallKind call_kind_of(const Function& function);
FunctionTable make_function_table();

}  // namespace mpitune
