#include "daemon/recorder/journal_writer.h"

#include <fcntl.h>

#include <set>

#include "common/files.h"
#include "daemon/recorder/surroundings.h"
#include "tracing/journal/file.h"
#include "tracing/journal/totals.h"

namespace mpitune {
namespace {

constexpr size_t kLargestWrite = size_t{1} << 20U;
constexpr uint64_t kShortestSampleNs = 50'000'000;

bool has_left_init(const WatchedRank& rank) {
  return !rank.event_buffers.empty() && !rank.metadata.spans.empty() && rank.metadata.spans[0].end != 0;
}

std::vector<uint64_t> ends_of(const std::vector<const EventBuffer*>& event_buffers) {
  std::vector<uint64_t> ends;
  ends.reserve(event_buffers.size());
  for (const EventBuffer* event_buffer : event_buffers) ends.push_back(event_buffer->written());
  return ends;
}

// Those that are used, and those that they were made from. A parent is defined before its children.
std::string communicator_chunks(const WatchedRank& rank, const std::set<uint32_t>& used) {
  std::vector<const CommunicatorMetadata*> wanted;
  std::set<uint64_t> parents;
  for (auto entry = rank.communicators.rbegin(); entry != rank.communicators.rend(); ++entry) {
    const CommunicatorMetadata& metadata = entry->second;
    if (parents.erase(metadata.id) == 0 && !used.contains(metadata.number)) continue;
    wanted.push_back(&metadata);
    if (metadata.parent != 0) parents.insert(metadata.parent);
  }
  std::string bytes;
  for (auto metadata = wanted.rbegin(); metadata != wanted.rend(); ++metadata) bytes += journal_chunk(**metadata);
  return bytes;
}

}  // namespace

JournalWriter::JournalWriter(const Hello& job, std::list<WatchedRank>& ranks, FileThread& files)
    : ranks_(ranks),
      host_{.name = job.host,
            .run = job.launcher.run,
            .wall_offset_ns = wall_offset_ns(),
            .wants_trace = job.settings.trace != Trace::kOff,
            .functions = job.table.functions,
            .tunes_collectives = job.settings.collectives != Collectives::kOff,
            .is_strict = job.settings.is_strict(),
            .keeps_only_findings = job.settings.keep == Keep::kFindings,
            .suppressions = job.settings.suppressions,
            .origin = JobOrigin::here(name_of(job.settings.mode))},
      files_(files) {
  read_clocks();
}

void JournalWriter::open(const std::string& path) {
  file_ = files_.run([path] {
    auto file = std::make_shared<Fd>(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644));
    if (!*file) throw_errno("cannot write " + path);
    return file;
  });
  pending_ = journal_header(host_) + pending_;
  path_ = path;
}

void JournalWriter::add_communicator(WatchedRank& rank, const CommunicatorMetadata& metadata) {
  if (file_) pending_ += journal_chunk(metadata);
  constexpr size_t kMostNames = 512;
  if (rank.communicator_names.size() < kMostNames)
    rank.communicator_names[communicator_label(metadata.members, metadata.remote, metadata.name)] = metadata.name;
  rank.communicators[metadata.number] = metadata;
  if (rank.communicators.size() > kCommunicatorsKept) rank.communicators.erase(rank.communicators.begin());
}

void JournalWriter::take_queued_communicators(WatchedRank& rank) {
  if (rank.event_buffers.empty()) return;
  NewCommunicators& queue = rank.event_buffers[0].event_buffer.new_communicators();
  CommunicatorMetadata metadata{.rank = rank.metadata.rank};
  // A rank may make them as fast as they are taken.
  for (size_t taken = 0; taken < NewCommunicators::kCapacity && queue.pop(metadata); ++taken)
    add_communicator(rank, metadata);
}

void JournalWriter::set_cpu_tree(CpuTree tree) {
  host_.cpu_tree = std::move(tree);
  if (!file_) return;
  HostMetadata so_far = host_;
  so_far.in_step.clear();
  pending_ += journal_chunk(so_far);
}

