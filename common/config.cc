#include "common/config.h"

#include "common/error.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/held_file.h"

namespace mpitune {
namespace {

constexpr size_t kLargestFile = size_t{1} << 20U;

// $XDG_X_HOME, or its default under $HOME; nothing where there is no home.
std::string xdg_folder(const Variables& environment, const std::string& variable, const std::string& under_home) {
  const std::string home = value_of(environment, "HOME");
  return value_of(environment, variable, home.empty() ? "" : home + "/" + under_home);
}

void load_file(Config& config, const std::string& path, bool is_site_file, bool must_exist) {
  try {
    const HeldFile file(path);
    if (!file && must_exist) throw Error(fmt::format("MPITUNE_CONFIG: {} does not exist", path));
    if (!file) return;
    const std::string text = file.read(kLargestFile);
    // Whoever may write the site's file may also replace the library, unless everybody may.
    if (is_site_file ? everybody_can_write(file.alias()) : !config.settings.trusts(file.alias())) {
      throw Error(path + " is ignored, because other users can write it");
    }
    config.files.push_back(path);
    apply_config_file(config, text, path, is_site_file);
  } catch (const Error& error) {
    config.problems.emplace_back(error.what());
  }
}

void load_environment(Config& config, const Variables& environment) {
  constexpr std::string_view kPrefix = "MPITUNE_";
  for (const auto& [name, value] : environment) {
    // Module systems export the last three for each package that they load.
    if (!upper(name).starts_with(kPrefix) ||
        has(Strings{"MPITUNE_CONFIG", "MPITUNE_ROOT", "MPITUNE_HOME", "MPITUNE_VERSION"}, name)) {
      continue;
    }
    Strings known = {"CONFIG"};
    const SettingRow* found = nullptr;
    for (const auto& row : setting_rows()) {
      known.push_back(upper(row.key));
      if (row.variable() == name) found = &row;
    }
    if (found == nullptr) {
      std::string hint = did_you_mean(name.substr(kPrefix.size()), known);
      if (!hint.empty()) hint.insert(hint.rfind(' ') + 1, kPrefix);
      config.problems.push_back(fmt::format("environment: {} is not a setting{}", name, hint));
    } else if (found->key == "trust") {
      config.problems.emplace_back("environment: only the site's file may set trust");
    } else {
      config.assign(*found, value, "environment");
    }
  }
}

}  // namespace

void Config::assign(const SettingRow& row, std::string_view text, const std::string& origin) {
  text = trim(text);
  if (text.empty() && !row.default_text.empty()) return;  // an empty list is a value; an empty time or mode is not
  try {
    values.insert_or_assign(std::string(row.key), Value{row.assign(settings, text), origin});
  } catch (const Error& error) {
    const std::string name = origin == "environment" ? row.variable() : std::string(row.key);
    problems.push_back(fmt::format("{}: {} is \"{}\", but {}", origin, name, text.substr(0, 80), error.what()));
  }
}

std::string site_file(const std::string& prefix) { return (prefix == "/usr" ? "" : prefix) + "/etc/mpitune.toml"; }

Config load_config(const Variables& environment, const std::string& prefix) {
  Config config;
  for (const auto& row : setting_rows())
    config.values[std::string(row.key)] = {std::string(row.default_text), "default"};
  if (const auto caches = xdg_folder(environment, "XDG_CACHE_HOME", ".cache"); !caches.empty()) {
    config.values["cache"].text = config.settings.cache = caches + "/mpitune";
  }
  config.values["site_cache"].text = config.settings.site_cache = prefix + "/share/mpitune/cache";

  load_file(config, site_file(prefix), true, false);
  if (const auto configs = xdg_folder(environment, "XDG_CONFIG_HOME", ".config"); !configs.empty()) {
    load_file(config, configs + "/mpitune/config.toml", false, false);
  }
  if (const auto named = value_of(environment, "MPITUNE_CONFIG"); !named.empty()) load_file(config, named, false, true);
  load_environment(config, environment);
  return config;
}

Finding bad_setting_finding(const Strings& problems) {
  constexpr ptrdiff_t kMostShown = 10;
  return {.id = "bad-setting",
          .message = problems.at(0),
          .evidence = Strings(problems.begin() + 1, problems.begin() + std::min(std::ssize(problems), kMostShown)),
          .remedy = "correct it and check with `mpitune config`; this job goes on without it",
          .subject = digest(join(problems))};
}

}  // namespace mpitune
