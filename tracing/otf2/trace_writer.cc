#include "tracing/otf2/trace_writer.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "common/containers.h"
#include "tracing/job/parallel.h"
#include "tracing/otf2/archive_writer.h"
#include "tracing/otf2/rank_writer.h"

namespace mpitune {
namespace {

class TraceWriter final : public events::Reader {
 public:
  TraceWriter(const events::Stream& stream, const std::string& folder)
      : stream_(stream),
        definitions_(stream.communicators()),
        archive_(open_archive(folder, stream.job().size)),
        begin_(stream.begin()),
        end_(stream.end()) {
    check_otf2(OTF2_Archive_OpenEvtFiles(archive_.get()));
  }

  // A rank without events still gets its location, since communicators refer to it.
  std::unique_ptr<events::RankReader> open_rank(const events::RankInfo& rank) override {
    return make_rank_writer(archive_.get(), definitions_, rank, [this](const WrittenRank& written) {
      const std::lock_guard lock(mutex_);
      open_requests_ += written.open_requests;
      append(locations_, written.locations);
      end_ = std::max<OTF2_TimeStamp>(end_, written.end);
    });
  }

  void finish() override {
    check_otf2(OTF2_Archive_CloseEvtFiles(archive_.get()));
    sort_stably(locations_, [](const auto& one, const auto& other) { return one.id() < other.id(); });
    check_otf2(OTF2_Archive_OpenDefFiles(archive_.get()));
    in_parallel(locations_.size(), [this](size_t location) { write_clock_offsets(locations_[location].id()); });
    check_otf2(OTF2_Archive_CloseDefFiles(archive_.get()));
    OTF2_GlobalDefWriter* writer = checked_otf2(OTF2_Archive_GetGlobalDefWriter(archive_.get()));
    check_otf2(OTF2_GlobalDefWriter_WriteClockProperties(writer, 1'000'000'000, begin_, end_ - begin_, begin_));
    definitions_.write(writer, stream_.job(), locations_);
    write_markers();
    write_properties();
    close_archive(std::move(archive_));
  }

 private:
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
    for (const auto& [rank, time, finding] : stream_.findings()) {
      const size_t known = kinds.keys().size();
      const OTF2_MarkerRef kind = kinds({finding->id, finding->severity});
      if (kind == known) {
        check_otf2(OTF2_MarkerWriter_WriteDefMarker(writer, kind, "mpitune", fit_for_otf2(finding->id).c_str(),
                                                    kSeverities.at(static_cast<size_t>(finding->severity))));
      }
      const OTF2_TimeStamp stamp = std::clamp<OTF2_TimeStamp>(time, begin_, end_);
      check_otf2(OTF2_MarkerWriter_WriteMarker(writer, stamp, 0, kind, OTF2_MARKER_SCOPE_LOCATION_GROUP, rank,
                                               fit_for_otf2(finding->message).c_str()));
    }
    check_otf2(OTF2_Archive_CloseMarkerWriter(archive_.get(), writer));
  }

  void write_properties() {
    const auto set = [this](const char* name, const auto& value) {
      check_otf2(OTF2_Archive_SetProperty(archive_.get(), name, fmt::format("{}", value).c_str(), false));
    };
    set("OTF2::MPI_COMMUNICATION_COMPLETE", !stream_.is_partial() && stream_.unmatched_sends() + open_requests_ == 0);
    if (stream_.unmatched_sends() != 0) set("MPITUNE::UNMATCHED_SENDS", stream_.unmatched_sends());
    if (open_requests_ != 0) set("MPITUNE::OPEN_REQUESTS", open_requests_);
    if (stream_.is_partial()) set("MPITUNE::PARTIAL", true);
  }

  const events::Stream& stream_;
  Definitions definitions_;
  OwnedArchive archive_;
  std::mutex mutex_;
  std::vector<TraceLocation> locations_;
  uint64_t open_requests_ = 0;
  OTF2_TimeStamp begin_;
  OTF2_TimeStamp end_;
};

}  // namespace

std::unique_ptr<events::Reader> make_otf2_writer(const events::Stream& stream, const std::string& folder) {
  return std::make_unique<TraceWriter>(stream, folder);
}

}  // namespace mpitune
