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

std::pair<uint64_t, uint64_t> program_code() {
  std::pair<uint64_t, uint64_t> range = {UINT64_MAX, 0};
  dl_iterate_phdr(
      [](dl_phdr_info* program, size_t /*size*/, void* out) {
        auto& [first, end] = *static_cast<decltype(range)*>(out);
        for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD) continue;
          first = std::min<uint64_t>(first, program->dlpi_addr + segment.p_vaddr);
          end = std::max<uint64_t>(end, program->dlpi_addr + segment.p_vaddr + segment.p_memsz);
        }
        return 1;  // the executable comes first
      },
      &range);
  return range;
}

std::string CodeAddress::python_function() const {
  return module.substr(kPython.size(), module.find(':', kPython.size()) - kPython.size());
}

std::string CodeAddress::python_file() const { return module.substr(module.find(':', kPython.size()) + 1); }

std::string CodeAddress::text() const {
  if (is_python()) return fmt::format("{}:{}", base_name(python_file()), offset);
  return module.empty() ? fmt::format("{:#x}", offset) : fmt::format("{}+{:#x}", base_name(module), offset);
}

}  // namespace mpitune
