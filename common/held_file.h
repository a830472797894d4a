// Lets a file's owner be checked and its content be read with no race between the two.
#pragma once

#include <optional>
#include <string>

#include "common/fd.h"

namespace mpitune {

// The file that a path names now. Whoever can write a folder on that path can swap the file between a look at its
// owner and the reading of it, so both go through one descriptor.
class HeldFile {
 public:
  // Throws unless the file can be held or does not exist.
  explicit HeldFile(std::string path);

  explicit operator bool() const { return static_cast<bool>(file_); }
  // A path that leads to this very file.
  [[nodiscard]] std::string alias() const;
  [[nodiscard]] std::string read(size_t limit) const;

 private:
  std::string path_;
  Fd file_;
};

}  // namespace mpitune
