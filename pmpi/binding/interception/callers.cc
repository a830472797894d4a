#include "pmpi/binding/interception/callers.h"

#include <mutex>

#include "common/files.h"
#include "common/text.h"
#include "platform/mpi_identity.h"
#include "pmpi/binding/abi.h"
#include "pmpi/binding/services/journal_sink.h"

namespace mpitune {

namespace {

// Neither is ever destroyed, since a destructor may call MPI.
std::mutex& code_lock() {
  static auto* const lock = new std::mutex;
  return *lock;
}

CodeMap& code_in_use() {
  static auto* const used = new CodeMap;
  return *used;
}

}  // namespace

CodeAddress site_of(const void* address) {
  CodeMap* const used = &code_in_use();
  const Word place = word_of(address);
  const auto holds = [&](const CodeRange& range) { return place >= range.first && place < range.end; };
  if (const std::lock_guard held(code_lock()); place == 0 || any(*used, holds)) return locate(*used, place);
  const CodeMap loaded = map_code();  // not under our lock: a constructor may call MPI under the loader's
  const std::lock_guard held(code_lock());
  const auto found = std::find_if(loaded.begin(), loaded.end(), holds);
  // Code that was made at run time has no module, and is not looked for again.
  constexpr Word kPage = 4096;
  used->push_back(found != loaded.end() ? *found
                                        : CodeRange{"", 0, place / kPage * kPage, (place / kPage + 1) * kPage});
  journal_sink::set_code_map(*used);
  return locate(*used, place);
}

void add_code_range(const CodeRange& range) {
  const std::lock_guard held(code_lock());
  code_in_use().push_back(range);
  journal_sink::set_code_map(code_in_use());
}

bool is_in_program(uint64_t address) {
  static const auto [first, end] = program_code();
  return address >= first && address < end;
}

bool is_part_of_mpi(std::string_view file) {
  static const auto* const loaded =
      new std::string(base_name(locate(map_code(), word_of(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"))).module));
  return (file == *loaded && !file.empty()) || is_mpi_library(file) ||
         starts_with_any(file, {"mca_", "libmca_", "libopen-pal.", "libopen_mpi."});
}

bool is_inside_mpi(const void* address) { return is_part_of_mpi(base_name(site_of(address).module)); }

}  // namespace mpitune
