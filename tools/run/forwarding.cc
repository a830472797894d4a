#include "tools/run/forwarding.h"

#include "common/files.h"
#include "common/layout.h"

namespace mpitune {
namespace {

constexpr const char* kPreload = "LD_PRELOAD";
constexpr std::string_view kPreloadIs = "LD_PRELOAD=";
constexpr const char* kEnvList = "OMPI_MCA_mca_base_env_list";

bool is_hydra_assignment(std::string_view word) {
  return has(std::array<std::string_view, 4>{"-genv", "--genv", "-env", "--env"}, word);
}

std::string assigned_name(const std::string& item) { return item.substr(0, item.find('=')); }

// srun takes any beginning of an option that is no other's.
bool is_export_option(const std::string& word) {
  return word.starts_with("--exp") && std::string_view("--export").starts_with(word);
}

// The parts of an MPMD line.
std::vector<Strings> split_at_colons(const Strings& arguments) {
  std::vector<Strings> parts(1);
  for (const auto& word : arguments) {
    if (word == ":") {
      parts.emplace_back();
    } else {
      parts.back().push_back(word);
    }
  }
  return parts;
}

Strings join_with_colons(const std::vector<Strings>& parts) {
  Strings arguments;
  for (const auto& part : parts) {
    if (&part != parts.data()) arguments.emplace_back(":");
    append(arguments, part);
  }
  return arguments;
}

Strings names_after(const Strings& words, std::initializer_list<std::string_view> options) {
  Strings names;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (has(options, words[i])) names.push_back(assigned_name(words[i + 1]));
  }
  return names;
}

class Forwarder {
 public:
  Forwarder(const Variables& environment, const Cargo& cargo)
      : cargo_(cargo), environment_(environment), wanted_(cargo.variables) {
    wanted_[kPreload] = with_library(value_of(environment, kPreload), cargo.library);
  }

  // `options` tells which of the arguments are the launcher's own.
  Strings rewrite(Strings arguments, Dialect dialect, const OptionRanges& options = {}) {
    join_users_preloads(arguments);
    switch (dialect) {
      case Dialect::kOpenMpi4:
      case Dialect::kOpenMpi5:
        return extend_env_list(arguments) ? arguments : with_dash_x(arguments, dialect == Dialect::kOpenMpi5);
      case Dialect::kHydra:
      case Dialect::kIntel:
        return with_genv(arguments, dialect == Dialect::kIntel);
      case Dialect::kSrun:
        return with_export(arguments, options);
      case Dialect::kInherit:
        break;
    }
    for (const auto& [name, value] : wanted_) environment_[name] = value;
    return arguments;
  }

  [[nodiscard]] const Variables& environment() const { return environment_; }

 private:
  [[nodiscard]] std::string joined(const std::string& item) const {
    if (!item.starts_with(kPreloadIs)) return item;
    return std::string(kPreloadIs) + with_library(item.substr(kPreloadIs.size()), cargo_.library);
  }

  // Whether by -x, -genv, -env or `env`, the user's value would replace ours.
  void join_users_preloads(Strings& words) const {
    for (size_t i = 0; i < words.size(); ++i) {
      const bool named = i > 0 && words[i] == kPreload;
      if (named && words[i - 1] == "-x") words[i] = std::string(kPreloadIs) + wanted_.at(kPreload);
      if (named && is_hydra_assignment(words[i - 1]) && i + 1 < words.size())
        words[i + 1] = with_library(words[i + 1], cargo_.library);
      words[i] = joined(words[i]);
    }
  }

  [[nodiscard]] Strings options_for(const char* option, const Strings& taken, bool as_one_word) const {
    Strings options;
    for (const auto& [name, value] : wanted_) {
      if (has(taken, name)) continue;
      append(options, as_one_word ? Strings{option, fmt::format("{}={}", name, value)} : Strings{option, name, value});
    }
    return options;
  }

  // In Open MPI 4 an -x holds for its part alone. In 5 the first part's holds for all, and the user's must go on to.
  [[nodiscard]] Strings with_dash_x(const Strings& arguments, bool first_part_is_global) const {
    auto parts = split_at_colons(arguments);
    const Strings global = first_part_is_global ? names_after(parts[0], {"-x"}) : Strings();
    for (auto& part : parts) {
      Strings taken = names_after(part, {"-x"});
      append(taken, global);
      const Strings options = part.empty() ? Strings() : options_for("-x", taken, true);
      part.insert(part.begin(), options.begin(), options.end());
    }
    return join_with_colons(parts);
  }

  [[nodiscard]] Strings with_genv(const Strings& arguments, bool is_intel) const {
    Strings result = options_for("-genv", names_after(arguments, {"-genv", "--genv"}), false);
    auto parts = split_at_colons(arguments);
    for (auto& part : parts) {
      // Intel's -envnone drops what -genv has set, too.
      const auto none = std::find(part.begin(), part.end(), "-envnone");
      if (!is_intel || none == part.end()) continue;
      const Strings options = options_for("-env", names_after(part, {"-env", "--env"}), false);
      part.insert(none + 1, options.begin(), options.end());
    }
    append(result, join_with_colons(parts));
    return result;
  }

