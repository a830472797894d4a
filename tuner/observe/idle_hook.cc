#include "tuner/observe/idle_hook.h"

#include <dlfcn.h>
#include <sched.h>

#include <atomic>

#include "common/environment.h"
#include "common/redirect.h"

namespace mpitune {
namespace {

std::atomic<void (*)()> idle_handler = nullptr;
std::atomic<bool> is_idle_hooked = false;

int yield_of_open_mpi() {
  on_idle();
  return 0;
}

// Version 5 keeps it in a variable of its own, and 4 has it from the environment.
bool is_oversubscribed() {
  if (const auto* flag = static_cast<const bool*>(dlsym(RTLD_DEFAULT, "ompi_mpi_oversubscribed"))) return *flag;
  return value_of(current_environment(), "OMPI_MCA_mpi_oversubscribe", "0") != "0";
}

}  // namespace

void on_idle() noexcept {
  if (const auto handler = idle_handler.load(std::memory_order_relaxed)) return handler();
  sched_yield();
}

void set_idle_handler(void (*handler)()) { idle_handler = handler; }

bool has_idle_hook() { return is_idle_hooked; }
void note_idle_hook() { is_idle_hooked = true; }

void hook_open_mpi_yields() {
  if (is_oversubscribed()) return;
  int (*original)() = nullptr;
  redirect_import([](std::string_view file) { return file.starts_with("libopen-pal."); }, "sched_yield",
                  &yield_of_open_mpi, original);
  if (original != nullptr) note_idle_hook();
}

}  // namespace mpitune
