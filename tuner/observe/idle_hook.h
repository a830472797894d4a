// What a rank that shares its core does when the MPI's progress engine finds nothing to do.
#pragma once

namespace mpitune {

// Yields the core, or leaves that to the handler.
void on_idle() noexcept;
void set_idle_handler(void (*handler)());

// Whether some MPI in this process has been made to call on_idle.
bool has_idle_hook();
// To be called by whatever installs such a hook.
void note_idle_hook();

// For an Open MPI on which mpitune has set mpi_yield_when_idle, after its init: its yields become calls of on_idle. One
// that would yield anyway, because its launcher has oversubscribed the host, is left alone.
void hook_open_mpi_yields();

}  // namespace mpitune
