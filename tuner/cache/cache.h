// Decisions of earlier starts. Each is one file, replaced whole, so concurrent jobs and NFS need no lock.
#pragma once

#include <optional>
#include <string>

#include "tuner/policy/situation.h"
#include "tuner/policy/verdict.h"

namespace mpitune {

constexpr int kCacheFormat = 1;
constexpr size_t kLargestCacheEntry = size_t{1} << 20U;

enum class EntryKind { kDecision, kBadMark, kPartialJob };
MPITUNE_ENUM_NAMES(EntryKind, "decision", "bad-mark", "partial-job")

struct CacheEntry {
  EntryKind kind = EntryKind::kDecision;
  int64_t stored = 0;   // seconds since 1970
  int64_t expires = 0;  // 0 for never
  std::string about;    // the MPI and the job's shape, for people
  Strings hosts;        // if it is tied to them
  Decision decision;
  BadMark mark;
  MPITUNE_FIELDS(kind, stored, expires, about, hosts, decision, mark)
};

// Names the files for a situation.
struct CacheKey {
  std::string anywhere;  // for any hosts of this kind
  std::string here;      // for these hosts
};
CacheKey cache_key(const Situation& situation);

// Throws if the text is not an entry that this release can use.
CacheEntry parse_cache_entry(std::string_view text);
bool is_cache_file(const std::string& name);

// A cache that cannot be read or written, or whose file system hangs, costs a note, never the job.
class Cache {
 public:
  explicit Cache(Settings settings) : settings_(std::move(settings)) {}

  // The entries that may apply, in the order of their claim.
  std::vector<Decision> decisions(const CacheKey& key);
  void store(const CacheKey& key, const Situation& situation, const Decision& decision);

  std::vector<BadMark> bad_marks(const std::string& here);
  void mark_bad(const std::string& here, const BadMark& mark);
  void unmark(const std::string& here, const BadMark& mark);

  // Jobs in which some ranks turned out to lack the library.
  bool is_partial_job(const std::string& job);
  void set_partial_job(const std::string& job, const std::string& about, bool partial);

  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] bool has_hung() const { return !hung_folders_.empty(); }

 private:
  std::optional<CacheEntry> load(const std::string& folder, const std::string& name);
  void save(const std::string& name, CacheEntry entry, int64_t lifetime);
  void remove(const std::string& name);
  // Gives an empty result if the folder does not answer. `work` may then outlive this object, so it owns all it uses.
  template <class Work>
  std::invoke_result_t<Work> in_time(const std::string& folder, Work work);

  Settings settings_;
  Strings hung_folders_;
  Findings findings_;
};

}  // namespace mpitune
