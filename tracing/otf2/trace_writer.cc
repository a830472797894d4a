#include "tracing/otf2/trace_writer.h"

#include "tracing/analysis/parallel.h"
#include "tracing/analysis/rank_reader.h"
#include "tracing/otf2/archive_writer.h"
#include "tracing/otf2/rank_writer.h"

namespace mpitune {
namespace {

class TraceWriter {
 public:
  TraceWriter(const Job& job, const SourcePlaces& places, const std::string& folder)
      : job_(job),
        reconciled_(job, folder),
        definitions_(reconciled_.communicators),
        overview_(std::make_unique<Overview>(job.size, reconciled_.begin, reconciled_.end)),
        sources_{job, places, reconciled_, definitions_, *overview_},
        archive_(open_archive(folder, job.size)),
        begin_(reconciled_.begin),
        end_(reconciled_.end) {}

  std::unique_ptr<Overview> write() {
    check_otf2(OTF2_Archive_OpenEvtFiles(archive_.get()));
    in_parallel(job_.size, [this](size_t rank) { write_events(static_cast<int>(rank)); });
    check_otf2(OTF2_Archive_CloseEvtFiles(archive_.get()));
    std::sort(locations_.begin(), locations_.end(),
              [](const auto& one, const auto& other) { return one.id() < other.id(); });
    check_otf2(OTF2_Archive_OpenDefFiles(archive_.get()));
    in_parallel(locations_.size(), [this](size_t location) { write_clock_offsets(locations_[location].id()); });
    check_otf2(OTF2_Archive_CloseDefFiles(archive_.get()));
    OTF2_GlobalDefWriter* writer = checked_otf2(OTF2_Archive_GetGlobalDefWriter(archive_.get()));
    check_otf2(OTF2_GlobalDefWriter_WriteClockProperties(writer, 1'000'000'000, begin_, end_ - begin_, begin_));
    definitions_.write(writer, job_, locations_);
    write_markers();
    write_properties();
    close_archive(std::move(archive_));
    return std::move(overview_);
  }

 private:
  // A rank that left no record still needs its location: communicators refer to it.
  void write_events(int number) {
    const Job::Rank* rank = reconciled_.surveys[number].rank;
    const size_t threads = rank != nullptr ? threads_of(*rank).size() : 1;
    std::vector<TraceLocation> locations;
    std::vector<EventStream> streams;
    for (uint32_t thread = 0; thread < threads; ++thread) {
      locations.push_back({number, thread});
      streams.push_back({checked_otf2(OTF2_Archive_GetEvtWriter(archive_.get(), locations.back().id()))});
    }
    const uint64_t open = rank != nullptr ? write_rank(sources_, *rank, streams) : write_unknown(number);
    for (size_t thread = 0; thread < threads; ++thread) {
      check_otf2(OTF2_EvtWriter_GetNumberOfEvents(streams[thread].writer, &locations[thread].events));
      check_otf2(OTF2_Archive_CloseEvtWriter(archive_.get(), streams[thread].writer));
    }
    const std::lock_guard lock(mutex_);
    open_requests_ += open;
    append(locations_, locations);
    for (const EventStream& stream : streams) end_ = std::max(end_, stream.now);
  }

  uint64_t write_unknown(int rank) {
    Overview::Strip strip(*overview_);
    strip.add(Activity::kUnknown, reconciled_.begin, HostClock::kLimit);
    overview_->add(rank, strip);
    return 0;
  }

  // The events carry the common time already, but Vampir expects two offsets for each location.
  void write_clock_offsets(OTF2_LocationRef location) {
    OTF2_DefWriter* writer = checked_otf2(OTF2_Archive_GetDefWriter(archive_.get(), location));
    check_otf2(OTF2_DefWriter_WriteClockOffset(writer, begin_, 0, 0));
    check_otf2(OTF2_DefWriter_WriteClockOffset(writer, end_ + 1, 0, 0));
    check_otf2(OTF2_Archive_CloseDefWriter(archive_.get(), writer));
  }

  void write_markers() {
    constexpr std::array<OTF2_MarkerSeverity, 3> kSeverities = {OTF2_SEVERITY_LOW, OTF2_SEVERITY_MEDIUM,
                                                                OTF2_SEVERITY_HIGH};
    OTF2_MarkerWriter* writer = checked_otf2(OTF2_Archive_GetMarkerWriter(archive_.get()));
    Numbering<std::pair<std::string, Severity>> kinds;
    for (const auto& [rank, moment] : job_.moments) {
      const auto& [time, finding] = moment;
      const size_t known = kinds.keys().size();
      const OTF2_MarkerRef kind = kinds({finding.id, finding.severity});
      if (kind == known) {
        check_otf2(OTF2_MarkerWriter_WriteDefMarker(writer, kind, "mpitune", fit_for_otf2(finding.id).c_str(),
                                                    kSeverities.at(static_cast<size_t>(finding.severity))));
      }
      const OTF2_TimeStamp stamp = std::clamp<OTF2_TimeStamp>(reconciled_.clock_of(rank).at(time), begin_, end_);
      check_otf2(OTF2_MarkerWriter_WriteMarker(writer, stamp, 0, kind, OTF2_MARKER_SCOPE_LOCATION_GROUP, rank,
                                               fit_for_otf2(finding.message).c_str()));
    }
    check_otf2(OTF2_Archive_CloseMarkerWriter(archive_.get(), writer));
  }

  void write_properties() {
    const auto set = [this](const char* name, const auto& value) {
      check_otf2(OTF2_Archive_SetProperty(archive_.get(), name, fmt::format("{}", value).c_str(), false));
    };
    set("OTF2::MPI_COMMUNICATION_COMPLETE",
        !reconciled_.is_partial && reconciled_.unmatched_sends + open_requests_ == 0);
    if (reconciled_.unmatched_sends != 0) set("MPITUNE::UNMATCHED_SENDS", reconciled_.unmatched_sends);
    if (open_requests_ != 0) set("MPITUNE::OPEN_REQUESTS", open_requests_);
    if (reconciled_.is_partial) set("MPITUNE::PARTIAL", true);
  }

  const Job& job_;
  Reconciliation reconciled_;
  Definitions definitions_;
  std::unique_ptr<Overview> overview_;
  TraceSources sources_;
  OwnedArchive archive_;
  std::mutex mutex_;
  std::vector<TraceLocation> locations_;
  uint64_t open_requests_ = 0;
  OTF2_TimeStamp begin_;
  OTF2_TimeStamp end_;
};

}  // namespace

std::unique_ptr<Overview> write_trace(const Job& job, const SourcePlaces& places, const std::string& folder) {
  // Each rank costs two files, so one bad number must not be able to ask for millions.
  if (job.size > 65536 && job.size / 1024 > std::ssize(job.ranks)) {
    throw Error(
        fmt::format("the journals have only {} of {} ranks; copy the other hosts' here", job.ranks.size(), job.size));
  }
  return TraceWriter(job, places, folder).write();
}

}  // namespace mpitune
