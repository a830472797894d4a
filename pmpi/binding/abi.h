// Hides the differences between Open MPI's ABI, MPICH's and the standard one. The rest of the binding is one source.
#pragma once

// For what runs on every call, and for what such code seldom needs.
#define MPITUNE_HOT [[gnu::always_inline]] inline
#define MPITUNE_COLD [[gnu::cold, gnu::noinline]]

#include <dlfcn.h>
#include <mpi.h>

#include <type_traits>

#include "platform/loaded_abi.h"
#include "pmpi/api/binding_interface.h"
#include "pmpi/checks/datatype.h"
#include "tracing/journal/record.h"

namespace mpitune {

#if MPITUNE_STANDARD_ABI
constexpr Abi kAbi = Abi::kStandard;
using Session = MPI_Session;
#elif defined(OPEN_MPI)
constexpr Abi kAbi = Abi::kOpenMpi;
using Session = void*;  // the headers of version 4 have none
#else
constexpr Abi kAbi = Abi::kMpich;
using Session = int;
#endif
static_assert(native_thread_level(kAbi, 1) == MPI_THREAD_FUNNELED &&
              native_thread_level(kAbi, kThreadMultiple) == MPI_THREAD_MULTIPLE);

template <class Value>
MPITUNE_HOT Word word_of(Value value) {
  if constexpr (std::is_pointer_v<Value>) {
    return reinterpret_cast<Word>(value);
  } else {
    return static_cast<Word>(value);
  }
}

template <class Value>
MPITUNE_HOT Value from_word(Word word) {
  if constexpr (std::is_pointer_v<Value>) {
    return reinterpret_cast<Value>(word);
  } else {
    return static_cast<Value>(word);
  }
}

// What a handle's value alone shows. Asking the MPI about a bad handle would raise an error there.
template <class Handle>
HandleState apparent_state(Handle handle, Handle null) {
  if (handle == null || handle == Handle{}) return HandleState::kNull;
#if MPITUNE_STANDARD_ABI
  // The first page is kept for predefined handles. Those of one kind follow its null handle.
  constexpr Word kRoom = std::is_same_v<Handle, MPI_Datatype> ? 0x200 : std::is_same_v<Handle, MPI_Op> ? 0x20 : 8;
  const bool fits = word_of(handle) >= 4096 || word_of(handle) - word_of(null) < kRoom;
  return fits ? HandleState::kUsable : HandleState::kGarbage;
#elif defined(OPEN_MPI)
  return word_of(handle) < 4096 ? HandleState::kGarbage : HandleState::kUsable;
#else
  constexpr Word kObjectKind = 0x3C000000;
  constexpr Word kStorage = 0xC0000000;
  const bool fits = ((word_of(handle) ^ word_of(null)) & kObjectKind) == 0 && (word_of(handle) & kStorage) != 0;
  return fits ? HandleState::kUsable : HandleState::kGarbage;
#endif
}

// These members are part of each vendor's ABI, and reading them spares two calls for each message.
#if MPITUNE_STANDARD_ABI
MPITUNE_HOT uint64_t bytes_in(const MPI_Status& status) {
  MPI_Count bytes = 0;
  PMPI_Get_count_c(&status, MPI_BYTE, &bytes);
  return static_cast<uint64_t>(bytes);
}
MPITUNE_HOT bool was_cancelled(const MPI_Status& status) {
  int cancelled = 0;
  PMPI_Test_cancelled(&status, &cancelled);
  return cancelled != 0;
}
#elif defined(OPEN_MPI)
MPITUNE_HOT uint64_t bytes_in(const MPI_Status& status) { return status._ucount; }
MPITUNE_HOT bool was_cancelled(const MPI_Status& status) { return status._cancelled != 0; }
#else
MPITUNE_HOT uint64_t bytes_in(const MPI_Status& status) {
  return static_cast<uint32_t>(status.count_lo) | uint64_t{static_cast<uint32_t>(status.count_hi_and_cancelled) >> 1U}
                                                      << 32U;
}
MPITUNE_HOT bool was_cancelled(const MPI_Status& status) { return (status.count_hi_and_cancelled & 1) != 0; }
#endif

// -1 is MPI_ANY_SOURCE in one ABI and MPI_PROC_NULL in the other. Any other negative rank stays invalid.
constexpr int neutral_peer(int peer) {
  if (peer >= 0) return peer;
  return peer == MPI_ANY_SOURCE ? kAny : peer == MPI_PROC_NULL ? kNoPeer : peer == MPI_ROOT ? kRootHere : kRootHere - 1;
}

// MPI_ANY_TAG is -2 in the standard ABI, where -1 must stay invalid.
constexpr int neutral_tag(int tag) { return tag == MPI_ANY_TAG ? kAny : tag == kAny ? MPI_ANY_TAG : tag; }

inline int error_class_of(int error) {
  int error_class = MPI_SUCCESS;
  if (error != MPI_SUCCESS) PMPI_Error_class(error, &error_class);
  return error_class;
}

// A function that not every MPI of the ABI has; null if this one lacks it.
template <class... Words>
auto optional_function(const char* name) {
  return reinterpret_cast<int (*)(Words...)>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace mpitune
