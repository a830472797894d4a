// The MPI functions of libmpitune.so. Each jumps through a slot, which at first leads to a stub that fills all slots.
#include <pthread.h>

#include "pmpi/api/binding_interface.h"
#include "pmpi/front/bind.h"

using mpitune::Word;

namespace {

void fill_slots_once();

#define MPITUNE_DECLARE_STUB(number, name, role, parameters, arguments) int first_##name parameters;
MPITUNE_FUNCTIONS(MPITUNE_DECLARE_STUB)

}  // namespace

extern "C" {
#define MPITUNE_STUB_ADDRESS(number, name, ...) reinterpret_cast<void*>(first_##name),
void* mpitune_slots[] = {MPITUNE_FUNCTIONS(MPITUNE_STUB_ADDRESS)};
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists in parentheses already
#define MPITUNE_CALL_SLOT(number, parameters, arguments) \
  reinterpret_cast<int(*) parameters>(__atomic_load_n(&mpitune_slots[number], __ATOMIC_ACQUIRE)) arguments

namespace {

void fill_slots_once() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { mpitune::fill_slots(mpitune_slots); });
}

#define MPITUNE_DEFINE_STUB(number, name, role, parameters, arguments) \
  int first_##name parameters {                                        \
    fill_slots_once();                                                 \
    return MPITUNE_CALL_SLOT(number, parameters, arguments);           \
  }
MPITUNE_FUNCTIONS(MPITUNE_DEFINE_STUB)

}  // namespace

// A jump leaves the caller's return address in place, which is how a finding gets its source line.
#if defined(__x86_64__) && !defined(MPITUNE_PORTABLE_FRONT)
#define MPITUNE_JUMP(number) "endbr64\n jmp *mpitune_slots+8*" #number "(%rip)\n"
#elif defined(__aarch64__) && !defined(MPITUNE_PORTABLE_FRONT)
#define MPITUNE_JUMP(number) \
  "hint 34\n adrp x16, mpitune_slots+8*" #number "\n ldr x16, [x16, #:lo12:mpitune_slots+8*" #number "]\n br x16\n"
#endif

#ifdef MPITUNE_JUMP
#define MPITUNE_EXPORT(number, name, ...)                                                       \
  asm(".pushsection .text\n .balign 16\n .globl " #name "\n .type " #name ", %function\n" #name \
      ":\n" MPITUNE_JUMP(number) ".size " #name ", .-" #name "\n .popsection");
#else
#define MPITUNE_EXPORT(number, name, role, parameters, arguments)         \
  extern "C" __attribute__((visibility("default"))) int name parameters { \
    return MPITUNE_CALL_SLOT(number, parameters, arguments);              \
  }
#endif
MPITUNE_FUNCTIONS(MPITUNE_EXPORT)
// NOLINTEND(bugprone-macro-parentheses)

// Fortran bindings may never call a function above, so these are where their calls get redirected. They also keep the
// linker from dropping the library from a Fortran program. Every argument is a pointer, and the last may be absent.
#define MPITUNE_FORTRAN_INIT(name)                                                                         \
  extern "C" __attribute__((visibility("default"))) void name(Word one, Word two, Word three, Word four) { \
    fill_slots_once();                                                                                     \
    if (void* const next = mpitune::next_fortran_definition(#name))                                        \
      reinterpret_cast<void (*)(Word, Word, Word, Word)>(next)(one, two, three, four);                     \
  }
MPITUNE_FORTRAN_INIT(mpi_init_)
MPITUNE_FORTRAN_INIT(mpi_init__)
MPITUNE_FORTRAN_INIT(mpi_init_f08_)
MPITUNE_FORTRAN_INIT(mpi_init_thread_)
MPITUNE_FORTRAN_INIT(mpi_init_thread__)
MPITUNE_FORTRAN_INIT(mpi_init_thread_f08_)
MPITUNE_FORTRAN_INIT(mpi_session_init_)
MPITUNE_FORTRAN_INIT(mpi_session_init_f08_)

// Under --as-needed the linker would drop an MPI whose every use the front satisfies. This reference keeps it, and
// having no relocation, it does not stop the library from loading into a process without an MPI.
asm(".globl PMPI_Init");
