// Decisions of earlier starts. Each is one file, replaced whole, so reading and writing need no lock, on NFS too.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tuner/cache/trial_lock.h"
#include "tuner/collectives/plan.h"
#include "tuner/model/situation.h"
#include "tuner/model/verdict.h"

namespace mpitune {

constexpr int kCacheFormat = 1;
constexpr size_t kLargestCacheEntry = size_t{1} << 20U;

enum class EntryKind { kDecision, kBadMark, kPartialJob, kCollectives };
MPITUNE_ENUM_NAMES(EntryKind, "decision", "bad-mark", "partial-job", "collectives")

struct CacheEntry {
  EntryKind kind = EntryKind::kDecision;
  int64_t stored = 0;   // seconds since 1970
  int64_t expires = 0;  // 0 for never
  std::string about;    // the MPI and the job's shape, for people
  Strings hosts;        // if it is tied to them
  Decision decision;
  BadMark mark;
  PlacementChoices collectives;
  MPITUNE_FIELDS(kind, stored, expires, about, hosts, decision, mark, collectives)
};

// The names of the cache files for a situation. They change with anything that could change the decision.
struct CacheKey {
  std::string anywhere;  // for any hosts of this kind
  std::string here;      // for these hosts
};
CacheKey cache_key(const Situation& situation);

// The name under which a start leaves its marks. Starts that knew the same marks share it, so that many hosts of one
// job, or many jobs in one outage, count once.
std::string marks_entry(const CacheKey& key, const std::vector<BadMark>& known);
// For how many seconds a decision may be used without new trials; 0 for ever.
int64_t lifetime_of(const Decision& decision);
bool has_expired(const CacheEntry& entry);

// Throws if the text is not an entry that this release can use.
CacheEntry parse_cache_entry(std::string_view text);
bool is_cache_file(const std::string& name);
bool is_lock_file(const std::string& name);

// A cache that cannot be read or written, or whose file system hangs, costs a note, never the job.
class Cache {
 public:
  explicit Cache(Settings settings) : settings_(std::move(settings)) {}

  // The decisions that may apply: those for these hosts first, and the user's before the site's.
  std::vector<Decision> decisions(const CacheKey& key);
  void store(const CacheKey& key, const Situation& situation, const Decision& decision);

  // Waits, for no more than `seconds`, while another job runs the trials for this key. If none does, later jobs wait
  // for this one until `end_trials`.
  void begin_trials(const CacheKey& key, double seconds);
  void end_trials();

  std::vector<BadMark> bad_marks(const std::string& here);
  // `entry` is from marks_entry.
  void mark_bad(const std::string& entry, const BadMark& mark);
  void unmark(const std::string& entry, const BadMark& mark);

  // Jobs in which some ranks turned out to lack the library.
  bool is_partial_job(const std::string& job);
  void set_partial_job(const std::string& job, const std::string& about, bool partial);

  // The algorithms of collectives. `job` is a digest of the MPI, the transport and the placement of the job's ranks.
  // The user's entry for a placement hides the site's.
  std::vector<PlacementChoices> collective_choices(const std::string& job);
  // Adds to those that are stored for the same placement. They never expire, since a new choice may change a sum's
  // bits.
  void store_collective_choices(const std::string& job, const std::string& about, const PlacementChoices& made);

  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] bool has_hung() const { return !hung_folders_.empty(); }

 private:
  std::optional<CacheEntry> load(const std::string& folder, const std::string& name);
  void save(const std::string& name, CacheEntry entry, int64_t lifetime);
  void remove(const std::string& name);
  // Gives an empty result if the folder does not answer. `work` may then outlive this object, so it owns all it uses.
  template <class Work>
  std::invoke_result_t<Work> with_time_limit(const std::string& folder, Work work);

  Settings settings_;
  Strings hung_folders_;
  Findings findings_;
  std::shared_ptr<TrialLock> lock_;
};

}  // namespace mpitune
