#include "daemon/watchdog/exchange.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/held_file.h"
#include "common/json.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {

bool is_own_file(const std::string& path) { return !others_can_write(path); }

std::string read_believed(const std::string& path, const Believes& believes) {
  const HeldFile file(path);
  return file && believes(file.alias()) ? file.read(size_t{64} << 20U) : "";
}

std::vector<JobView> await_views(const std::string& folder, const std::string& prefix, Strings& hosts, double seconds,
                                 const Believes& believes) {
  std::vector<JobView> views;
  for (Stopwatch waited; !hosts.empty() && waited.seconds() < seconds; sleep_seconds(0.05)) {
    const Strings present = list_folder(OutputFolder::exchange_path_in(folder, ""));
    std::erase_if(hosts, [&](const std::string& host) {
      if (!std::binary_search(present.begin(), present.end(), prefix + host)) return false;
      const std::string view = read_believed(OutputFolder::exchange_path_in(folder, prefix + host), believes);
      if (!view.empty()) views.push_back(decode<JobView>(view));
      return !view.empty();
    });
  }
  return views;
}

}  // namespace mpitune
