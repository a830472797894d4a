#include "pmpi/binding/recording/communicator_count.h"

#include <atomic>
#include <map>

#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/services/journal_sink.h"
#include "pmpi/binding/state/communicators.h"

namespace mpitune {
namespace {

std::atomic<int64_t> communicators_held = 0;
// It grows by an eighth each time, so that counting costs a constant share of the making.
std::atomic<int64_t> next_count_at = 512;

}  // namespace

void count_new_communicator() {
  const int64_t held = ++communicators_held;
  if (held < next_count_at) return;
  next_count_at = held + held / 8;
  std::map<std::pair<const void*, const char*>, uint64_t> by_site;
  Communicators::table().for_each([&](const CommunicatorEntry& entry) {
    if (entry.object && entry.object->made_by != nullptr) ++by_site[{entry.object->made_at, entry.object->made_by}];
  });
  const auto most = std::max_element(by_site.begin(), by_site.end(),
                                     [](const auto& one, const auto& other) { return one.second < other.second; });
  if (most != by_site.end())
    journal_sink::set_held_communicators(
        {static_cast<uint64_t>(held), most->second, most->first.second, site_of(most->first.first)});
}

void count_freed_communicator() { --communicators_held; }

}  // namespace mpitune
