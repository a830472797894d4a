#include "tracing/perfetto/perfetto.h"

#include <fcntl.h>
#include <unistd.h>

#include <mutex>

#include "common/error.h"
#include "common/fd.h"
#include "common/files.h"
#include "tracing/events/stream.h"
#include "tracing/perfetto/packets.h"

namespace mpitune {
namespace {

using perfetto::Event;

// What the ranks' writers share.
struct PerfettoFile {
  Fd file;
  std::vector<bool> is_selected;  // by rank
  events::Time origin = 0;
  events::Time from = 0;
  events::Time to = 0;
  std::mutex lock;

  void write(std::string& packets) {
    const std::lock_guard held(lock);
    write_all(file.get(), packets);
    packets.clear();
  }
};

class PerfettoRank final : public events::RankReader {
 public:
  PerfettoRank(PerfettoFile& out, const events::RankInfo& rank, const std::string& host)
      : out_(out), rank_(rank), open_(rank.threads), lost_since_(rank.threads) {
    // Perfetto takes process 0 for the kernel's idle task, and tells threads apart by their ids alone.
    constexpr uint32_t kFirstLaterThread = 1U << 24U;
    const int pid = rank.rank + 1;
    perfetto::add_process(packets_, track(0), pid,
                          fmt::format("rank {}{}{}", rank.rank, host.empty() ? "" : " on ", host));
    for (uint32_t thread = 0; thread < rank.threads; ++thread) {
      const uint32_t tid = thread == 0 ? pid : kFirstLaterThread + (rank.rank * 1024U + thread) % (1U << 30U);
      perfetto::add_thread(packets_, track(1 + thread), pid, static_cast<int>(tid), fmt::format("thread {}", thread));
      for (size_t counter = 0; counter < rank.counters.size(); ++counter) {
        perfetto::add_counter_track(packets_, counter_track(thread, counter), track(0),
                                    fmt::format("{} of thread {}", rank.counters[counter], thread));
      }
    }
  }

  void enter(events::At at, const events::Call& call) override {
    Event& slice = begin(at, call.function->info->name);
    if (call.source == nullptr) return;
    slice.texts.emplace_back("place", call.source->place.place);
    if (!call.source->place.caller.empty()) slice.texts.emplace_back("caller", call.source->place.caller);
  }
  void leave(events::At at, const events::Call& call) override {
    if (call.is_unfinished) open_[at.thread].back().end.numbers.emplace_back("never returned", 1);
    end(at);
  }
  void begin_start_up(events::At at, const events::StartUpStep& step) override { begin(at, step.span->name); }
  void end_start_up(events::At at, const events::StartUpStep& /*step*/) override { end(at); }

  void begin_loss(events::At at, events::Loss loss) override {
    if (!lost_since_[at.thread]) lost_since_[at.thread] = {at.time, loss};
  }
  void end_loss(events::At at, events::Loss /*loss*/) override {
    const auto lost = std::exchange(lost_since_[at.thread], std::nullopt);
    if (!lost || !open_[at.thread].empty()) return;
    begin({at.thread, lost->first}, lost->second == events::Loss::kPaused ? "paused" : "not recorded");
    end(at);
  }

  // A flow leaves from the start of the send, and arrives at the end of the call that completes the receive.
  void send(events::At at, const events::Message& message) override {
    OpenSlice& slice = open_[at.thread].back();
    describe(slice.end, "to", message);
    if (shows_flow(message)) slice.begin.flows_out.push_back(flow_of(message));
  }
  void receive(events::At at, const events::Message& message) override {
    OpenSlice& slice = open_[at.thread].back();
    describe(slice.end, "from", message);
    if (shows_flow(message) && at.time <= out_.to) slice.end.flows_in.push_back(flow_of(message));
  }
  void collective(events::At at, const events::Collective& collective) override {
    Event& last = open_[at.thread].back().end;
    if (!collective.communicator->name.empty()) last.texts.emplace_back("communicator", collective.communicator->name);
    last.numbers.emplace_back("bytes sent", collective.bytes_sent);
    last.numbers.emplace_back("bytes received", collective.bytes_received);
  }
  void access(events::At at, const events::Access& access) override {
    Event& last = open_[at.thread].back().end;
    last.numbers.emplace_back("target", access.target);
    last.numbers.emplace_back("bytes", access.bytes_sent + access.bytes_received);
  }

  void counters(events::At at, std::span<const uint64_t> values) override {
    for (size_t counter = 0; counter < values.size() && at.time >= out_.from && at.time <= out_.to; ++counter) {
      add({.type = Event::kCounter,
           .track = counter_track(at.thread, counter),
           .time = at.time,
           .value = static_cast<int64_t>(values[counter])});
    }
  }
  void remark(events::At at, const events::Remark& remark) override {
    if (at.time >= out_.from && at.time <= out_.to)
      add({.track = track(0), .time = at.time, .name = remark.name, .texts = {{"text", remark.text}}});
  }

