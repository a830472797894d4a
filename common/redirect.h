// Redirects the calls that chosen modules make to a function of another module, by rewriting their offset tables.
// Exporting the function from libmpitune.so would instead affect every process that it is preloaded into.
#pragma once

#include <functional>
#include <string_view>

namespace mpitune {

using ModuleFilter = bool (*)(std::string_view file_name);
// Gives the replacement for an imported symbol, or null to leave it. `current` looks up where it leads now.
using Redirection = std::function<void*(const char* symbol, const std::function<void*()>& current)>;

// Covers the modules that are loaded now. It may be repeated.
void redirect_imports(ModuleFilter filter, const Redirection& redirection);

// Makes the weak references to the `unwanted` symbols null, in all modules, as if nothing defined them.
void clear_weak_imports(const std::function<bool(std::string_view symbol)>& unwanted);

// Redirects one symbol, and stores in `original` where it led before.
template <class Function>
void redirect_import(ModuleFilter filter, std::string_view name, Function* replacement, Function*& original) {
  redirect_imports(filter, [&](const char* symbol, const std::function<void*()>& current) -> void* {
    void* const target = name == symbol ? current() : nullptr;
    if (target == nullptr || target == reinterpret_cast<void*>(replacement)) return nullptr;
    original = reinterpret_cast<Function*>(target);
    return reinterpret_cast<void*>(replacement);
  });
}

}  // namespace mpitune
