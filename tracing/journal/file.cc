#include "tracing/journal/file.h"

#include <zlib.h>

#include <cstring>
#include <fstream>

#include "common/files.h"
#include "common/json.h"

namespace mpitune {
namespace {

constexpr std::string_view kMagic = "mpitunej";
constexpr uint32_t kLargestChunk = uint32_t{64} << 20U;

enum ChunkType : uint32_t { kHost = 1, kRank = 2, kCommunicator = 3, kRecords = 4 };

struct ChunkHeader {
  uint32_t type;
  uint32_t size;
  uint32_t checksum;
};

struct RecordsHeader {
  int32_t rank;
  uint32_t lane;
  uint64_t first;
};

template <class Plain>
std::string bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

uint32_t checksum_of(uint32_t type, std::string_view payload) {
  return static_cast<uint32_t>(crc32_z(type, reinterpret_cast<const Bytef*>(payload.data()), payload.size()));
}

std::string chunk(ChunkType type, std::string_view payload) {
  return bytes_of(ChunkHeader{type, static_cast<uint32_t>(payload.size()), checksum_of(type, payload)}).append(payload);
}

uint32_t read_chunk(std::istream& file, std::string& payload) {
  ChunkHeader header{};
  if (!file.read(reinterpret_cast<char*>(&header), sizeof header)) throw Error("it is cut short");
  if (header.size > kLargestChunk) throw Error("it is damaged");
  payload.resize(header.size);
  if (!file.read(payload.data(), header.size)) throw Error("it is cut short");
  if (checksum_of(header.type, payload) != header.checksum) throw Error("it is damaged");
  return header.type;
}

RecordsHeader records_header(const std::string& payload) {
  RecordsHeader header{};
  if (payload.size() < sizeof header) throw Error("it is damaged");
  std::memcpy(&header, payload.data(), sizeof header);
  return header;
}

}  // namespace

std::string journal_header(const HostNote& host) {
  return std::string(kMagic) + bytes_of(kJournalFormat) + chunk(kHost, encode(host));
}

std::string journal_chunk(const RankNote& rank) { return chunk(kRank, encode(rank)); }

std::string journal_chunk(const CommunicatorNote& communicator) { return chunk(kCommunicator, encode(communicator)); }

std::string journal_chunk(int rank, uint32_t lane, const Lane::Slice& slice) {
  std::string payload = bytes_of(RecordsHeader{rank, lane, slice.first});
  payload.append(reinterpret_cast<const char*>(slice.records.data()), slice.records.size() * sizeof(Record));
  return chunk(kRecords, payload);
}

Journal::Journal(const std::string& path) : path_(path) {
  if (!is_regular_file(path)) throw Error("it is not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw_errno("it cannot be read");
  std::string payload(kMagic.size() + sizeof kJournalFormat, '\0');
  file.read(payload.data(), std::ssize(payload));
  if (!payload.starts_with(kMagic)) throw Error("it is not a journal");
  if (!payload.ends_with(bytes_of(kJournalFormat))) throw Error("it is of a later format");
  if (read_chunk(file, payload) != kHost) throw Error("it is damaged");
  host_ = decode<HostNote>(payload);
  while (file.peek() != EOF) {
    const auto offset = static_cast<uint64_t>(file.tellg());
    try {
      const uint32_t type = read_chunk(file, payload);
      index_chunk(type, payload, offset);
    } catch (const std::exception& error) {
      damage_ = fmt::format("nothing after byte {} could be read: {}", offset, error.what());
      break;
    }
  }
}

// Chunks of other types are a later release's additions, and are passed over.
void Journal::index_chunk(uint32_t type, const std::string& payload, uint64_t offset) {
  if (type == kRank) {
    auto note = decode<RankNote>(payload);
    if (note.rank < 0 || note.rank >= note.ranks || note.ranks > (1 << 22)) throw Error("it is damaged");
    ranks_[note.rank] = std::move(note);
  } else if (type == kCommunicator) {
    communicators_.push_back(decode<CommunicatorNote>(payload));
  } else if (type == kRecords) {
    const RecordsHeader header = records_header(payload);
    offsets_[header.rank][header.lane].push_back(offset);
  }
}

std::vector<uint32_t> Journal::lanes(int rank) const {
  std::vector<uint32_t> numbers;
  if (!offsets_.contains(rank)) return numbers;
  for (const auto& lane : offsets_.at(rank)) numbers.push_back(lane.first);
  return numbers;
}

void Journal::read_records(int rank, uint32_t lane, const std::function<void(const Lane::Slice&)>& take) const {
  if (!has(lanes(rank), lane)) return;
  std::ifstream file(path_, std::ios::binary);
  std::string payload;
  Lane::Slice slice;
  for (const uint64_t offset : offsets_.at(rank).at(lane)) {
    file.seekg(static_cast<std::streamoff>(offset));
    read_chunk(file, payload);
    slice.first = records_header(payload).first;
    slice.records.resize((payload.size() - sizeof(RecordsHeader)) / sizeof(Record));
    std::copy_n(payload.data() + sizeof(RecordsHeader), slice.records.size() * sizeof(Record),
                reinterpret_cast<char*>(slice.records.data()));
    take(slice);
  }
}

}  // namespace mpitune
