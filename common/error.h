// The exception type for mpitune's own failures. It must never cross into the program.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace mpitune {

// A failure of mpitune's own. Whoever catches it turns the feature off and says so in one line.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] inline void throw_errno(const std::string& what, int number = errno) {
  throw Error(what + ": " + std::generic_category().message(number));
}

}  // namespace mpitune
