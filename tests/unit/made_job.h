// Journals of jobs that never ran, for tests and benchmarks of the converter.
#pragma once

#include <functional>

#include "common/files.h"
#include "tracing/journal/file.h"

namespace mpitune {

class MadeJob {
 public:
  enum Function : uint16_t {
    kSend,
    kRecv,
    kIsend,
    kIrecv,
    kWait,
    kIsendrecv,
    kAllreduce,
    kBcast,
    kIgatherv,
    kCommSplit,
    kCommFree,
    kWinAllocate,
    kWinFree,
    kFence,
    kLock,
    kUnlock,
    kStart,
    kComplete,
    kPut,
    kRget,
    kFetch,
    kIprobe,
    kCommIdup,
    kStartall,
    kBcastInit,
    kAllreduceInit,
  };
  static constexpr uint32_t kWorld = 1;
  static constexpr uint64_t kWorldId = 77;
  static constexpr uint64_t kStarted = 1'000'000'000;

  struct Rank {
    RankMetadata metadata;
    std::vector<CommunicatorMetadata> communicators;
    std::map<uint32_t, std::vector<EventBuffer::Slice>> event_buffers;
    bool in_step = true;
    bool is_paused = false;
    uint32_t event_buffer = 0;
    std::map<int, PeerTotal> traffic;

    std::vector<Record>& records() { return event_buffers.try_emplace(event_buffer, 1).first->second.back().records; }
  };
  struct Host {
    int64_t wall_offset = 1'700'000'000'000'000'000;
    std::function<uint64_t(uint64_t)> clock = [](uint64_t time) { return time; };
    CpuTree cpu_tree;
  };

  explicit MadeJob(int size, int ranks_on_host = INT32_MAX)
      : ranks(size), hosts((size - 1) / ranks_on_host + 1), ranks_on_host_(ranks_on_host) {
    for (int rank = 0; rank < size; ++rank) {
      ranks[rank].metadata = {.rank = rank, .ranks = size, .program = "made", .spans = {{"MPI_Init", 1, kStarted}}};
      ranks[rank].metadata.exit_state = ExitState::kFinalized;
      ranks[rank].communicators = {{rank, kWorld, kWorldId, "MPI_COMM_WORLD", fmt::format("0-{}", size - 1)}};
    }
  }

  static std::vector<FunctionInfo> functions() {
    using enum Role;
    return {{"MPI_Send", kPointToPoint},         {"MPI_Recv", kPointToPoint},
            {"MPI_Isend", kPointToPoint},        {"MPI_Irecv", kPointToPoint},
            {"MPI_Waitall", kCompletion},        {"MPI_Isendrecv", kPointToPoint},
            {"MPI_Allreduce", Role::kAllreduce}, {"MPI_Bcast_c", kBroadcast},
            {"MPI_Igatherv", kGather},           {"MPI_Comm_split", kNewCommunicator},
            {"MPI_Comm_free", kOther},           {"MPI_Win_allocate", kWindowAllocate},
            {"MPI_Win_free", kWindowFree},       {"MPI_Win_fence", kWindowSync},
            {"MPI_Win_lock", kWindowSync},       {"MPI_Win_unlock", kWindowSync},
            {"MPI_Win_start", kWindowSync},      {"MPI_Win_complete", kWindowSync},
            {"MPI_Put", kWindowAccess},          {"MPI_Rget", kWindowAccess},
            {"MPI_Fetch_and_op", kWindowAccess}, {"MPI_Iprobe", kPointToPoint},
            {"MPI_Comm_idup", kNewCommunicator}, {"MPI_Startall", kPointToPoint},
            {"MPI_Bcast_init", kBroadcast},      {"MPI_Allreduce_init", Role::kAllreduce}};
  }