void JournalWriter::write_pending() {
  if (!pending_.empty())
    files_.run([file = file_, bytes = std::exchange(pending_, {})] { write_all(file->get(), bytes); });
}

void JournalWriter::close() {
  read_clocks();
  append_new(true);
  pending_ = journal_chunk(host_);
  write_pending();
  files_.run([file = std::exchange(file_, nullptr), path = path_] {
    // NFS reports a full disk only at the close.
    if (::close(file->release()) != 0) throw_errno("cannot write " + path);
  });
}

void JournalWriter::give_up() {
  file_.reset();
  pending_.clear();
}

const TickScale* JournalWriter::scale_for(const EventBuffer& event_buffer) const {
  return event_buffer.clock() == EventBuffer::Clock::kCounter ? &scale_ : nullptr;
}

// When a rank has its share of samples, every other one goes, and they are taken half as often.
void JournalWriter::sample_activities() {
  const uint64_t now = clock_ns();
  for (WatchedRank& rank : ranks_) {
    if (!rank.is_live() || !has_left_init(rank)) continue;
    const size_t most = std::clamp((1 << 19) / rank.metadata.ranks, 8, 256);
    std::vector<ActivitySample>& samples = rank.activity;
    const uint64_t since_init = now - std::min(now, rank.metadata.spans[0].end);
    const uint64_t last = samples.empty() ? 0 : samples.back()[0];
    if (since_init < last + std::max(kShortestSampleNs, last / (samples.size() + 1) * 9 / 10)) continue;
    if (scale_.points() < 3) read_clocks();
    samples.push_back(sample_activity(rank.metadata, rank.event_buffers[0].event_buffer, host_.functions, scale_, now));
    if (samples.size() < most) continue;
    size_t place = 0;
    std::erase_if(samples, [&](const ActivitySample& /*sample*/) { return (samples.size() - place++) % 2 == 0; });
  }
}

void JournalWriter::complete_profile(WatchedRank& rank) {
  RankMetadata& metadata = rank.metadata;
  if (!has_left_init(rank)) return;
  Profile& profile = metadata.profile;
  profile.activity = rank.activity;
  profile.activity.push_back(
      sample_activity(metadata, rank.event_buffers[0].event_buffer, host_.functions, scale_, metadata.last_seen));
  for (const WaitTotal& wait : profile.waits) {
    if (rank.communicator_names.contains(wait.communicator))
      profile.communicator_names[std::to_string(wait.communicator)] = rank.communicator_names.at(wait.communicator);
  }
  // This process has the environment of its first rank, from before mpitune changed any.
  if (metadata.rank != 0) return;
  host_.settings = settings_for_speed(current_environment());
  if (std::ssize(ranks_) < metadata.ranks && host_.links.empty()) host_.links = describe_links(host_.settings);
}

RankMetadata JournalWriter::with_totals(const WatchedRank& rank) const {
  RankMetadata metadata = rank.metadata;
  if (rank.is_live()) metadata.last_seen = clock_ns();
  TickScale scale = scale_;
  scale.add(TickScale::read_both());
  sum_calls(metadata, rank.all_event_buffers(), host_.functions, scale);
  return metadata;
}

std::vector<uint64_t> JournalWriter::refresh(WatchedRank& rank) {
  if (rank.is_live()) rank.metadata.last_seen = clock_ns();
  rank.metadata_changed = false;
  const std::vector<const EventBuffer*> event_buffers = rank.all_event_buffers();
  sum_calls(rank.metadata, event_buffers, host_.functions, scale_);
  complete_profile(rank);
  std::erase(host_.in_step, rank.metadata.rank);
  std::vector<uint64_t> ends = ends_of(event_buffers);
  for (int tries = 0; tries < 3; ++tries) {
    rank.metadata.traffic = sum_traffic(event_buffers);
    if (const auto before = std::exchange(ends, ends_of(event_buffers));
        before == ends && !any(event_buffers, may_lack_a_count)) {
      host_.in_step.push_back(rank.metadata.rank);
      break;
    }
  }
  read_clocks();
  return ends;
}

