// The TOML side of common/config.h.
// toml++ 3.3 asserts on some malformed keys, which it then goes on to reject properly.
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include <functional>

#include "common/config.h"
#include "common/error.h"
#include "common/fabric.h"

namespace mpitune {
namespace {

// A mistake at one place in the file.
struct Mistake : Error {
  Mistake(const toml::node& node, const std::string& what) : Error(what), line(node.source().begin.line) {}
  unsigned line;
};

std::string usual_spelling(const toml::key& key) {
  std::string name = lower(key.str());
  std::replace(name.begin(), name.end(), '-', '_');
  return name.starts_with("mpitune_") ? name.substr(std::string_view("mpitune_").size()) : name;
}

std::string scalar_text(const toml::node& node, std::string_view key) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "1" : "0";
  throw Mistake(node, fmt::format("{} must be a string, a number or a boolean", key));
}

Strings list_of(const toml::node& node, std::string_view key) {
  const auto* items = node.as_array();
  if (items == nullptr) return {scalar_text(node, key)};
  Strings texts;
  for (const auto& item : *items) texts.push_back(scalar_text(item, key));
  return texts;
}

const toml::table& table_of(const toml::node& node, std::string_view key) {
  if (!node.is_table()) throw Mistake(node, fmt::format("{} must be a table", key));
  return *node.as_table();
}

const toml::array& tables_of(const toml::node& node, std::string_view header) {
  if (!node.is_array_of_tables()) throw Mistake(node, fmt::format("write [[{}]], with two brackets", header));
  return *node.as_array();
}

std::string range_of(const toml::node& node, std::string_view key) {
  // 4.10 would be read as 4.1.
  if (node.is_floating_point()) throw Mistake(node, fmt::format("{} must be in quotes", key));
  std::string range = scalar_text(node, key);
  try {
    in_range("0", range);
  } catch (const Error& error) {
    throw Mistake(node, fmt::format("{} must be a range such as \">=4, <5\", but {}", key, error.what()));
  }
  return range;
}

std::string variable_name(const toml::node& node, std::string_view name) {
  if (is_transport_variable(name)) return std::string(name);
  throw Mistake(node, fmt::format("{} is not a transport variable of an MPI, UCX or libfabric", name));
}

Variables variables_of(const toml::node& node) {
  Variables variables;
  for (const auto& [name, value] : table_of(node, "set")) {
    variables[variable_name(value, name.str())] = scalar_text(value, name.str());
  }
  return variables;
}

Strings fabrics_of(const toml::node& node) {
  const auto names = enum_names(Fabric{});
  const Strings known(names.begin(), names.end());
  Strings fabrics = split(lower(join(list_of(node, "fabric"))));
  for (const auto& fabric : fabrics) {
    if (has(known, fabric)) continue;
    throw Mistake(node, fmt::format("fabric must be one of {}{}", join(known, ", "), did_you_mean(fabric, known)));
  }
  return fabrics;
}

[[noreturn]] void unknown_key(const toml::node& node, const std::string& key, std::string_view what,
                              const Strings& known) {
  throw Mistake(node, fmt::format("{} is not {}{}", key, what, did_you_mean(key, known)));
}

RuleCandidate read_candidate(const toml::node& table) {
  RuleCandidate candidate;
  for (const auto& [spelt, node] : table_of(table, "candidate")) {
    const std::string key = usual_spelling(spelt);
    if (key == "name") {
      candidate.name = scalar_text(node, key);
    } else if (key == "set") {
      candidate.set = variables_of(node);
    } else {
      unknown_key(node, key, "a key of a candidate", {"name", "set"});
    }
  }
  if (candidate.name.empty() || candidate.set.empty()) throw Mistake(table, "a candidate needs both name and set");
  return candidate;
}

SiteRule read_rule(const toml::node& table) {
  SiteRule rule;
  using Node = const toml::node&;
  const std::map<std::string, std::function<void(Node)>> readers = {
      {"name", [&](Node node) { rule.name = scalar_text(node, "name"); }},
      {"mpi", [&](Node node) { rule.mpi = list_of(node, "mpi"); }},
      {"version", [&](Node node) { rule.version = range_of(node, "version"); }},
      {"fabric", [&](Node node) { rule.fabric = fabrics_of(node); }},
      {"hosts", [&](Node node) { rule.hosts = list_of(node, "hosts"); }},
      {"ranks", [&](Node node) { rule.ranks = range_of(node, "ranks"); }},
      {"host_count", [&](Node node) { rule.host_count = range_of(node, "host_count"); }},
      {"set", [&](Node node) { rule.set = variables_of(node); }},
      {"forbid", [&](Node node) { rule.forbid = list_of(node, "forbid"); }},
      {"pin",
       [&](Node node) {
         for (const auto& name : list_of(node, "pin")) rule.pin.push_back(variable_name(node, name));
       }},
      {"candidate",
       [&](Node node) {
         for (const auto& item : tables_of(node, "rule.candidate")) rule.candidates.push_back(read_candidate(item));
       }},
  };
  Strings known;
  for (const auto& reader : readers) known.push_back(reader.first);
  for (const auto& [spelt, node] : table_of(table, "rule")) {
    const std::string key = usual_spelling(spelt);
    if (!readers.contains(key)) unknown_key(node, key, "a key of a rule", known);
    readers.at(key)(node);
  }
  return rule;
}

Suppression read_suppression(const toml::node& table) {
  Suppression suppression;
  const std::map<std::string, std::string*> globs = {{"id", &suppression.id},
                                                     {"place", &suppression.place},
                                                     {"function", &suppression.function},
                                                     {"module", &suppression.module}};
  for (const auto& [spelt, node] : table_of(table, "suppress")) {
    const std::string key = usual_spelling(spelt);
    if (!globs.contains(key)) unknown_key(node, key, "a key of a suppression", {"id", "place", "function", "module"});
    std::string& glob = *globs.at(key) = trim(scalar_text(node, key));
    if (glob.empty()) throw Mistake(node, fmt::format("{} is empty; leave it out, or write \"*\"", key));
    if (key != "id") continue;
    glob = lower(glob);
    Strings ids;
    for (const CatalogueEntry& entry : catalogue()) ids.emplace_back(entry.id);
    if (!any(ids, [&](const std::string& id) { return matches_glob(glob, id); }))
      unknown_key(node, glob, "the id of a finding", ids);
  }
  if (suppression.id.empty()) throw Mistake(table, "a suppression needs an id, which may be \"*\"");
  return suppression;
}

class FileReader {
 public:
  FileReader(Config& config, const std::string& path, bool is_site_file)
      : config_(config), path_(path), is_site_file_(is_site_file) {}

