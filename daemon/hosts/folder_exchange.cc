#include "daemon/hosts/folder_exchange.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/held_file.h"
#include "daemon/diagnosis/merged_view.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {

bool is_own_file(const std::string& path) { return !others_can_write(path); }

std::string read_believed(const std::string& path, const Believes& believes) {
  const HeldFile file(path);
  return file && believes(file.alias()) ? file.read(size_t{1} << 30U) : "";
}

std::string read_status_token(const std::string& folder) {
  const std::string token = file_name_for(read_fact(OutputFolder::exchange_path_in(folder, kStatusQuestion)));
  return token.size() >= 8 ? token : "";
}

Answers await_views(const std::string& folder, const std::string& prefix, Strings hosts, double seconds,
                    const Believes& believes) {
  Answers views;
  for (Stopwatch waited; !hosts.empty() && waited.seconds() < seconds; sleep_seconds(0.05)) {
    const Strings present = list_folder(OutputFolder::exchange_path_in(folder, ""));
    const auto take = [&](const std::string& host) {
      if (!std::binary_search(present.begin(), present.end(), prefix + host)) return false;
      const std::string view = read_believed(OutputFolder::exchange_path_in(folder, prefix + host), believes);
      if (!view.empty()) merge_answers(views, unpack_answers(view));
      return !view.empty();
    };
    if (take(kWholeJob)) return views;
    std::erase_if(hosts, take);
  }
  for (const auto& host : hosts) add_silent_host(views, host);
  return views;
}

}  // namespace mpitune
