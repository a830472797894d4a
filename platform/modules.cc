#include "platform/modules.h"

#include <link.h>

#include <span>

#include "common/files.h"

namespace mpitune {

std::string own_program() { return link_target("/proc/self/exe"); }

CodeMap map_code() {
  CodeMap map;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* out) {
        for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
          const uint64_t first = module->dlpi_addr + segment.p_vaddr;
          static_cast<CodeMap*>(out)->push_back({module->dlpi_name, module->dlpi_addr, first, first + segment.p_memsz});
        }
        return 0;
      },
      &map);
  for (auto& range : map) range.module = range.module.empty() ? own_program() : absolute_path(range.module);
  return map;
}

Strings loaded_modules() {
  Strings paths;
  for (const auto& range : map_code()) add_once(paths, range.module);
  return paths;
}

std::string find_module(const Strings& modules, std::string_view prefix) {
  for (const auto& path : modules) {
    if (base_name(path).starts_with(prefix)) return path;
  }
  return "";
}

CodeAddress locate(const CodeMap& map, uint64_t address) {
  for (const auto& range : map) {
    if (address >= range.first && address < range.end) return {range.module, address - range.bias};
  }
  return {"", address};
}

std::string CodeAddress::text() const {
  return module.empty() ? fmt::format("{:#x}", offset) : fmt::format("{}+{:#x}", base_name(module), offset);
}

}  // namespace mpitune
