// Writes small OTF2 archives, sound or broken, without the converter.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <functional>

#include "common/error.h"
#include "common/files.h"

namespace mpitune {

// Three ranks. Location 3 is a second thread of rank 0.
class Sketch {
 public:
  static constexpr uint32_t kLocations = 4;
  enum : uint32_t { kWorld, kReversed, kInter, kMade, kCommunicators };  // {0,1,2}, {2,1}, {0} with {2,1}, {0,1,2}
  static constexpr uint32_t kGroups = 4;
  static constexpr uint32_t kStartall = 2;  // the last region

  uint64_t now = 100;
  uint64_t clock_length = 1'000'000;
  uint64_t miscount = 0;
  std::vector<std::pair<uint64_t, int64_t>> offsets = {{0, 0}, {1'000'000, 0}};
  std::function<void(OTF2_GlobalDefWriter*)> more_definitions = [](OTF2_GlobalDefWriter*) {};

  Sketch()
      : archive_(OTF2_Archive_Open(folder_.path().c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                   OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE)) {
    static const OTF2_FlushCallbacks always = {
        [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType { return OTF2_FLUSH; }, nullptr};
    OTF2_Archive_SetFlushCallbacks(archive_, &always, nullptr);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive_);
    OTF2_Archive_OpenEvtFiles(archive_);
  }

  // One record, a tick after the last.
  template <class... Parameters>
  void put(uint32_t at, OTF2_ErrorCode (*write)(OTF2_EvtWriter*, OTF2_AttributeList*, OTF2_TimeStamp, Parameters...),
           std::type_identity_t<Parameters>... arguments) {
    if (write(OTF2_Archive_GetEvtWriter(archive_, at), nullptr, ++now, arguments...) != OTF2_SUCCESS) {
      throw Error("OTF2 refuses the record");
    }
  }
  void enter(uint32_t at) { put(at, OTF2_EvtWriter_Enter, 0); }
  void leave(uint32_t at) { put(at, OTF2_EvtWriter_Leave, 0); }
  // The same, in a region of its own.
  void call(uint32_t at, auto write, auto... arguments) {
    enter(at);
    put(at, write, arguments...);
    leave(at);
  }

