#include "pmpi/binding/checking/buffer_variables.h"

#include <pthread.h>
#include <unwind.h>

#include <map>
#include <mutex>

#include "common/text.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/interception/python.h"
#include "pmpi/binding/services/finding_sink.h"

namespace mpitune {
namespace {

// Of the frames above this call.
bool is_on_own_stack(Word address, Word frame) {
  static constinit thread_local Word first = 0;
  static constinit thread_local Word end = 0;
  if (end == 0) {
    pthread_attr_t attributes;
    void* lowest = nullptr;
    size_t size = 1;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &lowest, &size);
      pthread_attr_destroy(&attributes);
    }
    first = word_of(lowest);
    end = first + size;
  }
  return frame >= first && address >= frame && address < end;
}

bool is_worth_asking(const void* site, const CallBuffer& buffer) {
  constexpr size_t kFirstBuffers = 8;
  struct Asked {
    std::vector<uint64_t> buffers;
    uint64_t most_bytes = 0;
  };
  static constinit thread_local std::array<uint64_t, 64> recent{};
  const uint64_t hash = ((word_of(site) * kHashFactor + buffer.first) * kHashFactor + buffer.bytes()) * kHashFactor;
  if (std::exchange(recent.at(hash >> 58U), hash) == hash) return false;
  static auto* const lock = new std::mutex;
  static auto* const by_site = new std::map<std::pair<const void*, Kind>, Asked>;
  const std::lock_guard held(*lock);
  Asked& asked = (*by_site)[{site, buffer.argument}];
  if (has(asked.buffers, hash) || (asked.buffers.size() >= kFirstBuffers && buffer.bytes() < 2 * asked.most_bytes))
    return false;
  asked.buffers.push_back(hash);
  asked.most_bytes = std::max(asked.most_bytes, buffer.bytes());
  return true;
}

struct FrameSearch {
  Word address;
  Word return_address = 0;  // into the function whose frame holds it
  Word frame_address = 0;
};

// The unwinder gives each function the canonical frame address of the one that it has called.
_Unwind_Reason_Code look_for_frame(_Unwind_Context* context, void* state) {
  auto& search = *static_cast<FrameSearch*>(state);
  if (_Unwind_GetCFA(context) > search.address) {
    search.frame_address = _Unwind_GetCFA(context);
    return _URC_END_OF_STACK;
  }
  search.return_address = _Unwind_GetIP(context);
  return _URC_NO_REASON;
}

}  // namespace

void check_against_variable(const Arguments& arguments, const CallBuffer& buffer) {
  if (buffer.count == 0 || !buffer.type->predefined || is_python_place(word_of(arguments.caller))) return;
  const bool is_on_stack = is_on_own_stack(buffer.first, arguments.frame());
  const bool is_global = is_in_program(buffer.first) && is_in_program(word_of(arguments.caller));
  if ((!is_on_stack && !is_global) || !is_worth_asking(arguments.caller, buffer)) return;
  BufferUse use{
      .function = arguments.function->name,
      .argument = split(arguments.function->parameters, " ").at(arguments.function->place_of(buffer.argument)),
      .site = site_of(arguments.caller),
      .is_on_stack = is_on_stack,
      .count = buffer.count,
      .type = buffer.type->name.data(),
      .type_size = buffer.type->size};
  FrameSearch search{buffer.first};
  if (is_on_stack) _Unwind_Backtrace(look_for_frame, &search);
  if (is_on_stack && search.frame_address == 0) return;
  use.scope = is_on_stack ? site_of(from_word<const void*>(search.return_address)) : use.site;
  const Word origin = is_on_stack ? search.frame_address : word_of(arguments.caller) - use.site.offset;
  use.offset = static_cast<int64_t>(buffer.first - origin);
  finding_sink::check_buffer(use);
}

}  // namespace mpitune
