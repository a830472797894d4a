#include "tracing/job/call_sites.h"

#include "common/containers.h"
#include "common/environment.h"
#include "platform/inspect/symbols.h"

namespace mpitune {
namespace {

struct AddressTotal {
  const SiteTotal* example = nullptr;
  Total total;
  const SiteCallers* callers = nullptr;  // of the rank that spent longest there
  uint64_t callers_ns = 0;
};

template <class Map>
auto costliest_first(Map sums) {
  std::vector<typename Map::mapped_type> sorted;
  sorted.reserve(sums.size());
  for (auto& sum : sums) sorted.push_back(std::move(sum.second));
  sort_stably(sorted, [](const auto& one, const auto& other) { return one.total.ns > other.total.ns; });
  return sorted;
}

std::vector<AddressTotal> sum_by_address(const Job& job) {
  std::map<std::tuple<uint64_t, std::string_view, std::string_view>, AddressTotal> sums;
  const auto sum_for = [&](const SiteTotal& one) -> AddressTotal& {
    return sums.try_emplace({one.site.offset, one.function, one.site.module}, AddressTotal{&one}).first->second;
  };
  for (const auto& [number, rank] : job.ranks) {
    const std::vector<SiteTotal>& sites = rank.metadata->sites;
    for (const SiteTotal& site : sites) sum_for(site).total += site.total;
    for (const SiteCallers& callers : rank.metadata->profile.callers) {
      if (callers.site >= sites.size()) continue;
      AddressTotal& sum = sum_for(sites[callers.site]);
      if (sites[callers.site].total.ns >= sum.callers_ns)
        std::tie(sum.callers, sum.callers_ns) = std::pair(&callers, sites[callers.site].total.ns);
    }
  }
  return costliest_first(std::move(sums));
}

class TimedSymbols {
 public:
  explicit TimedSymbols(double seconds) : deadline_(cpu_seconds() + seconds) {}

  // A line of Python needs no look-up.
  const Frame& call_before(const CodeAddress& address) {
    const auto [known, is_new] = frames_.try_emplace({address.module, address.offset}, Frame{address});
    if (is_new && (address.is_python() || (cpu_seconds() < deadline_ && is_regular_file(address.module))))
      known->second = symbols_.call_before(address);
    return known->second;
  }

 private:
  static double cpu_seconds() { return static_cast<double>(clock_ns(CLOCK_THREAD_CPUTIME_ID)) * 1e-9; }

  double deadline_;
  Symbols symbols_;
  std::map<std::pair<std::string, uint64_t>, Frame> frames_;
};

// A library of the program's own, built with debug information, is a place that its user can change.
bool is_installed_library(const Frame& frame) {
  return frame.line == 0 || starts_with_any(frame.address.module, {"/usr/", "/lib", "/opt/"});
}

CallSites::Place place_for(const Frame& frame, const SiteCallers* callers, TimedSymbols& symbols) {
  CallSites::Place place{frame.place(), frame.function};
  if (callers == nullptr) return place;
  for (const CodeAddress& outer : callers->nearest) {
    if (place.caller.empty()) place.caller = symbols.call_before(outer).function;
  }
  const Frame& own = symbols.call_before(callers->own);
  if (place.caller.empty()) place.caller = own.function;
  if (own.line > 0 && !is_installed_library(frame)) {
    place.caller += ", from " + own.place();
  } else if (own.line > 0) {
    place.address = std::exchange(place.place, own.place());
  } else if (frame.line == 0 && !place.caller.empty()) {
    place.address = std::exchange(place.place, base_name(frame.address.module));
  }
  return place;
}

}  // namespace

CallSites::CallSites(const Job& job, double seconds) {
  TimedSymbols symbols(seconds);
  std::map<std::tuple<std::string, std::string, std::string, std::string>, Site> by_place;
  for (const AddressTotal& sum : sum_by_address(job)) {
    const CodeAddress& address = sum.example->site;
    const auto [known, is_new] = sources_.try_emplace({address.module, address.offset});
    Source& source = known->second;
    if (is_new) {
      const Frame& frame = symbols.call_before(address);
      source = {static_cast<uint32_t>(sources_.size() - 1), frame, place_for(frame, sum.callers, symbols), address};
    }
    const std::string& function = sum.example->function;
    by_place
        .try_emplace({function, source.frame.file, source.place.place, source.place.caller},
                     Site{function, source.place})
        .first->second.total += sum.total;
  }
  sites_ = costliest_first(std::move(by_place));
}

const CallSites::Source* CallSites::source_at(const CodeAddress& address) const {
  const auto found = sources_.find({address.module, address.offset});
  return found != sources_.end() ? &found->second : nullptr;
}

}  // namespace mpitune