  // Each record takes a step of the job's time. Returns that of the last one inside the call.
  uint64_t call(int rank, Function function, std::initializer_list<Record> inside = {}, Record leave = {},
                Record enter = {}) {
    enter.kind = RecordKind::kEnter;
    leave.kind = RecordKind::kLeave;
    add(rank, function, enter);
    for (const Record& record : inside) add(rank, function, record);
    const uint64_t time = now;
    add(rank, function, leave);
    return time;
  }
  void add(int rank, uint16_t function, Record record) {
    Rank& own = ranks[rank];
    record.time = now += step;
    if (record.function == 0) record.function = function;
    if (!own.is_paused) own.records().push_back(record);
    if (record.kind != RecordKind::kSend && record.kind != RecordKind::kReceive) return;
    PeerTotal& total = own.traffic[record.peer];
    const bool sends = record.kind == RecordKind::kSend;
    total.peer = record.peer;
    ++(sends ? total.sent : total.received);
    (sends ? total.sent_envelopes : total.received_envelopes) += kWorldId << 32U | static_cast<uint32_t>(record.tag);
    total.sent_bytes += sends ? record.first : 0;
  }
  uint64_t send(int from, int to, int tag = 0, uint64_t bytes = 8, uint64_t request = 0) {
    return call(from, request != 0 ? kIsend : kSend, {{0, RecordKind::kSend, 0, kWorld, to, tag, bytes, request}});
  }
  void post(int at, uint64_t request, int from = kAny, int tag = kAny) {
    call(at, kIrecv, {{0, RecordKind::kReceivePosted, 0, kWorld, from, tag, 0, request}});
  }
  uint64_t receive(int at, int from, int tag = 0, uint64_t bytes = 8, uint64_t request = 0) {
    return call(at, request != 0 ? kWait : kRecv, {{0, RecordKind::kReceive, 0, kWorld, from, tag, bytes, request}});
  }
  void allreduce() {
    ++collectives_;
    for (int rank = 0; rank < std::ssize(ranks); ++rank)
      add(rank, kAllreduce, {0, RecordKind::kEnter, 0, kWorld, kNoPeer, 0, 0, collectives_});
    for (int rank = 0; rank < std::ssize(ranks); ++rank)
      add(rank, kAllreduce, {0, RecordKind::kLeave, 0, kWorld, kNoPeer, 0, 8, 8});
  }
  void pause(int rank, bool pauses) {
    ranks[rank].is_paused = false;
    add(rank, 0, {0, pauses ? RecordKind::kPause : RecordKind::kResume});
    ranks[rank].is_paused = pauses;
  }
  // Takes records out of the first event buffer's last slice.
  void lose(int rank, size_t from, size_t to) {
    auto& slices = ranks[rank].event_buffers[0];
    if (slices.empty()) return;
    auto& records = slices.back().records;
    to = std::min(to, records.size());
    EventBuffer::Slice rest{slices.back().first + to, {records.begin() + static_cast<ptrdiff_t>(to), records.end()}};
    records.resize(std::min(from, to));
    // What is lost at the very end leaves no trace but in the totals, which then are older too.
    ranks[rank].in_step &= !rest.records.empty();
    if (rest.records.empty()) ranks[rank].metadata.exit_state = ExitState::kRunning;
    slices.push_back(std::move(rest));
  }

  // The records so far, which are then forgotten.
  std::string take_records(int host) {
    std::string bytes;
    for (Rank& rank : ranks_of(host)) {
      for (auto& [event_buffer, slices] : rank.event_buffers) {
        for (auto& slice : slices) {
          for (Record& record : slice.records) record.time = hosts[host].clock(record.time);
          bytes += journal_chunk(rank.metadata.rank, event_buffer, slice);
        }
        slices = {{slices.back().first + slices.back().records.size()}};
      }
    }
    return bytes;
  }
  std::string header(int host) {
    HostMetadata metadata{fmt::format("node{}", host), "run", hosts[host].wall_offset, true, functions(),
                          hosts[host].cpu_tree};
    for (const Rank& rank : ranks_of(host)) {
      if (rank.in_step) metadata.in_step.push_back(rank.metadata.rank);
    }
    return journal_header(metadata);
  }
  std::string notes(int host) {
    std::string bytes;
    for (const Rank& rank : ranks_of(host)) {
      RankMetadata metadata = rank.metadata;
      metadata.last_seen = hosts[host].clock(now);
      for (Span& span : metadata.spans) span.end = span.end != 0 ? hosts[host].clock(span.end) : 0;
      for (const auto& total : rank.traffic) metadata.traffic.push_back(total.second);
      for (const auto& communicator : rank.communicators) bytes += journal_chunk(communicator);
      bytes += journal_chunk(metadata);
    }
    return bytes;
  }
  static std::string path(const std::string& folder, int host) {
    return fmt::format("{}/journals/node{}.journal", folder, host);
  }
  void write(const std::string& folder) {
    make_folders(folder + "/journals");
    for (int host = 0; host < std::ssize(hosts); ++host)
      replace_file(path(folder, host), header(host) + take_records(host) + notes(host));
  }

  std::vector<Rank> ranks;
  std::vector<Host> hosts;
  uint64_t now = kStarted;
  uint64_t step = 1000;

 private:
  std::span<Rank> ranks_of(int host) {
    const size_t first = static_cast<size_t>(host) * ranks_on_host_;
    return std::span(ranks).subspan(first, std::min<size_t>(ranks_on_host_, ranks.size() - first));
  }

  int ranks_on_host_;
  uint64_t collectives_ = 0;
};

}  // namespace mpitune
