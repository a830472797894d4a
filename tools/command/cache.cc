// mpitune cache list|clear
#include "tuner/cache/cache.h"

#include <unistd.h>

#include "common/files.h"
#include "common/table.h"
#include "tools/command/commands.h"

namespace mpitune {
namespace {

Strings describe(const CacheEntry& entry) {
  std::string verdict = "some ranks lack the library: short roll call";
  if (entry.kind == EntryKind::kBadMark) verdict = fmt::format("suspect \"{}\"", entry.mark.candidate);
  if (entry.kind == EntryKind::kDecision) {
    verdict = entry.decision.candidate.name;
    if (entry.decision.kind == DecisionKind::kInitTimedOut) verdict += " (no trial got through MPI_Init)";
    if (!entry.decision.window_workaround.name.empty()) verdict += ", " + entry.decision.window_workaround.name;
  }
  if (entry.kind == EntryKind::kCollectives) {
    const PlacementChoices& group = entry.collectives;
    const auto tuned = std::count_if(group.choices.begin(), group.choices.end(), [](const StoredChoice& choice) {
      return choice.algorithm != name_of(Algorithm::kDefault);
    });
    verdict = fmt::format("collectives of {} ranks on {} host(s): {} of {} size classes tuned", group.ranks,
                          group.hosts, tuned, group.choices.size());
  }
  const std::string until = has_expired(entry)   ? "expired"
                            : entry.expires == 0 ? "never"
                                                 : format_local_time(entry.expires);
  return {entry.about, entry.hosts.empty() ? "-" : join_some(entry.hosts), verdict, format_local_time(entry.stored),
          until};
}

void list_cache() {
  const Settings settings = load_sound_config().settings;
  for (const auto& folder : {settings.cache, settings.site_cache}) {
    std::vector<Strings> rows = {{"job", "hosts", "verdict", "stored", "expires"}};
    for (const auto& name : list_folder(folder)) {
      if (!is_cache_file(name)) continue;
      try {
        rows.push_back(describe(
            parse_cache_entry(read_file(fmt::format("{}/{}", folder, name), kLargestCacheEntry).value_or(""))));
      } catch (const std::exception& error) {
        rows.push_back({name, "-", fmt::format("unusable: {}", error.what())});
      }
    }
    if (rows.size() > 1) fmt::print("{}:\n{}", folder, format_table(rows));
    if (rows.size() == 1 && folder == settings.cache) fmt::print("{}: empty\n", folder);
  }
}

// Only our own files go, in case MPITUNE_CACHE names a folder that holds others.
void clear_cache() {
  const std::string folder = load_sound_config().settings.cache;
  int removed = 0;
  for (const auto& name : list_folder(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (is_lock_file(name)) unlink(path.c_str());  // left by a job that was killed in its trials
    if (!is_cache_file(name)) continue;
    if (unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno("cannot remove " + path);
    ++removed;
  }
  fmt::print("{}: removed {} {}\n", folder, removed, removed == 1 ? "entry" : "entries");
}

void add_cache_command(CLI::App& app) {
  CLI::App* cache = app.add_subcommand("cache", "List or clear the cached tuning verdicts")->require_subcommand(1);
  cache->add_subcommand("list", "List the user's verdicts and the site's")->callback(list_cache);
  cache->add_subcommand("clear", "Remove the user's verdicts")->callback(clear_cache);
}

const Subcommand cache_command(80, add_cache_command);

}  // namespace
}  // namespace mpitune
