#include "pmpi/binding/interception/fortran.h"

#include <unwind.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "common/environment.h"
#include "common/files.h"
#include "common/redirect.h"
#include "common/text.h"
#include "platform/modules.h"
#include "pmpi/binding/state/gate.h"

namespace mpitune {
namespace {

bool is_fortran_binding(std::string_view file) {
  return starts_with_any(file, {"libmpi_mpifh.", "libmpi_usempi", "libmpifort.", "libmpichfort.", "libmpifort_",
                                "libmpi_ibm_mpifh.", "libmpi_ibm_usempi"});
}

struct Bindings {
  CodeMap code;
  std::array<void*, id::kCount> direct{};  // where they call PMPI_, another PMPI tool has seen the call already
};
Bindings* bindings = nullptr;

bool in_bindings(Word address) {
  return any(bindings->code, [&](const CodeRange& range) { return address >= range.first && address < range.end; });
}

struct Unwound {
  Word wanted;
  Word bottom = 0;  // of the frame
  Word top = 0;
  Word return_address = 0;
};

Unwound unwind_to(Word return_address) {
  Unwound frame{return_address};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& found = *static_cast<Unwound*>(data);
        if (found.bottom != 0) {
          found.top = _Unwind_GetCFA(context);
          found.return_address = _Unwind_GetIP(context);
          return _URC_END_OF_STACK;
        }
        if (_Unwind_GetIP(context) == found.wanted) found.bottom = _Unwind_GetCFA(context);
        return _URC_NO_REASON;
      },
      &frame);
  return frame;
}

// A binding's symbols are named after its function, as mpi_comm_size_ and ompi_comm_size_f are.
bool serves_other_function(Word return_address, const Function& function) {
  Dl_info module{};
  if (function.role != Role::kLocal || dladdr(from_word<void*>(return_address), &module) == 0) return false;
  if (module.dli_sname != nullptr)
    return !contains(lower(module.dli_sname), lower(kFunctions[function.family].name + 4));
  // MPICH's mpi_f08 has hidden functions for calls with buffers, which make types of array sections.
  return std::string_view(function.name).starts_with("MPI_Type_");
}

const FrameShape* shape_at(Word return_address, const Function& function, bool keeps_next) {
  for (size_t tried = 0; tried < 64; ++tried) {
    auto& place = frame_shape_place(return_address, tried);
    const FrameShape* known = place.load(std::memory_order_acquire);
    if (known != nullptr && known->return_address == return_address) return known;
    if (known != nullptr) continue;
    auto shape =
        std::make_unique<FrameShape>(FrameShape{return_address, serves_other_function(return_address, function)});
    // A large frame may hold an array whose size varies.
    const Unwound frame = unwind_to(return_address);
    for (Word slot = frame.bottom; frame.top - frame.bottom <= 4096 && slot < frame.top; slot += sizeof(Word)) {
      if (*from_word<const Word*>(slot) != frame.return_address) continue;
      shape->size = static_cast<uint32_t>(frame.top - frame.bottom);
      shape->slot = static_cast<uint32_t>(slot - frame.bottom);
    }
    shape->is_plain = keeps_next && !shape->is_incidental && shape->size != 0;
    if (place.compare_exchange_strong(known, shape.get())) return shape.release();
  }
  return nullptr;
}

}  // namespace

void redirect_fortran_bindings(std::span<void* const> wrappers) {
  CodeMap code = map_code();
  std::erase_if(code, [](const CodeRange& range) { return !is_fortran_binding(base_name(range.module)); });
  if (code.empty()) return;
  bindings = new Bindings{code};
  std::map<std::string_view, uint16_t> ids;
  for (const Function& function : kFunctions) ids[function.name] = function.id;
  std::vector<uint16_t> called_publicly;
  redirect_imports(is_fortran_binding, [&](const char* symbol, const std::function<void*()>& current) -> void* {
    if (ids.contains(symbol)) called_publicly.push_back(ids[symbol]);
    const auto function = symbol[0] == 'P' ? ids.find(symbol + 1) : ids.end();
    if (function == ids.end() || wrappers[function->second] == nullptr) return nullptr;
    bindings->direct[function->second] = current();
    return wrappers[function->second];
  });
  for (const uint16_t function : called_publicly) bindings->direct[function] = nullptr;
  std::sort(code.begin(), code.end(),
            [](const CodeRange& one, const CodeRange& other) { return one.first < other.first; });
  gate.fortran_first = code.front().first;
  gate.fortran_span = code.back().end - code.front().first;
}

[[gnu::no_sanitize_address]] Origin fortran_origin(const Arguments& arguments) {
  Origin origin{arguments.caller, arguments.next};
  if (bindings == nullptr || !in_bindings(word_of(origin.caller))) return origin;
  if (void* const direct = bindings->direct[arguments.function->id]) origin.next = direct;
  Word bottom = arguments.frame();
  for (int depth = 0; depth < 8 && in_bindings(word_of(origin.caller)); ++depth) {
    const FrameShape* const shape =
        shape_at(word_of(origin.caller), *arguments.function, origin.next == arguments.next);
    if (shape != nullptr && depth == 0) origin.is_incidental = shape->is_incidental;
    if (shape == nullptr || shape->size == 0) break;
    origin.caller = *from_word<const void* const*>(bottom + shape->slot);
    bottom += shape->size;
  }
  return origin;
}

}  // namespace mpitune
