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

Span OwnRank::begin_span(const std::string& name) {
  Span span{.name = name, .begin = clock_ns()};
  link.send(RecordSpan{span});
  return span;
}

void OwnRank::end_span(Span& span) {
  span.end = clock_ns();
  link.send(RecordSpan{span});
}

}  // namespace mpitune
