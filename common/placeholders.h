// The placeholders that MPITUNE_DIR may hold. Other braces are part of the name.
#pragma once

#include <string>
#include <string_view>

namespace mpitune {

struct Placeholders {
  std::string user;
  std::string job;
  std::string program;
};

// Each value is made fit to be one part of a path, and never gives a placeholder itself.
std::string fill_placeholders(std::string_view pattern, const Placeholders& values);
// Throws if a word in braces looks like a misspelt placeholder.
void check_placeholders(std::string_view pattern);

}  // namespace mpitune
