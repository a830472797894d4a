// A host's journal on disk. docs/traces.md describes the format.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "tracing/journal/notes.h"

namespace mpitune {

constexpr uint32_t kJournalFormat = 1;

// Bytes to append to a journal. A later note of a rank replaces an earlier one.
std::string journal_header(const HostNote& host);
std::string journal_chunk(const RankNote& rank);
std::string journal_chunk(const CommunicatorNote& communicator);
std::string journal_chunk(int rank, uint32_t lane, const Lane::Slice& slice);

// Reads the notes at once and the records on demand, so a large journal needs little memory.
class Journal {
 public:
  // Throws if the file is no journal at all. Otherwise it keeps what comes before any damage.
  explicit Journal(const std::string& path);

  [[nodiscard]] const HostNote& host() const { return host_; }
  [[nodiscard]] const std::map<int, RankNote>& ranks() const { return ranks_; }
  [[nodiscard]] const std::vector<CommunicatorNote>& communicators() const { return communicators_; }
  // What could not be read, or "".
  [[nodiscard]] const std::string& damage() const { return damage_; }
  [[nodiscard]] std::vector<uint32_t> lanes(int rank) const;
  void read_records(int rank, uint32_t lane, const std::function<void(const Lane::Slice&)>& take) const;

 private:
  void index_chunk(uint32_t type, const std::string& payload, uint64_t offset);

  std::string path_;
  HostNote host_;
  std::map<int, RankNote> ranks_;
  std::vector<CommunicatorNote> communicators_;
  std::map<int, std::map<uint32_t, std::vector<uint64_t>>> offsets_;
  std::string damage_;
};

}  // namespace mpitune
