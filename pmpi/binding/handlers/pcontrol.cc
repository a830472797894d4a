// The handler of MPI_Pcontrol, which pauses the recording and marks phases.
#include <sys/uio.h>
#include <unistd.h>

#include "pmpi/binding/handlers/handlers.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/binding/recording/rank_tallies.h"

namespace mpitune {
namespace {

// A program that gave no name has left any value there, so the kernel does the reading. Empty if it is no text.
std::string phase_name_at(Word address) {
  constexpr Word kPage = 4096;
  std::array<char, TallyName::kLongest + 1> bytes{};
  const size_t on_first_page = std::min<size_t>(bytes.size(), kPage - address % kPage);
  const iovec into{bytes.data(), bytes.size()};
  const std::array<iovec, 2> from = {{{from_word<void*>(address), on_first_page},
                                      {from_word<void*>(address + on_first_page), bytes.size() - on_first_page}}};
  const ssize_t read = process_vm_readv(getpid(), &into, 1, from.data(), from.size(), 0);
  if (read <= 0) return "";
  std::string name(bytes.data(), strnlen(bytes.data(), std::min(static_cast<size_t>(read), TallyName::kLongest)));
  return printable(name) == name ? name : "";
}

void mark_phase(const Arguments& arguments, int level) {
  if (!recording_options.has_phases || (level != 1 && level != -1) || !is_watching() || this_thread == nullptr) return;
  const int program_errno = errno;
  const std::string name = phase_name_at(arguments.words[1]);
  errno = program_errno;
  if (!name.empty()) level == 1 ? begin_phase(name, *this_thread) : end_phase(name);
}

}  // namespace

// Level 1 and above ask for profiling, as the standard suggests.
int handle_pcontrol(Arguments arguments) {
  const int level = from_word<int>(arguments.words[0]);
  if (level > 0) set_recording_paused(false);
  const int status = shared_plain(arguments);
  if (level == 0) set_recording_paused(true);
  or_nothing([&] { mark_phase(arguments, level); });
  return status;
}

}  // namespace mpitune
