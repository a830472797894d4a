#include "tools/jobs/filter.h"

#include <ctime>

#include "common/containers.h"

namespace mpitune::jobs {

bool Filter::admits(const JobRecord& job) const {
  const auto is_asked_for = [this](const std::string& host) {
    return any(hosts, [&](const std::string& glob) { return matches_glob(short_host_name(glob), host); });
  };
  return job.started >= since && job.started < until &&
         (users.empty() || has(users, job.user) || has(users, std::to_string(job.uid))) &&
         (hosts.empty() || any(job.hosts, is_asked_for) || any(job.suspect_hosts, is_asked_for));
}

uint64_t parse_moment(const std::string& text, uint64_t now) {
  for (const char* form : {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"}) {
    tm time{};
    time.tm_isdst = -1;
    const char* const rest = strptime(text.c_str(), form, &time);
    if (rest == nullptr || *rest != '\0') continue;
    const int day = time.tm_mday;
    const time_t moment = mktime(&time);
    if (moment >= 0 && time.tm_mday == day) return moment;  // mktime turns 30 February into a day of March
  }
  const std::map<char, uint64_t> units = {{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}, {'w', 604800}};
  const auto count = text.empty() ? std::nullopt : parse_integer(text.substr(0, text.size() - 1));
  if (!count || *count < 0 || *count > INT32_MAX || !units.contains(text.back()))
    throw Error("it must be a date such as 2026-03-01 or 2026-03-01T14:30, or an age such as 30m, 12h, 7d or 2w");
  return now - std::min(now, *count * units.at(text.back()));
}

}  // namespace mpitune::jobs
