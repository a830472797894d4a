#include "tracing/perfetto/packets.h"

#include <protozero/pbf_writer.hpp>

namespace mpitune::perfetto {
namespace {

using Writer = protozero::pbf_writer;

// The field numbers of Perfetto's messages, which it never changes.
enum TraceField { kPacket = 1 };
enum PacketField { kTimestamp = 8, kSequence = 10, kTrackEvent = 11, kTrackDescriptor = 60 };
enum TrackField { kUuid = 1, kTrackName = 2, kProcess = 3, kThread = 4, kParentUuid = 5, kCounterDescriptor = 8 };
enum TaskField { kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6 };
enum EventField {
  kAnnotation = 4,
  kType = 9,
  kTrackUuid = 11,
  kEventName = 23,
  kCounterValue = 30,
  kFlow = 47,
  kEndingFlow = 48
};
enum AnnotationField { kNumber = 4, kText = 6, kAnnotationName = 10 };

// No packet refers to another, so one sequence serves all.
template <class Fill>
void add_packet(std::string& trace, Fill fill) {
  Writer file(trace);
  Writer packet(file, kPacket);
  packet.add_uint32(kSequence, 1);
  fill(packet);
}

template <class Fill>
void add_track(std::string& trace, uint64_t track, Fill fill) {
  add_packet(trace, [&](Writer& packet) {
    Writer descriptor(packet, kTrackDescriptor);
    descriptor.add_uint64(kUuid, track);
    fill(descriptor);
  });
}

}  // namespace

void add_process(std::string& trace, uint64_t track, int pid, const std::string& name) {
  add_track(trace, track, [&](Writer& descriptor) {
    Writer process(descriptor, kProcess);
    process.add_int32(kPid, pid);
    process.add_string(kProcessName, name);
  });
}

void add_thread(std::string& trace, uint64_t track, int pid, int tid, const std::string& name) {
  add_track(trace, track, [&](Writer& descriptor) {
    Writer thread(descriptor, kThread);
    thread.add_int32(kPid, pid);
    thread.add_int32(kTid, tid);
    thread.add_string(kThreadName, name);
  });
}

void add_counter_track(std::string& trace, uint64_t track, uint64_t parent, const std::string& name) {
  add_track(trace, track, [&](Writer& descriptor) {
    descriptor.add_uint64(kParentUuid, parent);
    descriptor.add_string(kTrackName, name);
    descriptor.add_message(kCounterDescriptor, "", 0);
  });
}

void add_event(std::string& trace, const Event& event) {
  add_packet(trace, [&](Writer& packet) {
    packet.add_uint64(kTimestamp, static_cast<uint64_t>(event.time));
    Writer fields(packet, kTrackEvent);
    fields.add_enum(kType, event.type);
    fields.add_uint64(kTrackUuid, event.track);
    if (!event.name.empty()) fields.add_string(kEventName, event.name.data(), event.name.size());
    if (event.type == Event::kCounter) fields.add_int64(kCounterValue, event.value);
    for (const uint64_t flow : event.flows_out) fields.add_fixed64(kFlow, flow);
    for (const uint64_t flow : event.flows_in) fields.add_fixed64(kEndingFlow, flow);
    for (const auto& [name, text] : event.texts) {
      Writer annotation(fields, kAnnotation);
      annotation.add_string(kAnnotationName, name);
      annotation.add_string(kText, text);
    }
    for (const auto& [name, number] : event.numbers) {
      Writer annotation(fields, kAnnotation);
      annotation.add_string(kAnnotationName, name);
      annotation.add_int64(kNumber, number);
    }
  });
}

}  // namespace mpitune::perfetto
