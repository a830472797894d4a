#include "tuner/agent/agent_group.h"

#include "common/debug_log.h"
#include "tuner/trial/discovery.h"
#include "tuner/trial/supervisor.h"
#include "tuner/vendors/fabrics.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

TrialOrder place_in_trials(const Assignment& assignment) {
  TrialOrder order{.mpi = assignment.mpi, .thread_level = assignment.thread_level};
  const std::vector<int> ranks = assignment.roster.trial_ranks();
  order.rank = static_cast<int>(std::find(ranks.begin(), ranks.end(), assignment.launcher.rank) - ranks.begin());
  for (const auto& host : assignment.roster.hosts)
    order.ranks_per_host.push_back(static_cast<int>(host.trial_ranks.size()));
  order.yield = !assignment.roster.hosts[order.host()].crowded.empty();
  return order;
}

}  // namespace

AgentGroup::AgentGroup(KeyValueStore& store, const Assignment& assignment)
    : store_(store),
      assignment_(assignment),
      place_(place_in_trials(assignment)),
      group_(store, "agents", place_.rank, place_.size(), [this] { return keep_waiting(); }),
      settings_(read_rank_settings(assignment.mpi, assignment.environment, assignment.launcher.rank)) {}

bool AgentGroup::keep_waiting() {
  if (waited_.seconds() > next_look_ + 0.25) {
    next_look_ = waited_.seconds();
    if (const auto cause = store_.peek(kTuningBroken)) throw Error(*cause);
  }
  return waited_.seconds() < 30 + 10 * assignment_.settings.trial_limit(assignment_.launcher.size);
}

std::vector<Introduction> AgentGroup::introduce() {
  Introduction own{.settings = settings_};
  if (place_.leads_host()) {
    own.host = read_host_facts(assignment_.environment);
    if (assignment_.settings.tune != Tune::kOff)
      own.hwloc_hang_port = hwloc_hang_port(assignment_.mpi, assignment_.environment);
    if (assignment_.settings.tune != Tune::kOff && place_.hosts() > 1) {
      const Ports ports{assignment_.settings.ports, rank_ports(settings_.effective())};
      own.probe = responder_.emplace(own.host->interfaces, ports).addresses();
    }
  }
  std::vector<Introduction> everybody;
  for (const auto& text : group_.gather(encode(own))) everybody.push_back(decode<Introduction>(text));
  return everybody;
}

std::vector<Json> AgentGroup::order(const std::string& type, const Json& details) {
  const Json whole = {{"type", type}, {"details", details}};
  group_.broadcast(dump(whole));
  std::vector<Json> results;
  for (const auto& text : carry_out(whole)) results.push_back(parse_json(text));
  return results;
}

void AgentGroup::dismiss() { group_.broadcast("null"); }

void AgentGroup::follow() {
  for (Json order; !(order = parse_json(group_.broadcast(""))).is_null();) carry_out(order);
}

Strings AgentGroup::carry_out(const Json& order) {
  const Json& details = order.at("details");
  log_debug("carrying out the order {}", dump(order));
  Json result;
  if (order.at("type") == "trial") {
    result = run_trial(details);
  } else if (order.at("type") == "probe" && place_.leads_host()) {
    result = probe(details.at("targets").at(place_.host()).get<std::vector<ProbeTarget>>(), details.at("seconds"));
  } else if (order.at("type") == "discover" && place_.leads_host()) {
    result = discover_host(assignment_.mpi, assignment_.environment, details.at("seconds"));
  }
  waited_.restart();
  next_look_ = 0;
  return group_.gather(dump(result));
}

Json AgentGroup::run_trial(const Json& details) {
  const auto candidate = details.at("candidate").get<Candidate>();
  Changes changes = details.at("base").get<Changes>();
  if (place_.yield) append(changes, vendor_of(assignment_.mpi.family).yield_changes());
  append(changes, candidate.changes);
  Variables environment = assignment_.environment;
  const int ranks_here = static_cast<int>(assignment_.roster.hosts[place_.host()].ranks.size());
  append(changes, size_changes(assignment_.mpi, settings_, assignment_.launcher.size, ranks_here));
  apply_edits(resolve(changes, settings_), environment);

  TrialContext context{.store = store_,
                       .name = fmt::format("{}/trial/{}", details.at("nonce").get<std::string>(), trials_++),
                       .order = place_,
                       .locality = assignment_.launcher.locality};
  context.order.pad_empty_windows = candidate.pad_empty_windows;
  for (const auto& host : assignment_.roster.hosts) context.hosts.push_back(host.name);
  return supervise_trial(std::move(context), std::move(environment), details.at("limits").get<TrialLimits>());
}

}  // namespace mpitune