  void send(uint32_t at, uint32_t to, uint64_t length, uint32_t tag = 0, uint32_t on = kWorld) {
    call(at, OTF2_EvtWriter_MpiSend, to, on, tag, length);
  }
  void receive(uint32_t at, uint32_t from, uint64_t length, uint32_t tag = 0, uint32_t on = kWorld) {
    call(at, OTF2_EvtWriter_MpiRecv, from, on, tag, length);
  }
  void collective(uint32_t at, OTF2_CollectiveOp operation, uint32_t root = OTF2_COLLECTIVE_ROOT_NONE,
                  uint32_t on = kWorld) {
    enter(at);
    put(at, OTF2_EvtWriter_MpiCollectiveBegin);
    put(at, OTF2_EvtWriter_MpiCollectiveEnd, operation, on, root, 0, 0);
    leave(at);
  }
  // Starts a persistent broadcast from each root in turn, and completes them all.
  void start_broadcasts(uint32_t at, const std::vector<uint32_t>& roots) {
    put(at, OTF2_EvtWriter_Enter, kStartall);
    for (const uint32_t root : roots) put(at, OTF2_EvtWriter_NonBlockingCollectiveRequest, root);
    put(at, OTF2_EvtWriter_Leave, kStartall);
    for (const uint32_t root : roots)
      call(at, OTF2_EvtWriter_NonBlockingCollectiveComplete, OTF2_COLLECTIVE_OP_BCAST, kWorld, root, 0, 0, root);
  }
  // Every rank has this record of a communicator inside a blocking collective.
  void enclosed(decltype(OTF2_EvtWriter_CommCreate)* record, OTF2_CollectiveOp operation, uint32_t subject = kMade) {
    for (uint32_t at = 0; at < 3; ++at) {
      enter(at);
      put(at, OTF2_EvtWriter_MpiCollectiveBegin);
      put(at, record, subject);
      put(at, OTF2_EvtWriter_MpiCollectiveEnd, operation, kWorld, OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
      leave(at);
    }
  }
  // Every rank creates or destroys window 0.
  void window(bool creates) {
    for (uint32_t at = 0; at < 3; ++at) {
      enter(at);
      put(at, OTF2_EvtWriter_RmaCollectiveBegin);
      put(at, creates ? OTF2_EvtWriter_RmaWinCreate : OTF2_EvtWriter_RmaWinDestroy, 0);
      put(at, OTF2_EvtWriter_RmaCollectiveEnd,
          creates ? OTF2_COLLECTIVE_OP_CREATE_HANDLE : OTF2_COLLECTIVE_OP_DESTROY_HANDLE, OTF2_RMA_SYNC_LEVEL_PROCESS,
          0, OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
      leave(at);
    }
  }
  // At the time of the next record.
  void counter(uint32_t at, uint64_t count, OTF2_Type type = OTF2_TYPE_UINT64) {
    const OTF2_MetricValue value{.unsigned_int = count};
    put(at, OTF2_EvtWriter_Metric, 0, 1, &type, &value);
    --now;
  }
  void declare(const std::string& name, const char* value) {
    OTF2_Archive_SetProperty(archive_, ("MPITUNE::" + name).c_str(), value, false);
  }
  void set_creator(const char* creator) { OTF2_Archive_SetCreator(archive_, creator); }
  void mark(const char* category, uint64_t rank = 0) {
    OTF2_MarkerWriter* writer = OTF2_Archive_GetMarkerWriter(archive_);
    OTF2_MarkerWriter_WriteDefMarker(writer, 0, "mpitune", category, OTF2_SEVERITY_HIGH);
    OTF2_MarkerWriter_WriteMarker(writer, now, 0, 0, OTF2_MARKER_SCOPE_LOCATION_GROUP, rank, "");
    OTF2_Archive_CloseMarkerWriter(archive_, writer);
  }

  static void group(OTF2_GlobalDefWriter* out, uint32_t id, const std::vector<uint64_t>& members,
                    OTF2_GroupType type = OTF2_GROUP_TYPE_COMM_GROUP, OTF2_Paradigm paradigm = OTF2_PARADIGM_MPI) {
    OTF2_GlobalDefWriter_WriteGroup(out, id, 0, type, paradigm, OTF2_GROUP_FLAG_NONE, members.size(), members.data());
  }

  // Returns the anchor file.
  std::string finish() {
    std::array<uint64_t, kLocations> events{};
    OTF2_Archive_OpenDefFiles(archive_);
    for (uint32_t at = 0; at < kLocations; ++at) {
      OTF2_EvtWriter* writer = OTF2_Archive_GetEvtWriter(archive_, at);
      OTF2_EvtWriter_GetNumberOfEvents(writer, &events.at(at));
      OTF2_Archive_CloseEvtWriter(archive_, writer);
      OTF2_DefWriter* local = OTF2_Archive_GetDefWriter(archive_, at);
      for (const auto& [time, offset] : offsets) OTF2_DefWriter_WriteClockOffset(local, time, offset, 0);
      OTF2_Archive_CloseDefWriter(archive_, local);
    }
    OTF2_Archive_CloseEvtFiles(archive_);
    OTF2_Archive_CloseDefFiles(archive_);
    events[0] += miscount;
    OTF2_GlobalDefWriter* out = OTF2_Archive_GetGlobalDefWriter(archive_);
    define_system(out, events);
    define_mpi(out);
    more_definitions(out);
    OTF2_Archive_Close(archive_);
    return folder_.path() + "/traces.otf2";
  }

 private:
  void define_system(OTF2_GlobalDefWriter* out, const std::array<uint64_t, kLocations>& events) const {
    OTF2_GlobalDefWriter_WriteClockProperties(out, 1000, 0, clock_length, OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t id = 0;
         const char* text : {"", "Rank 0", "Rank 1", "Rank 2", "thread", "MPI_\x1b[2J", "MPI_Startall"}) {
      OTF2_GlobalDefWriter_WriteString(out, id++, text);
    }
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, 0, 0, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t rank = 0; rank < 3; ++rank) {
      OTF2_GlobalDefWriter_WriteLocationGroup(out, rank, rank + 1, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                              OTF2_UNDEFINED_LOCATION_GROUP);
    }
    for (uint32_t at = 0; at < kLocations; ++at) {
      OTF2_GlobalDefWriter_WriteLocation(out, at, 4, OTF2_LOCATION_TYPE_CPU_THREAD, events.at(at), at % 3);
    }
    for (uint32_t id = 0; id <= kStartall; ++id) {
      OTF2_GlobalDefWriter_WriteRegion(out, id, id == kStartall ? 6 : 5, 0, 0, OTF2_REGION_ROLE_FUNCTION,
                                       OTF2_PARADIGM_MPI, OTF2_REGION_FLAG_NONE, 0, 0, 0);
    }
    const OTF2_MetricMemberRef member = 0;
    OTF2_GlobalDefWriter_WriteMetricMember(out, member, 0, 0, OTF2_METRIC_TYPE_PAPI, OTF2_METRIC_ACCUMULATED_START,
                                           OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, 0);
    OTF2_GlobalDefWriter_WriteMetricClass(out, 0, 1, &member, OTF2_METRIC_SYNCHRONOUS_STRICT, OTF2_RECORDER_KIND_CPU);
  }

  static void define_mpi(OTF2_GlobalDefWriter* out) {
    group(out, 0, {0, 1, 2}, OTF2_GROUP_TYPE_COMM_LOCATIONS);
    group(out, 1, {0, 1, 2});
    group(out, 2, {2, 1});
    group(out, 3, {0});
    OTF2_GlobalDefWriter_WriteComm(out, kWorld, 0, 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    OTF2_GlobalDefWriter_WriteComm(out, kReversed, 0, 2, kWorld, OTF2_COMM_FLAG_NONE);
    OTF2_GlobalDefWriter_WriteInterComm(out, kInter, 0, 3, 2, kWorld, OTF2_COMM_FLAG_NONE);
    OTF2_GlobalDefWriter_WriteComm(out, kMade, 0, 1, kWorld, OTF2_COMM_FLAG_CREATE_DESTROY_EVENTS);
    OTF2_GlobalDefWriter_WriteRmaWin(out, 0, 0, kWorld, OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
  }

  TemporaryFolder folder_{"/tmp"};
  OTF2_Archive* archive_;
};

}  // namespace mpitune
