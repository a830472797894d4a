#include "pmpi/binding/recording/outer_frames.h"

#include <unwind.h>

#include "pmpi/binding/abi.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/interception/python.h"
#include "pmpi/binding/state/tracking.h"

namespace mpitune {
namespace {

struct Unwinding {
  Word site;
  Word own = 0;
  std::array<Word, std::tuple_size_v<decltype(CallersTally::nearest)>> nearest{};
  size_t outer_frames = 0;
  size_t frames = 0;
  bool is_past_site = false;
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* context, void* state) {
  constexpr size_t kMostFrames = 100;
  auto& unwinding = *static_cast<Unwinding*>(state);
  const Word address = _Unwind_GetIP(context);
  if (!unwinding.is_past_site) {
    unwinding.is_past_site = address == unwinding.site;
  } else if (is_in_program(address)) {
    unwinding.own = address;
    return _URC_END_OF_STACK;
  } else if (unwinding.outer_frames < unwinding.nearest.size()) {
    unwinding.nearest.at(unwinding.outer_frames++) = address;
  }
  return ++unwinding.frames < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

CallersTally* tally_for(EventBuffer& event_buffer, uint64_t site) {
  for (CallersTally& tally : event_buffer.callers().used()) {
    if (tally.site.get() == site) return &tally;
  }
  return event_buffer.callers().add([&](CallersTally& fresh) { fresh.site.set(site); });
}

}  // namespace

void sample_outer_frames(EventBuffer& event_buffer, const SiteTally& site) noexcept {
  if (site.address() == 0 || is_in_program(site.address()) || is_python_place(site.address())) return;
  CallersTally* const tally = tally_for(event_buffer, site.key.get());
  if (tally == nullptr) return;
  or_nothing([&] {
    Unwinding unwinding{site.address()};
    _Unwind_Backtrace(visit_frame, &unwinding);
    if (runs_python()) unwinding.own = python_place_now();  // the interpreter's own frames are of no use
    const auto keep = [](Tally& kept, Word address) {
      site_of(from_word<const void*>(address));
      kept.set(address);
    };
    for (size_t frame = 0; frame < unwinding.nearest.size(); ++frame)
      keep(tally->nearest.at(frame), unwinding.nearest.at(frame));
    keep(tally->own, unwinding.own);
  });
}

}  // namespace mpitune
