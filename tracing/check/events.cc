#include "tracing/check/events.h"

#include "tracing/check/mpi_events.h"
#include "tracing/check/rma_events.h"

namespace mpitune::trace_check {
namespace {

struct EventChecks {
  Defects defects;
  Messages messages;
  Collectives collectives;
  Postings postings;
  MpiEvents mpi;
  RmaEvents rma;
  std::map<OTF2_LocationRef, Timeline> timelines;

  EventChecks(const Definitions& definitions, Lookahead& lookahead, TraceCheck& result)
      : defects(definitions, result),
        messages(definitions, defects, lookahead.unordered_channels),
        collectives(definitions, defects, result.declared),
        postings(messages, collectives, defects, lookahead),
        mpi(definitions, defects, result.declared, postings),
        rma(definitions, defects, result.declared, collectives) {
    for (const auto& [id, location] : definitions.locations) timelines.try_emplace(id, definitions, defects, id);
  }

  Timeline& advance(OTF2_LocationRef location, OTF2_TimeStamp time, const OTF2_AttributeList* attributes) {
    Timeline& timeline = timelines.at(location);
    timeline.advance(time, attributes);
    return timeline;
  }
};

template <class... Arguments>
OTF2_CallbackCode on_any(OTF2_LocationRef location, OTF2_TimeStamp time, void* checks, OTF2_AttributeList* attributes,
                         Arguments... /*arguments*/) {
  static_cast<EventChecks*>(checks)->advance(location, time, attributes);
  return OTF2_CALLBACK_SUCCESS;
}

template <auto kMethod, class... Arguments>
OTF2_CallbackCode on_local(OTF2_LocationRef location, OTF2_TimeStamp time, void* checks, OTF2_AttributeList* attributes,
                           Arguments... arguments) {
  (static_cast<EventChecks*>(checks)->advance(location, time, attributes).*kMethod)(arguments...);
  return OTF2_CALLBACK_SUCCESS;
}

template <auto kPart, auto kMethod, class... Arguments>
OTF2_CallbackCode on_mpi(OTF2_LocationRef location, OTF2_TimeStamp time, void* user, OTF2_AttributeList* attributes,
                         Arguments... arguments) {
  EventChecks& checks = *static_cast<EventChecks*>(user);
  Timeline& at = checks.advance(location, time, attributes);
  if (!at.is_in_call()) checks.defects.add(DefectKind::kNesting, at.place(), "has an MPI record outside any region");
  if (at.rank() == kNoRank) {
    checks.defects.add(DefectKind::kDefinition, at.place(), "has an MPI record, but its process is not an MPI rank");
  } else {
    (checks.*kPart.*kMethod)(at, arguments...);
  }
  return OTF2_CALLBACK_SUCCESS;
}

#define MPITUNE_ON(Record, ...) OTF2_GlobalEvtReaderCallbacks_Set##Record##Callback(callbacks, __VA_ARGS__)
#define MPITUNE_ON_MPI(Record, method) MPITUNE_ON(Record, on_mpi<&EventChecks::mpi, &MpiEvents::method>)
#define MPITUNE_ON_RMA(Record, method) MPITUNE_ON(Record, on_mpi<&EventChecks::rma, &RmaEvents::method>)

void set_event_callbacks(OTF2_GlobalEvtReaderCallbacks* callbacks) {
  MPITUNE_ON(Unknown, on_local<&Timeline::unknown>);
  MPITUNE_ON(Enter, on_local<&Timeline::enter>);
  MPITUNE_ON(Leave, on_local<&Timeline::leave>);
  MPITUNE_ON(Metric, on_local<&Timeline::metric>);
  MPITUNE_ON(ParameterString, on_local<&Timeline::string_parameter>);
  MPITUNE_ON(ParameterInt, on_local<&Timeline::signed_parameter>);
  MPITUNE_ON(ParameterUnsignedInt, on_local<&Timeline::unsigned_parameter>);
  MPITUNE_ON(ProgramBegin, on_local<&Timeline::program_begin>);
  MPITUNE_ON_MPI(MpiSend, send);
  MPITUNE_ON_MPI(MpiRecv, receive);
  MPITUNE_ON_MPI(MpiIsend, send_begun);
  MPITUNE_ON_MPI(MpiIsendComplete, send_done);
  MPITUNE_ON_MPI(MpiIrecvRequest, receive_begun);
  MPITUNE_ON_MPI(MpiIrecv, receive_done);
  MPITUNE_ON_MPI(MpiRequestTest, tested);
  MPITUNE_ON_MPI(MpiRequestCancelled, cancelled);
  MPITUNE_ON_MPI(MpiCollectiveBegin, collective_begin);
  MPITUNE_ON_MPI(MpiCollectiveEnd, collective_end);
  MPITUNE_ON_MPI(NonBlockingCollectiveRequest, collective_begun);
  MPITUNE_ON_MPI(NonBlockingCollectiveComplete, collective_done);
  MPITUNE_ON_MPI(CommCreate, communicator_made);
  MPITUNE_ON_MPI(CommDestroy, communicator_freed);
  MPITUNE_ON_RMA(RmaWinCreate, create);
  MPITUNE_ON_RMA(RmaWinDestroy, destroy);
  MPITUNE_ON_RMA(RmaCollectiveBegin, collective_begin);
  MPITUNE_ON_RMA(RmaCollectiveEnd, collective_end);
  MPITUNE_ON_RMA(RmaGroupSync, group_sync);
  MPITUNE_ON_RMA(RmaRequestLock, lock);
  MPITUNE_ON_RMA(RmaAcquireLock, lock);
  MPITUNE_ON_RMA(RmaReleaseLock, unlock);
  MPITUNE_ON_RMA(RmaSync, sync);
  MPITUNE_ON_RMA(RmaPut, transfer);
  MPITUNE_ON_RMA(RmaGet, transfer);
  MPITUNE_ON_RMA(RmaAtomic, atomic);
  MPITUNE_ON_RMA(RmaOpCompleteBlocking, complete);
  MPITUNE_ON_RMA(RmaOpCompleteNonBlocking, complete);
  MPITUNE_ON_RMA(RmaOpTest, mention);
  MPITUNE_ON_RMA(RmaOpCompleteRemote, mention);
}

// These are only counted, and checked for their time and attributes.
void set_other_callbacks(OTF2_GlobalEvtReaderCallbacks* callbacks) {
#define MPITUNE_SETTER(Record) OTF2_GlobalEvtReaderCallbacks_Set##Record##Callback
  [callbacks](auto... set) { (set(callbacks, on_any), ...); }(
      MPITUNE_SETTER(BufferFlush), MPITUNE_SETTER(MeasurementOnOff), MPITUNE_SETTER(ProgramEnd),
      MPITUNE_SETTER(RmaTryLock), MPITUNE_SETTER(RmaWaitChange), MPITUNE_SETTER(ThreadFork), MPITUNE_SETTER(ThreadJoin),
      MPITUNE_SETTER(ThreadTeamBegin), MPITUNE_SETTER(ThreadTeamEnd), MPITUNE_SETTER(ThreadAcquireLock),
      MPITUNE_SETTER(ThreadReleaseLock), MPITUNE_SETTER(ThreadTaskCreate), MPITUNE_SETTER(ThreadTaskSwitch),
      MPITUNE_SETTER(ThreadTaskComplete), MPITUNE_SETTER(ThreadCreate), MPITUNE_SETTER(ThreadBegin),
      MPITUNE_SETTER(ThreadWait), MPITUNE_SETTER(ThreadEnd), MPITUNE_SETTER(CallingContextEnter),
      MPITUNE_SETTER(CallingContextLeave), MPITUNE_SETTER(CallingContextSample), MPITUNE_SETTER(IoCreateHandle),
      MPITUNE_SETTER(IoDestroyHandle), MPITUNE_SETTER(IoDuplicateHandle), MPITUNE_SETTER(IoSeek),
      MPITUNE_SETTER(IoChangeStatusFlags), MPITUNE_SETTER(IoDeleteFile), MPITUNE_SETTER(IoOperationBegin),
      MPITUNE_SETTER(IoOperationTest), MPITUNE_SETTER(IoOperationIssued), MPITUNE_SETTER(IoOperationComplete),
      MPITUNE_SETTER(IoOperationCancelled), MPITUNE_SETTER(IoAcquireLock), MPITUNE_SETTER(IoReleaseLock),
      MPITUNE_SETTER(IoTryLock));
}

#undef MPITUNE_SETTER
#undef MPITUNE_ON_RMA
#undef MPITUNE_ON_MPI
#undef MPITUNE_ON

// Reading them makes OTF2 apply the location's mappings and clock offsets to its events.
void read_local_definitions(const Archive& archive, OTF2_LocationRef id, const std::string& name, Defects& defects) {
  int offsets = 0;
  if (const uint64_t bytes = archive.file_size(fmt::format("/{}.def", id)); bytes != 0) {
    const std::string what = "the definitions of " + name;
    OTF2_DefReader* reader = required(OTF2_Reader_GetDefReader(archive.reader(), id), what);
    const Owned<OTF2_DefReaderCallbacks, OTF2_DefReaderCallbacks_Delete> callbacks(OTF2_DefReaderCallbacks_New());
    OTF2_DefReaderCallbacks_SetClockOffsetCallback(callbacks.get(), [](void* count, OTF2_TimeStamp, int64_t, double) {
      ++*static_cast<int*>(count);
      return OTF2_CALLBACK_SUCCESS;
    });
    require(OTF2_DefReader_SetCallbacks(reader, callbacks.get(), &offsets), what);
    read_records(OTF2_DefReader_ReadDefinitions, reader, bytes, what);
    require(OTF2_Reader_CloseDefReader(archive.reader(), reader), what);
  }
  if (offsets < 2) defects.add(DefectKind::kClock, "{} has {} of the two clock offsets that it needs", name, offsets);
}

// Returns the size of their events' files.
uint64_t open_locations(const Archive& archive, const Definitions& definitions, Defects& defects) {
  for (const auto& [id, location] : definitions.locations) OTF2_Reader_SelectLocation(archive.reader(), id);
  require(OTF2_Reader_OpenDefFiles(archive.reader()), "the locations' definitions");
  require(OTF2_Reader_OpenEvtFiles(archive.reader()), "the events");
  uint64_t bytes = 0;
  for (const auto& [id, location] : definitions.locations) {
    const std::string name = definitions.location_name(id);
    read_local_definitions(archive, id, name, defects);
    required(OTF2_Reader_GetEvtReader(archive.reader(), id), "the events of " + name);
    bytes += archive.file_size(fmt::format("/{}.evt", id));
  }
  return bytes;
}

}  // namespace

void read_events(const Archive& archive, const Definitions& definitions, Lookahead& lookahead, TraceCheck& result) {
  constexpr std::string_view kWhat = "the events";
  EventChecks checks(definitions, lookahead, result);
  const uint64_t bytes = open_locations(archive, definitions, checks.defects);
  OTF2_GlobalEvtReader* reader = required(OTF2_Reader_GetGlobalEvtReader(archive.reader()), kWhat);
  const Owned<OTF2_GlobalEvtReaderCallbacks, OTF2_GlobalEvtReaderCallbacks_Delete> callbacks(
      OTF2_GlobalEvtReaderCallbacks_New());
  set_event_callbacks(callbacks.get());
  set_other_callbacks(callbacks.get());
  require(OTF2_GlobalEvtReader_SetCallbacks(reader, callbacks.get(), &checks), kWhat);
  result.events = read_records(OTF2_GlobalEvtReader_ReadEvents, reader, bytes, kWhat);

  for (auto& [id, timeline] : checks.timelines) timeline.finish();
  checks.postings.finish(result.declared.open_requests);
  checks.messages.finish(result.declared.unmatched_sends);
  checks.collectives.finish();
  result.messages = checks.messages.matched();
}

}  // namespace mpitune::trace_check
