#include "common/lines.h"

#include <fcntl.h>

#include <array>

#include "common/error.h"
#include "common/fd.h"

namespace mpitune {

int run_reading_lines(Command command, const std::function<void(const std::string&)>& on_line) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("pipe");
  const Fd output(ends[0]);
  Fd input(ends[1]);
  command.descriptors = {{STDOUT_FILENO, input.get()}, {STDERR_FILENO, input.get()}};
  Child child(command);
  input.reset();
  std::string text;
  // A daemon that it started may keep the pipe open after it has ended.
  for (std::array<char, 4096> bytes; !child.wait(0) || wait_readable(output.get(), 0);) {
    if (!wait_readable(output.get(), 0.1)) continue;
    const ssize_t count = read(output.get(), bytes.data(), bytes.size());
    if (count <= 0) break;
    text.append(bytes.data(), static_cast<size_t>(count));
    for (size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1))
      on_line(text.substr(0, end));
  }
  if (!text.empty()) on_line(text);
  std::optional<int> status;
  while (!status) status = child.wait(1);
  return *status;
}

}  // namespace mpitune
