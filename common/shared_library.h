// Typed access to a library that is opened with dlopen.
#pragma once

#include <dlfcn.h>

#include <string>

#include "common/error.h"

namespace mpitune {

// A library that is loaded at run time, because only the MPI's own copy will do. It is never unloaded: such libraries
// start threads and register exit handlers.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& path, int flags = RTLD_LAZY | RTLD_LOCAL)
      : handle_(dlopen(path.c_str(), flags)) {
    if (handle_ == nullptr) throw Error(dlerror());
  }

  template <class Function>
  Function* symbol(const char* name) const {
    void* const found = dlsym(handle_, name);
    if (found == nullptr) throw Error(std::string(name) + " is missing from its library");
    return reinterpret_cast<Function*>(found);
  }

 private:
  void* handle_;
};

}  // namespace mpitune

// The function of this name, with the type that its header declares.
#define MPITUNE_SYMBOL(library, name) (library).symbol<decltype(name)>(#name)
