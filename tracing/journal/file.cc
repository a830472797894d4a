#include "tracing/journal/file.h"

#include <fcntl.h>
#include <zlib.h>

#include <cstring>

#include "common/encoding.h"
#include "common/files.h"
#include "tracing/journal/packing.h"

namespace mpitune {
namespace {

constexpr std::string_view kMagic = "mpitunej";
constexpr uint32_t kChunkMark = 0xF5C79ED1;
constexpr uint32_t kLargestChunk = uint32_t{64} << 20U;
constexpr size_t kRecordsInChunk = 4096;
constexpr size_t kLargestRecordsChunk = 16 + kRecordsInChunk * Packer::kMostBytes;
constexpr int kMostRanks = 1 << 22;
constexpr uint32_t kMostEventBuffers = 1 << 16;

enum ChunkType : uint32_t { kHost = 1, kRank = 2, kCommunicator = 3, kRecords = 4 };

struct ChunkHeader {
  uint32_t mark;
  uint32_t type;
  uint32_t size;
  uint32_t checksum;
};

struct RecordsHeader {
  int32_t rank;
  uint32_t event_buffer;
  uint64_t first;
};

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

uint32_t checksum_of(uint32_t type, std::string_view payload) {
  return static_cast<uint32_t>(crc32_z(type, reinterpret_cast<const Bytef*>(payload.data()), payload.size()));
}

void append_chunk(std::string& journal, ChunkType type, std::string_view payload) {
  journal += bytes_of(ChunkHeader{kChunkMark, type, static_cast<uint32_t>(payload.size()), checksum_of(type, payload)});
  journal += payload;
}

std::string chunk(ChunkType type, std::string_view payload) {
  std::string bytes;
  append_chunk(bytes, type, payload);
  return bytes;
}

RecordsHeader records_header(const std::string& payload) {
  RecordsHeader header{};
  if (payload.size() < sizeof header || payload.size() > kLargestRecordsChunk) throw Error("it is damaged");
  std::memcpy(&header, payload.data(), sizeof header);
  if (header.rank < 0 || header.rank >= kMostRanks || header.event_buffer >= kMostEventBuffers)
    throw Error("it is damaged");
  return header;
}

class ChunkFile {
 public:
  explicit ChunkFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_) throw_errno("it cannot be read");
  }

  [[nodiscard]] uint64_t size() const { return static_cast<uint64_t>(lseek(file_.get(), 0, SEEK_END)); }

  // Whether all of them were there.
  bool read(uint64_t offset, size_t count, std::string& bytes) const {
    bytes.resize(count);
    const ssize_t got = pread(file_.get(), bytes.data(), count, static_cast<off_t>(offset));
    bytes.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
    return bytes.size() == count;
  }

  // Returns its type.
  uint32_t read_chunk(uint64_t offset, uint64_t file_size, std::string& payload) const {
    ChunkHeader header{};
    if (!read(offset, sizeof header, payload)) throw Error("it is cut short");
    std::memcpy(&header, payload.data(), sizeof header);
    if (header.mark != kChunkMark || header.size > kLargestChunk) throw Error("it is damaged");
    offset += sizeof header;
    if (offset + header.size > file_size || !read(offset, header.size, payload)) throw Error("it is cut short");
    if (checksum_of(header.type, payload) != header.checksum) throw Error("it is damaged");
    return header.type;
  }

  [[nodiscard]] uint64_t next_mark(uint64_t offset) const {
    constexpr size_t kStep = 4096;
    for (std::string bytes;; offset += kStep) {
      const bool more = read(offset, kStep + sizeof kChunkMark, bytes);
      if (const size_t found = bytes.find(bytes_of(kChunkMark)); found != std::string::npos) return offset + found;
      if (!more) return size();
    }
  }

 private:
  Fd file_;
};

RankMetadata decode_rank(const std::string& payload) {
  auto metadata = decode<RankMetadata>(payload);
  bool sound = metadata.rank >= 0 && metadata.rank < metadata.ranks && metadata.ranks <= kMostRanks &&
               metadata.last_seen < kLatestTime;
  for (const auto& span : metadata.spans) sound &= span.begin < kLatestTime && span.end < kLatestTime;
  for (const auto& finding : metadata.findings) sound &= finding.time < kLatestTime;
  if (!sound) throw Error("it is damaged");
  return metadata;
}

HostMetadata decode_host(const std::string& payload) {
  auto host = decode<HostMetadata>(payload);
  constexpr auto kLimit = static_cast<int64_t>(kLatestTime);
  host.wall_offset_ns = std::clamp(host.wall_offset_ns, -kLimit, kLimit);
  return host;
}

}  // namespace

std::string journal_header(const HostMetadata& host) {
  return std::string(kMagic).append(bytes_of(kJournalFormat)) + journal_chunk(host);
}

std::string journal_chunk(const HostMetadata& host) { return chunk(kHost, encode(host)); }

std::string journal_chunk(const RankMetadata& rank) { return chunk(kRank, encode(rank)); }

std::string journal_chunk(const CommunicatorMetadata& communicator) {
  return chunk(kCommunicator, encode(communicator));
}

std::string journal_chunk(int rank, uint32_t event_buffer, const EventBuffer::Slice& slice) {
  std::string bytes;
  append_records(bytes, rank, event_buffer, slice.first, slice.records, nullptr);
  return bytes;
}