std::string JournalWriter::latest(uint64_t records, bool is_brief) {
  std::string bytes;
  for (auto& rank : ranks_) {
    if (!rank.greeted) continue;
    const std::vector<uint64_t> ends = refresh(rank);
    take_queued_communicators(rank);
    std::set<uint32_t> used;
    for (uint32_t number = 0; host_.wants_trace && number < ends.size(); ++number) {
      const EventBuffer& event_buffer = rank.event_buffers[number].event_buffer;
      if (!event_buffer.is_recorded()) continue;
      const uint64_t end = ends[number];
      auto slice = event_buffer.read(end - std::min(end, records));
      // A thread that is still running may have overwritten all of them by now.
      if (slice.first < end) slice.records.resize(std::min<uint64_t>(slice.records.size(), end - slice.first));
      if (slice.first + slice.records.size() != end) std::erase(host_.in_step, rank.metadata.rank);
      append_records(bytes, rank.metadata.rank, number, slice.first, slice.records, scale_for(event_buffer));
      for (const auto& record : slice.records) {
        used.insert(record.communicator);
        if (record.kind == RecordKind::kWindowSync) used.insert(static_cast<uint32_t>(record.second));
      }
    }
    if (is_brief) {
      rank.metadata.sites.clear();  // all are summed anew each time
      rank.metadata.profile.waits.clear();
      rank.metadata.profile.callers.clear();
      rank.metadata.profile.accesses.clear();
      rank.metadata.traffic.clear();
      std::erase(host_.in_step, rank.metadata.rank);
    }
    bytes += journal_chunk(rank.metadata) + communicator_chunks(rank, used);
  }
  // Damage to the host's metadata would cost all the records, so it stands twice.
  return journal_header(host_) + bytes + journal_chunk(host_);
}

void JournalWriter::append_events(int rank, uint32_t number, EventBuffer& event_buffer, uint64_t until) {
  for (uint64_t next = event_buffer.consumed(); next < until; event_buffer.consume(next)) {
    // The ring wraps at a multiple of this, so these records lie in a row.
    const uint64_t end = std::min(until, (next / EventBuffer::kFlightRecords + 1) * EventBuffer::kFlightRecords);
    const size_t before = pending_.size();
    append_records(pending_, rank, number, next, {&event_buffer.record(next), end - next}, scale_for(event_buffer));
    std::atomic_thread_fence(std::memory_order_acquire);
    if (!event_buffer.is_lossless()) {  // its thread no longer waits for us, and may have overwritten them
      pending_.resize(before);
      const auto slice = event_buffer.read(next);
      append_records(pending_, rank, number, slice.first, slice.records, scale_for(event_buffer));
      return event_buffer.consume(slice.first + slice.records.size());
    }
    next = end;
  }
}

void JournalWriter::append_new(bool all_metadata) {
  for (auto& rank : ranks_) {
    if (!rank.greeted) continue;
    const bool with_metadata = all_metadata || rank.metadata_changed;
    const std::vector<uint64_t> ends = with_metadata ? refresh(rank) : ends_of(rank.all_event_buffers());
    take_queued_communicators(rank);
    read_clocks();
    for (uint32_t number = 0; number < ends.size(); ++number) {
      EventBuffer& event_buffer = rank.event_buffers[number].event_buffer;
      if (event_buffer.is_recorded()) append_events(rank.metadata.rank, number, event_buffer, ends[number]);
    }
    // After the records, so that a journal which is cut short never claims that it is whole.
    if (with_metadata) pending_ += journal_chunk(rank.metadata);
    if (pending_.size() > kLargestWrite) write_pending();
  }
  write_pending();
}

}  // namespace mpitune
