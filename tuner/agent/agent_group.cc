#include "tuner/agent/agent_group.h"

#include <cmath>

#include "common/debug_log.h"
#include "tuner/trial/discovery.h"
#include "tuner/trial/supervisor.h"
#include "tuner/vendors/fabrics.h"
#include "tuner/vendors/resolve.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

TrialOrder place_in_trials(const Assignment& assignment) {
  const HostPlace& place = assignment.place;
  TrialOrder order{.mpi = assignment.mpi,
                   .ranks_per_host = place.group_trial_ranks,
                   .thread_level = assignment.thread_level,
                   .yield = place.is_crowded};
  order.rank = order.first_rank_of(place.place_in_group) + (assignment.launcher.rank == place.trial_ranks[0] ? 0 : 1);
  return order;
}

// What a host tells the one before it in the ring.
struct ProbeContact {
  std::vector<Interface> interfaces;
  ProbeAddresses responder;
  MPITUNE_FIELDS(interfaces, responder)
};

}  // namespace

AgentGroup::AgentGroup(const Assignment& assignment, Channel& rank)
    : assignment_(assignment),
      rank_(rank),
      exchange_(connect_to_overlay(assignment.overlay_name)),
      place_(place_in_trials(assignment)),
      settings_(read_rank_settings(assignment.mpi, assignment.environment, assignment.launcher.rank)) {}

bool AgentGroup::keep_waiting() {
  rank_.receive(0);
  return waited_.seconds() < 30 + 10 * assignment_.settings.trial_limit(assignment_.launcher.size);
}

std::string AgentGroup::step_key(std::string_view name) const { return fmt::format("start/{}/{}", step_, name); }

void AgentGroup::introduce() {
  Introduction own{.settings = settings_};
  if (place_.leads_host()) {
    own.host = read_host_facts(assignment_.environment);
    if (assignment_.settings.tune != Tune::kOff)
      own.hwloc_hang_port = hwloc_hang_port(assignment_.mpi, assignment_.environment);
  }
  exchange_.send(introduction_answers(std::move(own)));
}

const Answers& AgentGroup::await_all(const std::string& topic) {
  const RankSet agents(assignment_.roster.trial_ranks());
  const Exchange::Collected& collected = exchange_.collected(topic);
  waited_.restart();
  if (!exchange_.wait_until([&] { return collected.ranks.contains(agents); }, [this] { return keep_waiting(); }))
    throw Error(name_ranks(agents.without(collected.ranks).list()) + " did not answer in time");
  return collected.answers;
}

std::vector<Introduction> AgentGroup::await_introductions() {
  return read_introductions(await_all(kIntroductionTopic), assignment_.roster.trial_ranks());
}

std::vector<const std::string*> AgentGroup::give_order(std::string_view type, std::string_view body) {
  if (step_ > 0) exchange_.forget(step_key(""));
  ++step_;
  const std::string order = fmt::format("{} {}", type, body);
  exchange_.post(step_key("order"), order);
  carry_out(order);

  std::map<int, const std::string*> by_rank;
  for (const auto& [answer, ranks] : await_all(step_key("results"))) {
    for (const int rank : answer.empty() ? std::vector<int>() : ranks.list()) by_rank[rank] = &answer;
  }
  std::vector<const std::string*> results;
  for (const int rank : assignment_.roster.trial_ranks()) {
    if (by_rank.contains(rank)) results.push_back(by_rank.at(rank));
  }
  return results;
}

void AgentGroup::follow() {
  for (;;) {
    ++step_;
    waited_.restart();
    const std::string* const order = exchange_.await(step_key("order"), [this] { return keep_waiting(); });
    if (order == nullptr) throw Error("rank 0 gave no order in time");
    carry_out(std::string(*order));
  }
}

void AgentGroup::carry_out(const std::string& order) {
  log_debug("carrying out the order {}", order);
  const size_t space = order.find(' ');
  const Message message{order.substr(0, space), order.substr(space + 1)};
  waited_.restart();
  dispatch(message, std::type_identity<std::variant<RunTrial, ProbeNetworks, DiscoverHost>>(),
           [this](const auto& typed) {
             exchange_.answer(step_key("results"), answer_to(typed), RankSet::of(assignment_.launcher.rank));
           });
}

std::string AgentGroup::answer_to(const RunTrial& order) {
  Changes changes = order.base;
  if (place_.yield) append(changes, vendor_of(assignment_.mpi.family).yield_changes());
  append(changes, order.candidate.changes);
  const auto ranks_here = static_cast<int>(assignment_.place.ranks.size());
  append(changes, size_changes(assignment_.mpi, settings_, assignment_.launcher.size, ranks_here));
  Variables environment = assignment_.environment;
  apply_edits(resolve(changes, settings_), environment);

  TrialContext context{.exchange = exchange_,
                       .name = step_key(fmt::format("{}/{}", order.name, assignment_.place.group)),
                       .order = place_,
                       .hosts = assignment_.place.group_hosts,
                       .check_job = [this] { rank_.receive(0); },
                       .locality = assignment_.launcher.locality};
  context.order.pad_empty_windows = order.candidate.pad_empty_windows;
  return encode(supervise_trial(std::move(context), std::move(environment), order.limits));
}

std::string AgentGroup::answer_to(const ProbeNetworks& order) {
  if (!place_.leads_host()) return "";
  if (!responder_)
    responder_.emplace(settings_.interfaces, Ports{assignment_.settings.ports, rank_ports(settings_.effective())});
  const auto contact_key = [this](int rank) { return step_key(fmt::format("contact/{}", rank)); };
  exchange_.post(contact_key(assignment_.launcher.rank),
                 encode(ProbeContact{settings_.interfaces, responder_->addresses()}));
  const std::string* const posted =
      exchange_.await(contact_key(assignment_.place.next_hosts_rank), [this] { return keep_waiting(); });
  if (posted == nullptr) throw Error(fmt::format("rank {} did not answer in time", assignment_.place.next_hosts_rank));

  const auto next = decode<ProbeContact>(*posted);
  const auto targets = probe_targets(order.plan, settings_.interfaces, next.interfaces, next.responder);
  std::vector<ProbeResult> results = probe(targets, order.seconds);
  // Only a manyfold difference counts, and round figures merge on their way to rank 0.
  for (auto& result : results) {
    if (result.round_trip_us > 0)
      result.round_trip_us = std::round(std::exp2(std::round(4 * std::log2(result.round_trip_us)) / 4));
  }
  return encode(results);
}

std::string AgentGroup::answer_to(const DiscoverHost& order) {
  return place_.leads_host() ? encode(discover_host(assignment_.mpi, assignment_.environment, order.seconds)) : "";
}

}  // namespace mpitune