  void finish(events::Time end) override {
    for (uint32_t thread = 0; thread < rank_.threads; ++thread) end_loss({thread, end}, events::Loss::kNotKept);
    out_.write(packets_);
  }

 private:
  // Whether a slice is in the selection is known only at its end.
  struct OpenSlice {
    Event begin;
    Event end;
    bool has_begun = false;
  };

  [[nodiscard]] uint64_t track(uint64_t number) const { return static_cast<uint64_t>(rank_.rank + 1) << 32U | number; }
  [[nodiscard]] uint64_t counter_track(uint32_t thread, size_t counter) const {
    return track(1 + rank_.threads * (1 + counter) + thread);
  }
  static uint64_t flow_of(const events::Message& message) {
    return (static_cast<uint64_t>(message.id.sender + 1) << 40U) ^ message.id.number;
  }
  [[nodiscard]] bool shows_flow(const events::Message& message) const {
    return out_.is_selected[message.world_peer] && message.sent_at >= out_.from;
  }

  // Of a call with many messages, the first.
  static void describe(Event& event, const char* direction, const events::Message& message) {
    if (!event.numbers.empty()) return;
    event.numbers = {{direction, message.world_peer}, {"tag", message.tag}, {"bytes", message.bytes}};
    if (!message.communicator->name.empty()) event.texts.emplace_back("communicator", message.communicator->name);
  }

  Event& begin(events::At at, std::string_view name) {
    const uint64_t thread = track(1 + at.thread);
    return open_[at.thread]
        .emplace_back(OpenSlice{{Event::kBegin, thread, at.time, name}, {Event::kEnd, thread}})
        .begin;
  }

  void end(events::At at) {
    std::vector<OpenSlice>& open = open_[at.thread];
    if (open.back().begin.time <= out_.to && at.time >= out_.from) {
      for (OpenSlice& slice : open) {
        if (!std::exchange(slice.has_begun, true)) add(slice.begin);
      }
      open.back().end.time = at.time;
      add(std::move(open.back().end));
    }
    open.pop_back();
  }

  void add(Event event) {
    constexpr size_t kLargestBatch = size_t{1} << 20U;
    event.time = std::clamp(event.time, out_.from, out_.to) - out_.origin;
    perfetto::add_event(packets_, event);
    if (packets_.size() > kLargestBatch) out_.write(packets_);
  }

  PerfettoFile& out_;
  events::RankInfo rank_;
  std::vector<std::vector<OpenSlice>> open_;  // by thread
  std::vector<std::optional<std::pair<events::Time, events::Loss>>> lost_since_;
  std::string packets_;
};

class PerfettoWriter final : public events::Reader {
 public:
  PerfettoWriter(const Job& job, PerfettoFile& out) : job_(job), out_(out) {}

  std::unique_ptr<events::RankReader> open_rank(const events::RankInfo& rank) override {
    if (!out_.is_selected[rank.rank]) return std::make_unique<events::RankReader>();
    const auto found = job_.ranks.find(rank.rank);
    return std::make_unique<PerfettoRank>(out_, rank, found != job_.ranks.end() ? job_.hosts[found->second.host] : "");
  }

 private:
  const Job& job_;
  PerfettoFile& out_;
};

std::vector<bool> selected_ranks(const std::string& ranges, int size) {
  std::vector<bool> is_selected(size, ranges.empty());
  const std::vector<int> ranks = ranks_in(ranges, size);
  if (!ranges.empty() && ranks.empty())
    throw Error(fmt::format("\"{}\" is not a list of ranks from 0 to {}, such as 0-3,7", ranges, size - 1));
  for (const int rank : ranks) is_selected[rank] = true;
  return is_selected;
}

}  // namespace

std::string write_perfetto(const std::string& folder, const PerfettoSelection& selection) {
  constexpr double kLongestRun = 1e9;  // seconds
  const Job job(folder);
  const CallSites sites(job, std::numeric_limits<double>::infinity());
  const TemporaryFolder draft(folder);
  events::Stream stream(job, sites, draft.path());
  const auto at = [&](double seconds) {
    return stream.begin() + static_cast<events::Time>(std::min(seconds, kLongestRun) * 1e9);
  };
  if (at(selection.from) > stream.end()) {
    throw Error(fmt::format("the job ended after {}, before the time range begins",
                            format_seconds(static_cast<double>(stream.end() - stream.begin()) / 1e9)));
  }
  const std::string unfinished = draft.path() + "/trace";
  std::string path = folder + "/traces.pftrace";
  PerfettoFile out{Fd(open(unfinished.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644)),
                   selected_ranks(selection.ranks, job.size), stream.begin(), at(selection.from), at(selection.to)};
  if (!out.file) throw_errno("cannot write " + path);
  PerfettoWriter writer(job, out);
  stream.read({&writer});
  if (close(out.file.release()) != 0 || rename(unfinished.c_str(), path.c_str()) != 0)
    throw_errno("cannot write " + path);
  return path;
}

}  // namespace mpitune
