// Turns one thread's records into OTF2 events that nest properly and never go back in time.
#pragma once

#include <memory>
#include <optional>

#include "tracing/otf2/definitions.h"

namespace mpitune {

// Shown as a parameter event, which every OTF2 reader prints.
struct Remark {
  uint64_t time;
  std::string name;
  std::string text;
};

class LocationWriter {
 public:
  using Communicators = std::map<uint32_t, const CommunicatorNote*>;

  // `remarks` are in the order of their time.
  LocationWriter(OTF2_EvtWriter* writer, Definitions& definitions, const HostNote& host,
                 const Communicators& communicators, std::vector<Remark> remarks);

  void write_start_up(const std::vector<Span>& spans, uint64_t last_seen);
  void write(const Lane::Slice& slice);
  // Closes and marks a call that never returned.
  void finish(uint64_t last_seen);

 private:
  OTF2_TimeStamp stamp(uint64_t time);
  OTF2_TimeStamp advance_to(uint64_t time);
  void leave_span(const Span& span, OTF2_RegionRef region, uint64_t last_seen);
  void enter(const Record& record);
  void leave(const Record& record, bool returned);
  void write_window_events(const Record& record, Role role, OTF2_CommRef communicator);
  std::optional<OTF2_CommRef> communicator(uint32_t number);
  OTF2_RegionRef region(uint16_t function);

  OTF2_EvtWriter* writer_;
  Definitions& definitions_;
  const HostNote& host_;
  const Communicators& communicators_;
  std::vector<Remark> remarks_;
  size_t next_remark_ = 0;
  std::unique_ptr<OTF2_AttributeList, OTF2_ErrorCode (*)(OTF2_AttributeList*)> attributes_;
  std::map<uint16_t, OTF2_RegionRef> regions_;
  std::map<uint32_t, OTF2_CommRef> known_communicators_;
  std::optional<Record> open_;
  uint64_t next_record_ = 0;
  uint64_t now_ = 0;
};

}  // namespace mpitune
