#include "pmpi/lifecycle/own_rank.h"

#include "common/clock.h"

namespace mpitune {

bool OwnRank::announce(const Announcement& announcement) noexcept {
  try {
    return link.announce(announcement);
  } catch (const std::exception&) {
    return false;  // out of memory, with nothing left to say it with
  }
}

void OwnRank::announce_for_job(const Finding& finding) {
  if (number() == 0) announce({finding});
}

void OwnRank::enter(Phase phase) {
  state.phase = phase;
  link.send(state);
}

void OwnRank::record_span(const Span& span) {
  if (records_spans) link.send(RecordSpan{span});
}

Span OwnRank::begin_span(const std::string& name) {
  Span span{.name = name, .begin = clock_ns()};
  record_span(span);
  return span;
}

void OwnRank::end_span(Span& span) {
  span.end = clock_ns();
  record_span(span);
}

}  // namespace mpitune
