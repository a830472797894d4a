#include "tuner/cache/cache.h"

#include <unistd.h>

#include <bit>
#include <future>
#include <set>

#include "common/clock.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/held_file.h"
#include "common/json.h"
#include "common/layout.h"
#include "common/process.h"
#include "tuner/policy/marks.h"

namespace mpitune {
namespace {

constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
constexpr double kFolderAnswersWithin = 5;

std::string kind_of_host(const HostFacts& host) {
  std::set<std::string> parts;
  for (const auto& interface : host.interfaces) parts.insert(interface.name + "=" + interface.subnet());
  for (const auto& port : host.rdma) parts.insert(fmt::format("{}={}", port.name(), port.active));
  // The size of /dev/shm follows the memory's, which differs a little between like hosts.
  const auto shm_class = std::bit_width(std::min(host.shm_bytes, uint64_t{1} << 30U));
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}", host.kernel, host.processor, host.cpus, host.has_gpu, shm_class,
                     host.shm_free_bytes >= (uint64_t{32} << 20U), host.locked_memory_limit, host.confinement,
                     join({parts.begin(), parts.end()}));
}

std::string mark_name(const std::string& entry, const BadMark& mark) {
  return entry + "-bad-" + digest(mark.candidate);
}

std::string collectives_name(const std::string& job, const std::string& placement) {
  return fmt::format("collectives-{}-{}", job, placement);
}

std::string entry_path(const std::string& folder, const std::string& name) {
  return fmt::format("{}/{}.verdict.json", folder, name);
}

struct StoredFile {
  bool is_trusted = false;
  std::string text;
};

std::optional<StoredFile> read_stored(const Settings& settings, const std::string& folder, const std::string& path) {
  const HeldFile file(path);
  if (!file) return std::nullopt;
  // The site's own cache lies in the installation, and belongs to whoever installed it.
  const bool installed = folder == settings.site_cache && same_owner(file.alias(), install_prefix()) &&
                         !everybody_can_write(file.alias()) && !everybody_can_write(folder);
  if (!installed && !(settings.trusts(folder) && settings.trusts(file.alias()))) return StoredFile();
  return StoredFile{true, file.read(kLargestCacheEntry)};
}

}  // namespace

CacheKey cache_key(const Situation& situation) {
  std::set<std::string> hosts;
  for (const auto& host : situation.hosts) hosts.insert(kind_of_host(host));
  std::set<Variables> settings;
  for (const auto& rank : situation.trial_ranks) settings.insert(rank.effective());
  // A trial has at most two ranks a host, so more do not change it. Hosts count as 1, 2-4, 5-16 and so on.
  const auto host_class = (std::bit_width(situation.hosts.size() - 1) + 1) / 2;
  Json facts = {situation.mpi.build,
                situation.launcher,
                hosts,
                host_class,
                situation.shares_hosts(),
                situation.cores_shared,
                situation.thread_level,
                situation.preloads,
                settings,
                situation.settings.forbid,
                situation.settings.rules};
  // UCX chooses between RC, DC and UD by the number of ranks.
  if (situation.ranks > 16 && (situation.has_fabric(Fabric::kInfiniBand) || situation.has_fabric(Fabric::kRoce)))
    facts.push_back(std::bit_width(static_cast<unsigned>(situation.ranks - 1)));
  if (situation.has_spare_hosts && situation.several_hosts()) facts.push_back("spare hosts");
  const std::string anywhere = digest(dump(facts));
  Strings names = situation.host_names();
  std::sort(names.begin(), names.end());
  return {anywhere, anywhere + "-" + digest(join(names))};
}

std::string marks_entry(const CacheKey& key, const std::vector<BadMark>& known) {
  return known.empty() ? key.here : key.here + "-" + mark_signature(known);
}

int64_t lifetime_of(const Decision& decision) {
  if (decision.kind == DecisionKind::kInitTimedOut) return 30 * kDay;
  // Only a trial with the whole time limit can show that what hung was merely slow, and the check at each start is
  // short.
  if (decision.kind == DecisionKind::kTrialFault && !decision.trials.empty() &&
      decision.trials[0].outcome == Outcome::kHung)
    return kHour;
  const bool warns = any(decision.findings, [](const Finding& finding) { return finding.severity != Severity::kNote; });
  if (decision.kind != DecisionKind::kHealthy || warns || !decision.window_findings.empty() || !decision.marks.empty())
    return kDay;
  return decision.findings.empty() ? 0 : 30 * kDay;
}

