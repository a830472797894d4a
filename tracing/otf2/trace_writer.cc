#include "tracing/otf2/trace_writer.h"

#include "common/error.h"
#include "tracing/otf2/location_writer.h"

namespace mpitune {
namespace {

template <class Handle>
Handle* checked(Handle* handle) {
  if (handle == nullptr) throw Error("OTF2 cannot write the trace");
  return handle;
}

std::vector<Remark> remarks_of(const Job& job, const RankNote& rank) {
  std::vector<Remark> remarks;
  for (const auto& [time, finding] : rank.findings) {
    remarks.push_back(
        {time, "mpitune finding", fmt::format("{}[{}]: {}", name_of(finding.severity), finding.id, finding.message)});
  }
  if (&rank == job.ranks.begin()->second.note && !rank.spans.empty()) {
    const uint64_t time = rank.spans[0].end != 0 ? rank.spans[0].end : rank.last_seen;
    if (!job.transport.intra_node.empty())
      remarks.push_back({time, "transport within a host", job.transport.intra_node});
    if (!job.transport.inter_node.empty())
      remarks.push_back({time, "transport between hosts", job.transport.inter_node});
    for (const auto& change : assignments(rank.settings)) remarks.push_back({time, "mpitune setting", change});
  }
  std::stable_sort(remarks.begin(), remarks.end(),
                   [](const Remark& one, const Remark& other) { return one.time < other.time; });
  return remarks;
}

class TraceWriter {
 public:
  TraceWriter(const Job& job, const std::string& folder)
      : job_(job),
        archive_(checked(OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                           definition_chunk(job), OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE)),
                 OTF2_Archive_Close) {
    static const OTF2_FlushCallbacks always = {
        [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType { return OTF2_FLUSH; }, nullptr};
    check_otf2(OTF2_Archive_SetFlushCallbacks(archive_.get(), &always, nullptr));
    check_otf2(OTF2_Archive_SetSerialCollectiveCallbacks(archive_.get()));
    check_otf2(OTF2_Archive_SetCreator(archive_.get(), "mpitune " MPITUNE_VERSION));
    for (const auto& journal : job.journals) {
      for (const auto& note : journal.communicators()) communicators_[note.rank][note.number] = &note;
    }
  }

  void write() {
    check_otf2(OTF2_Archive_OpenEvtFiles(archive_.get()));
    // A rank that left no record still needs its location: communicators refer to it.
    for (int rank = 0; rank < job_.size; ++rank) write_location(rank, 0);
    for (const auto& [number, rank] : job_.ranks) {
      for (const uint32_t lane : rank.journal->lanes(number)) {
        if (lane != 0) write_location(number, lane);
      }
    }
    check_otf2(OTF2_Archive_CloseEvtFiles(archive_.get()));
    write_clock_offsets();
    definitions_.write(checked(OTF2_Archive_GetGlobalDefWriter(archive_.get())), job_);
    write_markers();
    check_otf2(OTF2_Archive_Close(archive_.release()));
  }

 private:
  // It must hold the group of all ranks.
  static uint64_t definition_chunk(const Job& job) {
    return std::clamp<uint64_t>(uint64_t{16} * job.size, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
  }

  void write_location(int number, uint32_t lane) {
    const OTF2_LocationRef id = (OTF2_LocationRef{lane} << 32U) | static_cast<uint32_t>(number);
    OTF2_EvtWriter* events = checked(OTF2_Archive_GetEvtWriter(archive_.get(), id));
    if (job_.ranks.contains(number)) {
      const auto [journal, note] = job_.ranks.at(number);
      LocationWriter writer(events, definitions_, journal->host(), communicators_[number],
                            lane == 0 ? remarks_of(job_, *note) : std::vector<Remark>());
      if (lane == 0) writer.write_start_up(note->spans, note->last_seen);
      journal->read_records(number, lane, [&](const Lane::Slice& slice) { writer.write(slice); });
      writer.finish(note->last_seen);
    }
    uint64_t count = 0;
    check_otf2(OTF2_EvtWriter_GetNumberOfEvents(events, &count));
    check_otf2(OTF2_Archive_CloseEvtWriter(archive_.get(), events));
    definitions_.add_location({id, number, lane, count});
  }

  // The events carry wall-clock time already, but Vampir expects two offsets for each location.
  void write_clock_offsets() {
    check_otf2(OTF2_Archive_OpenDefFiles(archive_.get()));
    for (const auto& location : definitions_.locations()) {
      OTF2_DefWriter* writer = checked(OTF2_Archive_GetDefWriter(archive_.get(), location.id));
      check_otf2(OTF2_DefWriter_WriteClockOffset(writer, definitions_.first_time(), 0, 0));
      check_otf2(OTF2_DefWriter_WriteClockOffset(writer, definitions_.last_time() + 1, 0, 0));
      check_otf2(OTF2_Archive_CloseDefWriter(archive_.get(), writer));
    }
    check_otf2(OTF2_Archive_CloseDefFiles(archive_.get()));
  }

  void write_markers() {
    OTF2_MarkerWriter* writer = checked(OTF2_Archive_GetMarkerWriter(archive_.get()));
    Numbering<std::string> kinds;
    for (const auto& [number, rank] : job_.ranks) {
      for (const auto& [time, finding] : rank.note->findings) {
        constexpr std::array<OTF2_MarkerSeverity, 3> kSeverities = {OTF2_SEVERITY_LOW, OTF2_SEVERITY_MEDIUM,
                                                                    OTF2_SEVERITY_HIGH};
        const size_t known = kinds.keys().size();
        const OTF2_MarkerRef kind = kinds(finding.id);
        if (kind == known) {
          check_otf2(OTF2_MarkerWriter_WriteDefMarker(writer, kind, "mpitune", finding.id.c_str(),
                                                      kSeverities.at(static_cast<size_t>(finding.severity))));
        }
        check_otf2(
            OTF2_MarkerWriter_WriteMarker(writer, time + static_cast<uint64_t>(rank.journal->host().wall_offset_ns), 0,
                                          kind, OTF2_MARKER_SCOPE_LOCATION_GROUP, number, finding.message.c_str()));
      }
    }
    check_otf2(OTF2_Archive_CloseMarkerWriter(archive_.get(), writer));
  }

  const Job& job_;
  std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)> archive_;
  Definitions definitions_;
  std::map<int, LocationWriter::Communicators> communicators_;
};

}  // namespace

void write_trace(const Job& job, const std::string& folder) {
  // Errors come back as codes too, and are reported once, by whoever catches them.
  OTF2_Error_RegisterCallback(
      [](void*, const char*, uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) { return code; },
      nullptr);
  TraceWriter(job, folder).write();
}

}  // namespace mpitune
