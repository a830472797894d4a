#include "platform/inspect/symbols.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstring>

#include "common/clock.h"
#include "common/error.h"
#include "common/files.h"
#include "platform/processes.h"

namespace mpitune {
namespace {

std::shared_ptr<Dwfl> open_session() {
  static const Dwfl_Callbacks callbacks = [] {
    unsetenv("DEBUGINFOD_URLS");  // or elfutils would download debug information from inside a job
    return Dwfl_Callbacks{dwfl_linux_proc_find_elf, dwfl_standard_find_debuginfo, dwfl_offline_section_address,
                          nullptr};
  }();
  return {dwfl_begin(&callbacks), dwfl_end};
}

std::string demangled(const char* symbol) {
  std::string name(symbol, std::strcspn(symbol, "@"));
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                     free);
  return plain ? std::string(plain.get(), std::strcspn(plain.get() + 1, "(") + 1) : name;
}

// After a stop the kernel resumes these unnoticed. Others, such as epoll_wait or a write to a pipe, would return early.
bool resumes_unnoticed(int64_t system_call) {
  const std::initializer_list<int64_t> calls = {
      SYS_nanosleep, SYS_clock_nanosleep, SYS_futex,       SYS_ppoll,           SYS_pselect6,
      SYS_wait4,     SYS_waitid,          SYS_sched_yield, SYS_restart_syscall, SYS_rt_sigsuspend,
#ifdef SYS_poll
      SYS_poll,      SYS_select,          SYS_pause,
#endif
  };
  return system_call < 0 || has(calls, system_call);
}

class Stopped {
 public:
  explicit Stopped(pid_t thread) : thread_(thread) {
    if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) throw_errno("ptrace");
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    int status = 0;
    Stopwatch waited;
    for (Backoff backoff; waitpid(thread, &status, __WALL | WNOHANG) == 0; backoff.pause()) {
      if (waited.seconds() > 1) throw Error("the thread is stuck in the kernel");
    }
    if (WIFSTOPPED(status) && (status >> 16) == 0) signal_ = WSTOPSIG(status);  // it was taking a signal of its own
  }
  Stopped(const Stopped&) = delete;
  Stopped& operator=(const Stopped&) = delete;
  ~Stopped() { ptrace(PTRACE_DETACH, thread_, nullptr, signal_); }

 private:
  pid_t thread_;
  long signal_ = 0;
};

std::vector<uint64_t> unwind(Dwfl* session, pid_t process, pid_t thread) {
  if (dwfl_linux_proc_attach(session, process, true) != 0) throw Error(dwfl_errmsg(-1));
  std::vector<uint64_t> addresses;
  const Stopped stopped(thread);
  dwfl_getthread_frames(
      session, thread,
      [](Dwfl_Frame* frame, void* out) -> int {
        auto& found = *static_cast<std::vector<uint64_t>*>(out);
        Dwarf_Addr address = 0;
        bool running_there = false;
        if (!dwfl_frame_pc(frame, &address, &running_there)) return DWARF_CB_ABORT;
        found.push_back(running_there ? address : address - 1);
        return found.size() < 64 ? DWARF_CB_OK : DWARF_CB_ABORT;
      },
      &addresses);
  return addresses;
}

CodeAddress locate_in(Dwfl* session, uint64_t address) {
  Dwfl_Module* module = dwfl_addrmodule(session, address);
  Dwarf_Addr bias = 0;
  if (module == nullptr || dwfl_module_getelf(module, &bias) == nullptr) return {"", address};
  return {dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr), address - bias};
}

}  // namespace

Frame Symbols::call_before(const CodeAddress& address) { return at({address.module, address.offset - 1}); }

Dwfl* Symbols::module(const std::string& path) {
  auto& session = modules_[path];
  if (!session) {
    session = open_session();
    if (is_regular_file(path)) dwfl_report_elf(session.get(), "", path.c_str(), -1, 0, true);
    dwfl_report_end(session.get(), nullptr, nullptr);
  }
  return session.get();
}

Frame Symbols::at(const CodeAddress& address) {
  if (address.is_python())
    return {address, address.python_function(), address.python_file(), static_cast<int>(address.offset)};
  Frame frame{.address = address};
  Dwfl_Module* module = dwfl_addrmodule(this->module(address.module), address.offset);
  if (module == nullptr) return frame;
  GElf_Off inside = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(module, address.offset, &inside, &symbol, nullptr, nullptr, nullptr);
  // In a stripped library the nearest symbol may be some other function's.
  if (name != nullptr && inside < symbol.st_size) frame.function = demangled(name);
  if (Dwfl_Line* line = dwfl_module_getsrc(module, address.offset)) {
    const char* file = dwfl_lineinfo(line, nullptr, &frame.line, nullptr, nullptr, nullptr);
    frame.file = file != nullptr ? file : "";
    const char* const compiled_in = dwfl_line_comp_dir(line);
    if (file != nullptr && file[0] != '/' && compiled_in != nullptr && compiled_in[0] == '/')
      frame.file = fmt::format("{}/{}", compiled_in, file);
  }
  return frame;
}

Stack read_stack(pid_t process, pid_t thread, bool inside_mpi, Symbols& symbols) {
  Stack stack;
  try {
    const auto session = open_session();
    if (const int error = dwfl_linux_proc_report(session.get(), process))
      throw_errno("its memory map", std::abs(error));
    dwfl_report_end(session.get(), nullptr, nullptr);
    const Strings call = system_call_of(process, thread);
    std::vector<uint64_t> addresses;
    if (inside_mpi || call.size() < 3 || resumes_unnoticed(parse_integer(call[0]).value_or(-1))) {
      addresses = unwind(session.get(), process, thread);
    } else {
      addresses = {std::strtoull(call.back().c_str(), nullptr, 16)};
      stack.problem = "the rest of the stack was not read, since that would interrupt this system call";
    }
    for (const uint64_t address : addresses) stack.frames.push_back(symbols.at(locate_in(session.get(), address)));
  } catch (const Error& error) {
    stack.problem = fmt::format("no stack: {}", error.what());
  }
  return stack;
}

}  // namespace mpitune