bool has_expired(const CacheEntry& entry) {
  // The first release stored some workarounds for ever.
  if (entry.expires == 0) return entry.kind == EntryKind::kDecision && lifetime_of(entry.decision) != 0;
  return entry.expires <= epoch_seconds();
}

CacheEntry parse_cache_entry(std::string_view text) {
  CacheEntry entry;
  try {
    const Json json = parse_json(text);
    if (json.at("format") != kCacheFormat) throw Error("it was written in a format that this release does not read");
    if (digest(dump(json.at("entry"))) != json.at("checksum")) throw Error("it is damaged");
    entry = json.at("entry").get<CacheEntry>();
  } catch (const Json::exception&) {
    throw Error("it is damaged");
  }
  for (const auto& change : Verdict{.decision = entry.decision}.changes()) {
    if (!is_settable_variable(change.variable))
      throw Error(fmt::format("it sets {}, which is not a transport setting", change.variable));
  }
  return entry;
}

bool is_cache_file(const std::string& name) { return name.ends_with(".verdict.json"); }
bool is_lock_file(const std::string& name) { return name.ends_with(".verdict.lock"); }

template <class Work>
std::invoke_result_t<Work> Cache::with_time_limit(const std::string& folder, Work work) {
  using Result = std::invoke_result_t<Work>;
  if (has(hung_folders_, folder)) return Result();
  const auto task = std::make_shared<std::packaged_task<Result()>>(std::move(work));
  auto result = task->get_future();
  std::thread worker;
  try {
    worker = start_quiet_thread([task] { (*task)(); });
  } catch (const std::system_error&) {
    (*task)();
    return result.get();
  }
  for (Stopwatch waited; waited.seconds() < kFolderAnswersWithin;) {
    if (result.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) continue;
    worker.join();
    return result.get();
  }
  worker.detach();
  hung_folders_.push_back(folder);
  merge_finding(findings_, feature_off("the cache in " + folder, "its file system does not answer"));
  return Result();
}

std::optional<CacheEntry> Cache::load(const std::string& folder, const std::string& name) {
  const std::string path = entry_path(folder, name);
  if (folder.empty()) return std::nullopt;
  try {
    const auto file =
        with_time_limit(folder, [settings = settings_, folder, path] { return read_stored(settings, folder, path); });
    if (!file) return std::nullopt;
    if (!file->is_trusted) {
      merge_finding(findings_,
                    {.id = "untrusted-file",
                     .message = fmt::format("the cache in {} is ignored, because other users can write it", folder),
                     .remedy = "chmod -R go-w " + shell_quote(folder)});
      return std::nullopt;
    }
    CacheEntry entry = parse_cache_entry(file->text);
    if (!has_expired(entry)) return entry;
    if (folder == settings_.cache) remove(name);
  } catch (const Error& error) {
    merge_finding(findings_, feature_off("the cache entry " + path, error.what()));
    if (folder == settings_.cache) remove(name);
  }
  return std::nullopt;
}

void Cache::save(const std::string& name, CacheEntry entry, int64_t lifetime) {
  entry.stored = epoch_seconds();
  entry.expires = lifetime > 0 ? entry.stored + lifetime : 0;
  try {
    if (settings_.cache.empty()) throw Error("neither HOME nor MPITUNE_CACHE is set");
    const Json content = parse_json(encode(entry));
    const Json file = {{"format", kCacheFormat}, {"checksum", digest(dump(content))}, {"entry", content}};
    with_time_limit(settings_.cache, [folder = settings_.cache, name, text = dump(file, 1) + "\n"] {
      make_folders(folder);
      replace_file(entry_path(folder, name), text);
    });
  } catch (const Error& error) {
    merge_finding(findings_, feature_off("the cache", error.what()));
  }
}

void Cache::remove(const std::string& name) {
  if (settings_.cache.empty()) return;
  with_time_limit(settings_.cache, [path = entry_path(settings_.cache, name)] { unlink(path.c_str()); });
}

std::vector<Decision> Cache::decisions(const CacheKey& key) {
  std::vector<Decision> found;
  for (const auto& name : {key.here, key.anywhere}) {
    for (const auto& folder : {settings_.cache, settings_.site_cache}) {
      if (auto entry = load(folder, name)) found.push_back(std::move(entry->decision));
    }
  }
  return found;
}

