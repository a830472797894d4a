// Hides the differences between Open MPI's ABI and MPICH's. The rest of the binding is the same source for both.
#pragma once

// For what runs on every call, and for what such code seldom needs.
#define MPITUNE_HOT [[gnu::always_inline]] inline
#define MPITUNE_COLD [[gnu::cold, gnu::noinline]]

#include <dlfcn.h>
#include <mpi.h>

#include <type_traits>

#include "pmpi/api/binding_interface.h"
#include "pmpi/checks/datatype.h"
#include "tracing/journal/record.h"

namespace mpitune {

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
#ifdef OPEN_MPI
  return word_of(handle) < 4096 ? HandleState::kGarbage : HandleState::kUsable;
#else
  constexpr Word kObjectKind = 0x3C000000;
  constexpr Word kStorage = 0xC0000000;
  const bool fits = ((word_of(handle) ^ word_of(null)) & kObjectKind) == 0 && (word_of(handle) & kStorage) != 0;
  return fits ? HandleState::kUsable : HandleState::kGarbage;
#endif
}

// These members are part of each ABI, and reading them spares two calls for each message.
#ifdef OPEN_MPI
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
static_assert(MPI_ANY_TAG == kAny);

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
