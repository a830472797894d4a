// What a call does with a buffer that may be a variable of the program. Only the daemon reads debug information.
#pragma once

#include "platform/modules.h"

namespace mpitune {

struct BufferUse {
  std::string function;
  std::string argument;
  CodeAddress site;
  // For a buffer on the stack: the return address into the function whose frame holds it. For a global one, the site.
  CodeAddress scope;
  bool is_on_stack = false;
  int64_t offset = 0;  // from that frame's canonical frame address, or in the program's file
  uint64_t count = 0;
  std::string type;  // a predefined one
  uint64_t type_size = 0;
  MPITUNE_FIELDS(function, argument, site, scope, is_on_stack, offset, count, type, type_size)
};

}  // namespace mpitune