void Cache::store(const CacheKey& key, const Situation& situation, const Decision& decision) {
  remove(key.here);
  // A site's candidate may name a path or a library, which no cached verdict may set.
  const bool settable = all(Verdict{.decision = decision}.changes(),
                            [](const Change& change) { return is_settable_variable(change.variable); });
  if (decision.kind == DecisionKind::kNothingWorked || !settable) return;
  CacheEntry entry{.about = fmt::format("{}, {} rank(s) on {} host(s)", situation.mpi.name(), situation.ranks,
                                        situation.hosts.size()),
                   .decision = decision};
  const bool is_no_fault = decision.kind == DecisionKind::kHealthy || decision.kind == DecisionKind::kInitTimedOut;
  if (is_no_fault && decision.marks.empty()) return save(key.anywhere, entry, lifetime_of(decision));
  // One bad port must not put a whole cluster on TCP.
  entry.hosts = situation.host_names();
  save(key.here, entry, lifetime_of(decision));
}

void Cache::begin_trials(const CacheKey& key, double seconds) {
  const std::string folder = settings_.cache;
  if (folder.empty()) return;
  try {
    auto lock =
        with_time_limit(folder, [settings = settings_, path = fmt::format("{}/{}.verdict.lock", folder, key.anywhere)] {
          make_folders(settings.cache);
          return settings.trusts(settings.cache) ? std::make_shared<TrialLock>(path) : nullptr;
        });
    if (!lock) return;
    const auto try_to_take = [lock] { return lock->try_to_take(); };
    Stopwatch waited;
    TrialLock::State state{};
    while ((state = with_time_limit(folder, try_to_take)) == TrialLock::State::kBusy && waited.seconds() < seconds)
      sleep_seconds(0.1);
    if (state == TrialLock::State::kTaken) lock_ = std::move(lock);
  } catch (const Error&) {
    // The lock only saves work. Storing the decision will tell what is wrong with the folder.
  }
}

void Cache::end_trials() {
  if (lock_) with_time_limit(settings_.cache, [lock = std::exchange(lock_, nullptr)] { lock->release(); });
}

std::vector<BadMark> Cache::bad_marks(const std::string& here) {
  std::vector<BadMark> marks;
  for (const auto& name :
       with_time_limit(settings_.cache, [folder = settings_.cache] { return list_folder(folder); })) {
    if (!name.starts_with(here + "-") || !contains(name, "-bad-") || !is_cache_file(name)) continue;
    if (const auto entry = load(settings_.cache, name.substr(0, name.find('.'))))
      marks.emplace_back(entry->mark).stored = entry->stored;
  }
  return marks;
}

void Cache::mark_bad(const std::string& entry, const BadMark& mark) {
  save(mark_name(entry, mark), {.kind = EntryKind::kBadMark, .about = "a start that " + mark.what, .mark = mark}, kDay);
}

void Cache::unmark(const std::string& entry, const BadMark& mark) { remove(mark_name(entry, mark)); }

std::vector<PlacementChoices> Cache::collective_choices(const std::string& job) {
  std::vector<PlacementChoices> found;
  Strings seen;
  for (const auto& folder : {settings_.cache, settings_.site_cache}) {
    for (const auto& name : with_time_limit(folder, [folder] { return list_folder(folder); })) {
      if (found.size() == kMostPlacementsKept) return found;
      if (!name.starts_with(collectives_name(job, "")) || !is_cache_file(name) || has(seen, name)) continue;
      if (auto entry = load(folder, name.substr(0, name.find('.')))) {
        found.push_back(std::move(entry->collectives));
        seen.push_back(name);
      }
    }
  }
  return found;
}

void Cache::store_collective_choices(const std::string& job, const std::string& about, const PlacementChoices& made) {
  const std::string name = collectives_name(job, made.placement);
  auto stored = load(settings_.cache, name);
  if (!stored) stored = load(settings_.site_cache, name);
  PlacementChoices merged = made;
  if (stored) merged.choices = std::move(stored->collectives.choices);
  for (const StoredChoice& choice : made.choices) merged.put(choice);
  save(name, {.kind = EntryKind::kCollectives, .about = about, .collectives = std::move(merged)}, 0);
}

bool Cache::is_partial_job(const std::string& job) {
  return load(settings_.cache, "partial-" + digest(job)).has_value();
}

void Cache::set_partial_job(const std::string& job, const std::string& about, bool partial) {
  if (!partial) return remove("partial-" + digest(job));
  save("partial-" + digest(job), {.kind = EntryKind::kPartialJob, .about = about}, 30 * kDay);
}

}  // namespace mpitune