void append_records(std::string& journal, int rank, uint32_t event_buffer, uint64_t first,
                    std::span<const Record> records, const TickScale* scale) {
  thread_local std::vector<char> payload(kLargestRecordsChunk);
  TickScale::Stretch stretch{};
  for (size_t done = 0; done < records.size(); done += kRecordsInChunk) {
    const RecordsHeader header{rank, event_buffer, first + done};
    std::memcpy(payload.data(), &header, sizeof header);
    Packer packer(payload.data() + sizeof header);
    for (const Record& record : records.subspan(done, std::min(kRecordsInChunk, records.size() - done))) {
      if (scale != nullptr && !stretch.holds(record.time)) stretch = scale->stretch_at(record.time);
      packer.add(record, scale != nullptr ? stretch.ns_at(record.time) : record.time);
    }
    append_chunk(journal, kRecords, {payload.data(), static_cast<size_t>(packer.end() - payload.data())});
  }
}

Journal::Journal(const std::string& path) : path_(path) {
  if (!is_regular_file(path)) throw Error("it is not a file");
  const ChunkFile file(path);
  const uint64_t size = file.size();
  std::string payload;
  const bool known = file.read(0, kMagic.size() + sizeof kJournalFormat, payload) && payload.starts_with(kMagic);
  if (known && !payload.ends_with(bytes_of(kJournalFormat))) throw Error("it is of a later format");
  uint64_t lost = 0;
  uint64_t read_in_vain = 0;  // limited, since false marks could make us read the rest of the file again and again
  std::string first_loss;
  for (uint64_t offset = known ? payload.size() : 0; offset < size;) {
    try {
      const uint32_t type = file.read_chunk(offset, size, payload);
      index_chunk(type, payload, offset + sizeof(ChunkHeader));
      offset += sizeof(ChunkHeader) + payload.size();
    } catch (const std::exception& error) {
      read_in_vain += payload.size();
      const uint64_t next = read_in_vain > 4 * size + kLargestChunk ? size : file.next_mark(offset + 1);
      if (lost == 0) first_loss = fmt::format("from byte {} on: {}", offset, error.what());
      lost += next - offset;
      last_damage_ = offset = next;
    }
  }
  if (!known && ranks_.empty() && pieces_.empty()) throw Error("it is not a journal");
  if (lost != 0) damage_ = fmt::format("{} of its {} bytes could not be read, {}", lost, size, first_loss);
  if (lost == 0 && lacks_host_) damage_ = "it is cut short";
  for (const auto& [rank, event_buffers] : pieces_)
    ranks_.try_emplace(rank, RankMetadata{.rank = rank, .ranks = rank + 1});
  if (lacks_host_) host_.name = base_name(path).substr(0, base_name(path).find('.'));
}

// Chunks of other types are a later release's additions, and are passed over.
void Journal::index_chunk(uint32_t type, const std::string& payload, uint64_t offset) {
  if (type == kHost) {
    host_ = decode_host(payload);
    lacks_host_ = false;
  } else if (type == kRank) {
    RankMetadata metadata = decode_rank(payload);
    ranks_[metadata.rank] = std::move(metadata);
  } else if (type == kCommunicator) {
    communicators_.push_back(decode<CommunicatorMetadata>(payload));
  } else if (type == kRecords) {
    const RecordsHeader header = records_header(payload);
    pieces_[header.rank][header.event_buffer].push_back({offset, static_cast<uint32_t>(payload.size())});
  }
}

void Journal::borrow_host(const HostMetadata& other) {
  host_ = {host_.name, other.run, other.wall_offset_ns, other.wants_trace, other.functions};
}

std::vector<uint32_t> Journal::event_buffers(int rank) const {
  std::vector<uint32_t> numbers;
  if (!pieces_.contains(rank)) return numbers;
  for (const auto& event_buffer : pieces_.at(rank)) numbers.push_back(event_buffer.first);
  return numbers;
}

std::span<const Journal::Piece> Journal::pieces(int rank, uint32_t event_buffer) const {
  if (!pieces_.contains(rank) || !pieces_.at(rank).contains(event_buffer)) return {};
  return pieces_.at(rank).at(event_buffer);
}

bool Journal::may_lack_end(int rank) const {
  if (!pieces_.contains(rank)) return last_damage_ != 0;
  return any(pieces_.at(rank),
             [this](const auto& event_buffer) { return event_buffer.second.back().offset < last_damage_; });
}

void Journal::read_piece(Piece piece, EventBuffer::Slice& slice) const {
  std::string payload;
  if (!ChunkFile(path_).read(piece.offset, piece.size, payload)) throw Error(path_ + " has changed while it was read");
  slice.first = records_header(payload).first;
  slice.records.clear();
  try {
    Packer::unpack(std::string_view(payload).substr(sizeof(RecordsHeader)), slice.records);
  } catch (const Error&) {
    // Its checksum was right, so it was written like this. The records that it lacks show as a gap.
  }
}

void Journal::read_records(int rank, uint32_t event_buffer,
                           const std::function<void(const EventBuffer::Slice&)>& take) const {
  EventBuffer::Slice slice;
  for (const Piece piece : pieces(rank, event_buffer)) {
    read_piece(piece, slice);
    take(slice);
  }
}

}  // namespace mpitune
