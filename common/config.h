// Reads the settings from the files and the environment.
#pragma once

#include <map>
#include <string>

#include "common/finding.h"
#include "common/settings.h"

namespace mpitune {

struct Config {
  struct Value {
    std::string text;
    std::string origin;  // "default", "environment" or FILE:LINE
  };

  Settings settings;
  std::map<std::string, Value, std::less<>> values;  // by key
  Strings files;                                     // those that were read
  Strings rule_origins;                              // in the order of settings.rules
  Strings suppression_origins;
  // What was wrong, each with its place. A value that was wrong is left as it was.
  Strings problems;

  // Sets a key from its text in a file or the environment.
  void assign(const SettingRow& row, std::string_view text, const std::string& origin);
};

std::string site_file(const std::string& prefix);

// The site's file, the user's, MPITUNE_CONFIG and the environment, each overriding those before.
Config load_config(const Variables& environment, const std::string& prefix);
// Applies the text of one TOML file.
void apply_config_file(Config& config, std::string_view text, const std::string& path, bool is_site_file);
Finding bad_setting_finding(const Strings& problems);

}  // namespace mpitune
