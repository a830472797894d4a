#include "daemon/recorder/cpu_tree_reader.h"

#include <sys/mman.h>

#include "common/encoding.h"
#include "common/files.h"
#include "common/layout.h"
#include "platform/inspect/hwloc_topology.h"

namespace mpitune {

void CpuTreeReader::start() {
  if (std::exchange(started_, true)) return;
  answer_.reset(memfd_create("mpitune cpu tree", MFD_CLOEXEC));
  if (!answer_) return;
  Command command = helper_command("cpu-tree", answer_.get());
  command.environment["HWLOC_PLUGINS_PATH"] = "/dev/null";  // its GL and OpenCL plug-ins are slow, and can hang
  try {
    child_.emplace(command);
  } catch (const Error&) {
    answer_.reset();
  }
}

std::optional<CpuTree> CpuTreeReader::take(double seconds) {
  if (!child_ || !child_->wait(seconds)) return std::nullopt;
  child_.reset();
  const Fd answer = std::move(answer_);
  std::string text(static_cast<size_t>(std::max<off_t>(lseek(answer.get(), 0, SEEK_END), 0)), '\0');
  try {
    if (pread(answer.get(), text.data(), text.size(), 0) > 0) return decode<CpuTree>(text);
  } catch (const std::exception&) {
    // The trace does without.
  }
  return std::nullopt;
}

int run_cpu_tree_reader() {
  try {
    write_all(kParentChannel, encode(load_cpu_tree()));
    return 0;
  } catch (const Error&) {
    return 1;
  }
}

}  // namespace mpitune
