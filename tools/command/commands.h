// The subcommands of mpitune. Each adds itself to the parser, and throws if it fails.
#pragma once

#include <CLI/CLI.hpp>

#include "common/config.h"
#include "common/error.h"
#include "common/finding.h"

namespace mpitune {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

// The user asked for something that cannot be meant.
class UsageError : public Error {
 public:
  using Error::Error;
};

// A subcommand's file defines one of these. The help lists them by `place`.
class Subcommand {
 public:
  Subcommand(int place, void (*add)(CLI::App&));
};

// Adds --fail-on. What it returns gives the severity once the command line has been parsed.
std::function<std::optional<Severity>()> add_fail_on_option(CLI::App& command, const std::string& help);

// Throws UsageError, naming every problem, if there is any.
void require_sound(const Config& config);
Config load_sound_config();

}  // namespace mpitune