  // A value may hold the separator, so it goes into the launcher's environment and only its name into the list.
  std::string extended(Strings items, const std::string& separator) {
    Strings taken;
    for (auto& item : items) {
      if (item == kPreload) item = std::string(kPreloadIs) + wanted_.at(kPreload);
      item = joined(item);
      taken.push_back(assigned_name(item));
    }
    for (const auto& [name, value] : wanted_) {
      if (name != kPreload) environment_[name] = value;
      if (!has(taken, name)) items.push_back(name == kPreload ? std::string(kPreloadIs) + value : name);
    }
    return join(items, separator);
  }

  bool extend_env_list(Strings& arguments) {
    const auto setting = [&](const std::string& name) -> std::string* {
      const auto given = std::find(arguments.begin(), arguments.end(), name.substr(std::string("OMPI_MCA_").size()));
      if (given != arguments.end() && given + 1 != arguments.end()) return &given[1];
      if (cargo_.open_mpi_files.contains(name)) environment_.emplace(name, cargo_.open_mpi_files.at(name));
      return value_of(environment_, name).empty() ? nullptr : &environment_[name];
    };
    std::string* const list = setting(kEnvList);
    if (list == nullptr) return false;
    const std::string* const delimiter = setting(std::string(kEnvList) + "_delimiter");
    const std::string separator = delimiter != nullptr ? *delimiter : ";";
    *list = extended(split(*list, separator), separator);
    return true;
  }

  std::string export_list(const std::string& given) {
    Strings items = split(given);
    std::erase_if(items, [](const std::string& item) { return upper(item) == "NONE"; });
    return extended(items, ",");
  }

  // The last --export counts, so the user's is extended. Returns whether there is one.
  bool extend_export(Strings& arguments, size_t first, size_t end) {
    for (size_t i = end; i-- > first;) {
      const bool is_one_word = is_export_option(assigned_name(arguments[i])) && contains(arguments[i], "=");
      if (!is_one_word && (i == first || !is_export_option(arguments[i - 1]))) continue;
      const size_t start = is_one_word ? arguments[i].find('=') + 1 : 0;
      arguments[i] = arguments[i].substr(0, start) + export_list(arguments[i].substr(start));
      return true;
    }
    return false;
  }

  // A later component of a heterogeneous job has the first one's list, unless it gives its own.
  Strings with_export(Strings arguments, const OptionRanges& options) {
    // Under ALL, a variable that srun has itself outranks one in the list.
    if (environment_.contains(kPreload)) environment_[kPreload] = wanted_.at(kPreload);
    bool first_has_list = false;
    for (const auto& [first, end] : options) first_has_list |= extend_export(arguments, first, end) && first == 0;
    if (first_has_list) return arguments;
    const std::string usual =
        value_of(environment_, "SRUN_EXPORT_ENV", value_of(environment_, "SLURM_EXPORT_ENV", "ALL"));
    arguments.insert(arguments.begin(), "--export=" + export_list(usual));
    return arguments;
  }

  const Cargo& cargo_;
  Variables environment_;
  Variables wanted_;
};

}  // namespace

std::string with_library(const std::string& preloads, const std::string& library) {
  Variables own = {{kPreload, preloads}};
  remove_own_preload(own);
  Strings libraries = split(value_of(own, kPreload), ":");
  const auto place = std::find_if(libraries.begin(), libraries.end(), [](const std::string& path) {
    return !starts_with_any(base_name(path), {"libasan.", "libtsan.", "liblsan.", "libclang_rt."});
  });
  libraries.insert(place, library);
  return join(libraries, ":");
}

Invocation forward_to_ranks(const CommandLine& line, const Variables& environment, const Cargo& cargo) {
  const auto arguments = line.words.begin() + static_cast<ptrdiff_t>(line.launcher.value_or(0)) + 1;
  Forwarder forwarder(environment, cargo);
  Strings words(line.words.begin(), arguments);
  OptionRanges options;
  for (const auto& [first, end] : line.options) options.emplace_back(first - words.size(), end - words.size());
  append(words, forwarder.rewrite({arguments, line.words.end()}, line.dialect, options));
  return {words, forwarder.environment()};
}

std::string forward_in_appfile(std::string_view text, const Variables& environment, const Cargo& cargo) {
  std::string result;
  for (const auto& line : split(text, "\n")) {
    if (starts_with_any(line, {"#", "//"})) continue;
    result += join(Forwarder(environment, cargo).rewrite(split(line, " \t"), Dialect::kOpenMpi4), " ") + "\n";
  }
  return result;
}

Variables settings_on_command_line(const CommandLine& line) {
  Variables settings;
  const Strings& words = line.words;
  for (size_t i = 1; i < words.size(); ++i) {
    Strings items = {words[i]};
    if (words[i].starts_with("--export=")) items = split(words[i].substr(words[i].find('=') + 1));
    if (words[i - 1] == "--export") items = split(words[i]);
    if (is_hydra_assignment(words[i - 1]) && !contains(words[i], "=") && i + 1 < words.size())
      items = {words[i] + "=" + words[i + 1]};
    for (const auto& item : items) {
      if (item.starts_with("MPITUNE_") && contains(item, "="))
        settings.emplace(assigned_name(item), item.substr(item.find('=') + 1));
    }
  }
  return settings;
}

}  // namespace mpitune
