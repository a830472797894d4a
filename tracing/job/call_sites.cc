#include "tracing/job/call_sites.h"

#include "platform/inspect/symbols.h"

namespace mpitune {
namespace {

void sort_by_cost(std::vector<CallSites::Site>& sites) {
  std::stable_sort(sites.begin(), sites.end(),
                   [](const auto& one, const auto& other) { return one.total.ns > other.total.ns; });
}

// Sums sites that have the same key.
template <class Key>
class SiteSums {
 public:
  void add(const Key& key, const std::string& function, const Frame& frame, const Total& total) {
    const size_t place = places_.try_emplace(key, sites_.size()).first->second;
    if (place == sites_.size()) sites_.push_back({function, frame});
    sites_[place].total += total;
  }
  std::vector<CallSites::Site> take() {
    sort_by_cost(sites_);
    return std::move(sites_);
  }

 private:
  std::map<Key, size_t> places_;
  std::vector<CallSites::Site> sites_;
};

}  // namespace

CallSites::CallSites(const Job& job, double seconds) {
  SiteSums<std::tuple<uint64_t, std::string_view, std::string_view>> by_address;
  for (const auto& rank : job.ranks) {
    for (const auto& [function, address, total] : rank.second.metadata->sites)
      by_address.add({address.offset, function, address.module}, function, {address}, total);
  }
  Symbols symbols;
  const auto cpu_seconds = [] { return static_cast<double>(clock_ns(CLOCK_THREAD_CPUTIME_ID)) * 1e-9; };
  const double deadline = cpu_seconds() + seconds;
  SiteSums<std::tuple<std::string, std::string, std::string>> by_line;
  for (const Site& site : by_address.take()) {
    const CodeAddress& address = site.frame.address;
    const auto [known, is_new] = sources_.try_emplace({address.module, address.offset},
                                                      Source{static_cast<uint32_t>(sources_.size()), site.frame});
    Frame& frame = known->second.frame;
    if (is_new && cpu_seconds() < deadline && is_regular_file(address.module)) frame = symbols.call_before(address);
    by_line.add({site.function, frame.file, frame.text()}, site.function, frame, site.total);
  }
  sites_ = by_line.take();
}

const CallSites::Source* CallSites::source_at(const CodeAddress& address) const {
  const auto found = sources_.find({address.module, address.offset});
  return found != sources_.end() ? &found->second : nullptr;
}

}  // namespace mpitune
