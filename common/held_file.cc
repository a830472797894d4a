#include "common/held_file.h"

#include <fcntl.h>

#include "common/error.h"
#include "common/files.h"

namespace mpitune {

HeldFile::HeldFile(std::string path) : path_(std::move(path)), file_(open(path_.c_str(), O_PATH | O_CLOEXEC)) {
  if (!file_ && errno != ENOENT && errno != ENOTDIR) throw_errno("cannot read " + path_);
}

std::string HeldFile::alias() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

std::string HeldFile::read(size_t limit) const {
  if (path_ == "/dev/null") return "";
  try {
    const auto text = read_file(alias(), limit);
    if (!text) throw Error(fmt::format("cannot read {}: /proc is not mounted", alias()));
    return *text;
  } catch (const Error& error) {
    std::string message = error.what();
    throw Error(message.replace(message.find(alias()), alias().size(), path_));
  }
}

}  // namespace mpitune
