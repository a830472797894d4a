// Intercepts Fortran programs. An MPI's Fortran bindings are C code that calls the PMPI_ functions, so those calls are
// redirected to the wrappers, and attributed to the Fortran code that called the binding.
#pragma once

#include <atomic>
#include <span>

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/state/gate.h"

namespace mpitune {

// `wrappers` is by function, and null for one that the MPI lacks.
void redirect_fortran_bindings(std::span<void* const> wrappers);

struct Origin {
  const void* caller;  // in the program
  void* next;
  bool is_incidental = false;  // the binding makes it for its own needs, as MPI_Comm_size to convert an array
};
// The same as the arguments say, unless the call comes from the bindings.
Origin fortran_origin(const Arguments& arguments);

// Unwinding takes a microsecond, so what it finds out about a frame is kept, by the return address into that frame.
struct FrameShape {
  Word return_address = 0;
  bool is_incidental = false;
  bool is_plain = false;  // a call from this frame needs nothing but its caller changed
  uint32_t size = 0;      // 0 if unknown
  uint32_t slot = 0;      // where in it its own return address is
};
inline constinit std::array<std::atomic<const FrameShape*>, 4096> frame_shapes{};

MPITUNE_HOT std::atomic<const FrameShape*>& frame_shape_place(Word return_address, size_t tried) {
  return frame_shapes[(return_address + tried) % frame_shapes.size()];
}

// The same for frames that are known already. Returns false, and changes nothing, if the call needs more than that.
[[gnu::no_sanitize_address]] inline bool step_out_of_fortran(const void*& return_address, Word bottom) {
  Word caller = word_of(return_address);
  while (caller - gate.fortran_first < gate.fortran_span) [[unlikely]] {
      const FrameShape* const shape = frame_shape_place(caller, 0).load(std::memory_order_acquire);
      if (shape == nullptr || shape->return_address != caller || !shape->is_plain) return false;
      caller = *from_word<const Word*>(bottom + shape->slot);
      bottom += shape->size;
    }
  return_address = from_word<const void*>(caller);
  return true;
}

}  // namespace mpitune
