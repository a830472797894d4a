#include "common/redirect.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <string>
#include <vector>

#include "common/files.h"

namespace mpitune {
namespace {

bool is_import(uint64_t type) {
#if defined(__x86_64__)
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#elif defined(__powerpc64__) && _CALL_ELF == 2
  return type == R_PPC64_JMP_SLOT || type == R_PPC64_GLOB_DAT;
#elif defined(__riscv)
  return type == R_RISCV_JUMP_SLOT;
#else
  static_cast<void>(type);
  return false;  // nothing is redirected, and what depends on it is reported as unknown
#endif
}

class Module {
 public:
  explicit Module(const dl_phdr_info& info)
      : path_(info.dlpi_name), bias_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  void redirect(const Redirection& redirection) const {
    for_each_import([&](const Elf64_Sym& /*symbol*/, const char* name, void** slot) {
      if (void* replacement = redirection(name, [&] { return target_of(*slot, name); })) store(slot, replacement);
    });
  }

  void clear_weak(const std::function<bool(std::string_view)>& unwanted) const {
    for_each_import([&](const Elf64_Sym& symbol, const char* name, void** slot) {
      if (ELF64_ST_BIND(symbol.st_info) == STB_WEAK && symbol.st_shndx == SHN_UNDEF && unwanted(name))
        store(slot, nullptr);
    });
  }

 private:
  template <class Visit>
  void for_each_import(Visit visit) const {
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, std::pair{DT_RELA, DT_RELASZ}}) {
      const std::span relocations(table<Elf64_Rela>(start), dynamic(size) / sizeof(Elf64_Rela));
      // The relative ones come first, and are most of a large library's.
      for (const auto& relocation : relocations.subspan(start == DT_RELA ? dynamic(DT_RELACOUNT) : 0)) {
        if (!is_import(ELF64_R_TYPE(relocation.r_info))) continue;
        const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        visit(symbol, names + symbol.st_name, reinterpret_cast<void**>(bias_ + relocation.r_offset));
      }
    }
  }
  [[nodiscard]] uintptr_t dynamic(int tag) const {
    for (const auto& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(bias_ + segment.p_vaddr); entry->d_tag != DT_NULL;
           ++entry) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
      }
    }
    return 0;
  }

  // glibc relocates these addresses in place on most architectures, but not on all.
  template <class Entry>
  [[nodiscard]] const Entry* table(int tag) const {
    const uintptr_t address = dynamic(tag);
    return reinterpret_cast<const Entry*>(address < bias_ ? address + bias_ : address);
  }

  [[nodiscard]] bool lies_in(const void* pointer, uint32_t type, uintptr_t mask = ~uintptr_t{0}) const {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    return any(segments_, [&](const auto& segment) {
      const uintptr_t first = bias_ + segment.p_vaddr;
      return segment.p_type == type && address >= (first & mask) && address < ((first + segment.p_memsz) & mask);
    });
  }

  // A slot that is bound lazily still leads back into the module, to the loader's stub.
  void* target_of(void* bound, const char* name) const {
    if (!lies_in(bound, PT_LOAD)) return bound;
    if (void* global = dlsym(RTLD_DEFAULT, name)) return global;
    void* const self = dlopen(path_.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (self == nullptr) return nullptr;
    void* const local = dlsym(self, name);
    dlclose(self);
    return local;
  }

  void store(void** slot, void* replacement) const {
    const auto page_size = static_cast<uintptr_t>(getpagesize());
    void* const page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(slot) & ~(page_size - 1));
    const bool read_only = lies_in(slot, PT_GNU_RELRO, ~(page_size - 1));
    if (read_only && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return;
    __atomic_store_n(slot, replacement, __ATOMIC_RELEASE);
    if (read_only) mprotect(page, page_size, PROT_READ);
  }

  std::string path_;
  uintptr_t bias_;
  std::span<const Elf64_Phdr> segments_;
};

std::vector<Module> list_modules(ModuleFilter filter) {
  struct Search {
    ModuleFilter filter;
    std::vector<Module> modules;
  } search{filter, {}};
  // Listed first, since dlopen must not be called while the loader's list is locked.
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        auto& found = *static_cast<Search*>(data);
        if (found.filter(base_name(info->dlpi_name))) found.modules.emplace_back(*info);
        return 0;
      },
      &search);
  return search.modules;
}

}  // namespace

void redirect_imports(ModuleFilter filter, const Redirection& redirection) {
  for (const auto& module : list_modules(filter)) module.redirect(redirection);
}

void clear_weak_imports(const std::function<bool(std::string_view)>& unwanted) {
  for (const auto& module : list_modules([](std::string_view /*file*/) { return true; })) module.clear_weak(unwanted);
}

}  // namespace mpitune
