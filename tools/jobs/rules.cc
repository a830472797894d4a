#include "tools/jobs/rules.h"

#include "common/containers.h"
#include "common/json.h"
#include "common/site_rule.h"
#include "platform/mpi_identity.h"
#include "tools/report/wording.h"

namespace mpitune::jobs {
namespace {

// For text without control characters, TOML's escapes are JSON's.
std::string toml_string(std::string_view text) { return dump(report::harmless(text)); }

// A rule's defaults cannot unset a variable.
bool can_be_a_default(const Variables::value_type& setting) {
  const auto& [name, value] = setting;
  return is_settable_variable(name) && !value.empty() && value.size() <= 200 &&
         all(value, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

// The lines that match this MPI and version. Nothing if the text names none that is known.
std::optional<std::string> conditions_for(const std::string& mpi) {
  for (const std::string_view family : enum_names(MpiFamily{})) {
    if (!mpi.starts_with(fmt::format("{} ", family))) continue;
    const std::string rest = mpi.substr(family.size() + 1);
    Strings parts = split(rest.substr(0, rest.find_first_not_of("0123456789.")), ".");
    parts.resize(std::min<size_t>(parts.size(), 2));
    if (parts.empty() || any(parts, [](const std::string& part) { return part.size() > 8; })) continue;
    return fmt::format("mpi = \"{}\"\nversion = \"{}\"\n", family, join(parts, "."));
  }
  return std::nullopt;
}

}  // namespace

std::vector<CommonWorkaround> common_workarounds(const std::vector<JobRecord>& jobs) {
  std::map<std::pair<std::string, Variables>, CommonWorkaround> by_kind;
  for (const JobRecord& job : jobs) {
    if (!job.workaround || job.workaround->settings.empty()) continue;
    CommonWorkaround& common = by_kind[{job.mpi, job.workaround->settings}];
    if (common.jobs++ == 0) std::tie(common.mpi, common.workaround) = std::tie(job.mpi, *job.workaround);
    common.users.insert(job.uid);
    common.only_on_several_hosts &= job.host_count > 1;
  }
  std::vector<CommonWorkaround> workarounds;
  workarounds.reserve(by_kind.size());
  for (auto& entry : by_kind) workarounds.push_back(std::move(entry.second));
  sort_stably(workarounds, [](const auto& one, const auto& other) {
    return std::pair(one.users.size(), one.jobs) > std::pair(other.users.size(), other.jobs);
  });
  return workarounds;
}

std::string format_rules(const std::vector<CommonWorkaround>& workarounds, size_t most) {
  Strings rules;
  for (const CommonWorkaround& common : workarounds) {
    const Variables& settings = common.workaround.settings;
    const std::optional<std::string> conditions = conditions_for(common.mpi);
    if (rules.size() == most || common.jobs < 2 || !conditions || !all(settings, can_be_a_default)) continue;
    Strings defaults;
    for (const auto& [name, value] : settings) defaults.push_back(fmt::format("{} = {}", name, toml_string(value)));
    rules.push_back(fmt::format("[[rule]]  # needed by {} of {}\nname = {}\n{}{}set = {{ {} }}\n",
                                report::counted(common.jobs, "job"), report::counted(common.users.size(), "user"),
                                toml_string(report::clip(common.workaround.name, 80)), *conditions,
                                common.only_on_several_hosts ? "host_count = \">1\"\n" : "", join(defaults, ", ")));
  }
  return join(rules, "\n");
}

}  // namespace mpitune::jobs
