#include "pmpi/binding/startup/dying.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "common/clock.h"
#include "common/environment.h"
#include "common/files.h"
#include "pmpi/binding/interception/callers.h"

namespace mpitune {
namespace {

constexpr std::array kCrashSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

LastWords* last_words = nullptr;
pid_t speaking_process = 0;  // a forked child shares the memory, and is no rank
std::array<struct sigaction, NSIG> earlier_actions;

void speak(int status, uint64_t fault_address) {
  constexpr int kLongestWaitMs = 2000;
  if (last_words == nullptr || getpid() != speaking_process) return;
  if (auto stage = LastWords::kSilent; last_words->stage.compare_exchange_strong(stage, LastWords::kBegun)) {
    last_words->status = status;
    last_words->thread = static_cast<int>(syscall(SYS_gettid));
    last_words->fault_address = fault_address;
    last_words->time = clock_ns();
    if (status != 0) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    last_words->stage = LastWords::kSpoken;
  }
  const timespec millisecond{0, 1'000'000};
  for (int waited = 0; status != 0 && waited < kLongestWaitMs && last_words->stage != LastWords::kHeard; ++waited)
    nanosleep(&millisecond, nullptr);
}

void on_crash(int number, siginfo_t* info, void* context);

bool is_caught(int number) {
  struct sigaction action {};
  return sigaction(number, nullptr, &action) == 0 && action.sa_sigaction == on_crash;
}

// On its return the instruction faults again, so the earlier handler and a core file see what they would have seen.
void on_crash(int number, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_actions[number];
  // The program has since put its own handler in front, and calls this one in turn.
  const bool is_chained = !is_caught(number);
  if (is_chained && earlier.sa_handler != SIG_DFL)
    return (earlier.sa_flags & SA_SIGINFO) != 0 ? earlier.sa_sigaction(number, info, context)
                                                : earlier.sa_handler(number);
  const bool is_fault = !is_chained && info->si_code > 0;
  speak(W_EXITCODE(0, number), is_fault ? reinterpret_cast<uintptr_t>(info->si_addr) : 0);
  sigaction(number, &earlier, nullptr);
  if (!is_fault) raise(number);
}

bool belongs_to_the_mpi(const struct sigaction& action) {
  Dl_info module{};
  if (dladdr(reinterpret_cast<void*>(action.sa_handler), &module) == 0) return false;
  const std::string file = base_name(module.dli_fname);
  return is_part_of_mpi(file) || starts_with_any(file, {"libucs.", "libpsm", "libinfinipath."});
}

// A thread that has overflowed its stack has no other room for a handler.
void add_signal_stack() {
  constexpr size_t kBytes = size_t{256} << 10U;
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  stack = {mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0), 0, kBytes};
  if (stack.ss_sp != MAP_FAILED) sigaltstack(&stack, nullptr);
}

}  // namespace

void prepare_last_words(LastWords& words, bool catches_crashes) {
  speaking_process = getpid();
  last_words = &words;
  if (!catches_crashes) return;
  struct sigaction ours {};
  ours.sa_sigaction = on_crash;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : kCrashSignals) {
    struct sigaction& earlier = earlier_actions[number];
    if (sigaction(number, nullptr, &earlier) == 0 && (earlier.sa_handler == SIG_DFL || belongs_to_the_mpi(earlier)))
      sigaction(number, &ours, nullptr);
  }
  if (is_caught(SIGSEGV)) add_signal_stack();
}

void stop_catching_crashes() {
  for (const int number : kCrashSignals) {
    if (is_caught(number)) sigaction(number, &earlier_actions[number], nullptr);
  }
}

// The launcher kills this rank meanwhile if another one exits, so its output must be out first.
void tell_of_exit(int exit_status) {
  if (getpid() == speaking_process && exit_status != 0) fcloseall();
  speak(W_EXITCODE(exit_status & 0xFF, 0), 0);
}

}  // namespace mpitune