  void read(const toml::table& table) {
    for (const auto& entry : table) noting_mistakes([&] { read_key(usual_spelling(entry.first), entry.second); });
  }

 private:
  [[nodiscard]] std::string place(unsigned line) const { return fmt::format("{}:{}", path_, line); }

  void noting_mistakes(const std::function<void()>& step) {
    try {
      step();
    } catch (const Mistake& mistake) {
      config_.problems.push_back(fmt::format("{}: {}", place(mistake.line), mistake.what()));
    }
  }

  void read_key(const std::string& key, const toml::node& node) {
    if (key == "format") {
      if (scalar_text(node, key) != "1") throw Mistake(node, "this release reads settings files of format 1");
      return;
    }
    if (key == "rule") {
      // A rule with a mistake is dropped whole: without one of its conditions it would apply to other jobs.
      for (const auto& table : tables_of(node, "rule")) noting_mistakes([&] { add_rule(table); });
      return;
    }
    if (key == "suppress") {
      for (const auto& table : tables_of(node, "suppress")) noting_mistakes([&] { add_suppression(table); });
      return;
    }
    if (key == "trust" && !is_site_file_) throw Mistake(node, "only the site's file may set trust");
    Strings known = {"rule", "suppress", "format"};
    for (const auto& row : setting_rows()) {
      if (row.key == key) return config_.assign(row, join(list_of(node, key)), place(node.source().begin.line));
      known.emplace_back(row.key);
    }
    unknown_key(node, key, "a setting", known);
  }

  void add_suppression(const toml::node& table) {
    config_.settings.suppressions.push_back(read_suppression(table));
    config_.suppression_origins.push_back(place(table.source().begin.line));
  }

  void add_rule(const toml::node& table) {
    SiteRule rule = read_rule(table);
    config_.rule_origins.push_back(place(table.source().begin.line));
    if (rule.name.empty()) rule.name = fmt::format("rule {}", config_.rule_origins.size());
    config_.settings.rules.push_back(std::move(rule));
  }

  Config& config_;
  const std::string& path_;
  bool is_site_file_;
};

}  // namespace

void apply_config_file(Config& config, std::string_view text, const std::string& path, bool is_site_file) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    config.problems.push_back(path + ":1: the file is in UTF-16; save it as UTF-8");
    return;
  }
  // toml++ recurses once for each part of a dotted key, without limit.
  if (any(split(text, "\n"),
          [](const std::string& line) { return std::count(line.begin(), line.end(), '.') > 2000; })) {
    config.problems.push_back(path + ": a line has too many dots to be a setting");
    return;
  }
  try {
    FileReader(config, path, is_site_file).read(toml::parse(text, path));
  } catch (const toml::parse_error& error) {
    config.problems.push_back(
        fmt::format("{}:{}: the file is not valid TOML: {}", path, error.source().begin.line, error.description()));
  }
}

}  // namespace mpitune
