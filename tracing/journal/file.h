// A host's journal on disk. docs/traces.md describes the format.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "tracing/journal/metadata.h"
#include "tracing/journal/tick_scale.h"

namespace mpitune {

constexpr uint32_t kJournalFormat = 1;
// Later times can only come from damage, and would overflow the converter's sums.
constexpr uint64_t kLatestTime = uint64_t{1} << 61U;

// Bytes to append to a journal. A later metadata of the host or of a rank replaces an earlier one.
std::string journal_header(const HostMetadata& host);
std::string journal_chunk(const HostMetadata& host);
std::string journal_chunk(const RankMetadata& rank);
std::string journal_chunk(const CommunicatorMetadata& communicator);
std::string journal_chunk(int rank, uint32_t event_buffer, const EventBuffer::Slice& slice);
// The same without a copy. `first` records came before these. With a scale, their times are the counter's ticks.
void append_records(std::string& journal, int rank, uint32_t event_buffer, uint64_t first,
                    std::span<const Record> records, const TickScale* scale);

// Reads the metadata at once and the records on demand, so a large journal needs little memory and keeps no file open.
class Journal {
 public:
  // Where some of an event buffer's records are.
  struct Piece {
    uint64_t offset;
    uint32_t size;
  };

  // Throws if the file is no journal at all. Otherwise it keeps every chunk that is sound.
  explicit Journal(const std::string& path);

  [[nodiscard]] const HostMetadata& host() const { return host_; }
  [[nodiscard]] const std::map<int, RankMetadata>& ranks() const { return ranks_; }
  [[nodiscard]] const std::vector<CommunicatorMetadata>& communicators() const { return communicators_; }
  // What could not be read, or "".
  [[nodiscard]] const std::string& damage() const { return damage_; }
  [[nodiscard]] std::vector<uint32_t> event_buffers(int rank) const;
  void read_records(int rank, uint32_t event_buffer, const std::function<void(const EventBuffer::Slice&)>& take) const;

  [[nodiscard]] std::span<const Piece> pieces(int rank, uint32_t event_buffer) const;
  void read_piece(Piece piece, EventBuffer::Slice& slice) const;
  // Whether the rank's last records, or a whole event buffer, may be in what could not be read.
  [[nodiscard]] bool may_lack_end(int rank) const;
  // Without its own metadata, its records mean nothing. The hosts of a job have the same table of functions.
  [[nodiscard]] bool lacks_host() const { return lacks_host_; }
  void borrow_host(const HostMetadata& other);

 private:
  void index_chunk(uint32_t type, const std::string& payload, uint64_t offset);

  std::string path_;
  HostMetadata host_;
  bool lacks_host_ = true;
  std::map<int, RankMetadata> ranks_;
  std::vector<CommunicatorMetadata> communicators_;
  std::map<int, std::map<uint32_t, std::vector<Piece>>> pieces_;
  std::string damage_;
  uint64_t last_damage_ = 0;
};

}  // namespace mpitune
