// A cached start-up and a hang diagnosis on simulated hosts of 100 ranks. The tree, the frames, the merging and all
// that rank 0 computes are the real code, and are charged the CPU time that they take. The order of the steps is
// written out here, since the real ones block. Starting processes and reading stacks, which all hosts do at once, is
// left out.
#include "daemon/diagnosis/diagnosis.h"
#include "daemon/diagnosis/merged_view.h"
#include "daemon/hosts/tree_keys.h"
#include "tests/unit/hung_job.h"
#include "tests/unit/simulated_tree.h"
#include "tuner/agent/introduction.h"
#include "tuner/cache/cache.h"
#include "tuner/rendezvous/rendezvous.h"

namespace mpitune {
namespace {

constexpr int kRanksAHost = 100;
constexpr double kLookUpSeconds = 200e-6;  // the launcher serves one host's gateway after another
constexpr SimulatedTree::Costs kCosts{.hop = 100e-6, .handshake = 500e-6, .charges_cpu_time = true};
constexpr const char* kProbeOrder = "start/1/order";
constexpr const char* kProbeResults = "start/1/results";

std::string host_called(int host) { return fmt::format("node{:05}", host); }
std::string contact_key(int host) { return fmt::format("start/1/contact/{}", host * kRanksAHost); }

Introduction introduction_of(int host, int local) {
  const std::string address = fmt::format("{}.{}", host / 250, host % 250 + 1);
  Introduction own{{host * kRanksAHost + local,
                    host_called(host),
                    {{"UCX_TLS", "rc,sm,self"}},
                    {},
                    {{"lo", "127.0.0.1", 8}, {"eth0", "10.1." + address, 16}, {"ib0", "10.2." + address, 16}},
                    "/tmp"}};
  if (local == 0) own.host = {own.settings.host, "6.1", "a processor", 128, own.settings.interfaces, {{"mlx5_0"}}};
  return own;
}

struct Figures {
  double seconds = 0;
  double root_cpu_seconds = 0;
  double root_frames = 0;
  double root_bytes = 0;
  double frames = 0;
  double bytes = 0;
};

class SimulatedJob {
 public:
  explicit SimulatedJob(int hosts) : hosts_(hosts), tree_(hosts, kCosts) {
    for (int host = 0; host < hosts; ++host)
      tree_.hosts[host].client = [this, host](const Item& item) { hear(host, item); };
  }

  Figures start_up() {
    tree_.start_root();
    for (const std::string& topic : Strings{kRollTopic, kIntroductionTopic, kProbeResults, view_topic(1)})
      tree_.send(0, {{ItemKind::kCollect, topic}});
    for (int host = 0; host < hosts_; ++host) {
      Items items;
      for (const std::string& key : Strings{place_key(host_called(host)), kResolutionKey, kViewRequestKey})
        items.push_back({ItemKind::kWatch, key});
      for (int local = 0; local < kRanksAHost; ++local)
        append(items, roll_answers(host * kRanksAHost + local,
                                   {host_called(host), std::to_string(local), "digest", "settings"}));
      tree_.send(host, std::move(items));
      if (host > 0) tree_.join(host, host * kLookUpSeconds);
    }
    return measure([this] { return resolved_ == hosts_; });
  }

  Figures hang() {
    tree_.send(0, {{ItemKind::kReplace, kViewRequestKey, encode(ViewRequest{1, 0})}});
    return measure([this] { return !diagnosis.empty(); });
  }

  std::string diagnosis;

 private:
  Figures totals() {
    Figures figures{tree_.now(), tree_.hosts[0].cpu_seconds, static_cast<double>(tree_.hosts[0].frames),
                    static_cast<double>(tree_.hosts[0].bytes)};
    for (const auto& host : tree_.hosts) {
      figures.seconds = std::max(figures.seconds, host.busy_until);
      figures.frames += static_cast<double>(host.frames) / 2;
      figures.bytes += static_cast<double>(host.bytes) / 2;
    }
    return figures;
  }

  Figures measure(const std::function<bool()>& is_done) {
    const Figures before = totals();
    if (!tree_.run_until(600, is_done)) throw Error("the simulated job has not come to an end");
    const Figures after = totals();
    return {after.seconds - before.seconds,         after.root_cpu_seconds - before.root_cpu_seconds,
            after.root_frames - before.root_frames, after.root_bytes - before.root_bytes,
            after.frames - before.frames,           after.bytes - before.bytes};
  }

  void hear(int host, const Item& item) {
    if (item.kind == ItemKind::kAnswer) return collect(item);
    const int first = host * kRanksAHost;
    Items items;
    if (item.key == kResolutionKey) {
      ++resolved_;
    } else if (item.key == kViewRequestKey) {
      for (const auto& [answer, ranks] : view_as_answers(view_of_hung_host(first, kRanksAHost, hosts_ * kRanksAHost)))
        items.push_back({ItemKind::kAnswer, view_topic(1), answer, ranks});
    } else if (item.key == kProbeOrder) {
      items = {{ItemKind::kPost, contact_key(host), encode(introduction_of(host, 1).settings.interfaces)},
               {ItemKind::kWatch, contact_key((host + 1) % hosts_)}};
    } else if (item.key == contact_key((host + 1) % hosts_)) {
      items = {{ItemKind::kAnswer, kProbeResults, fmt::format("a round trip of {} us", host % 4),
                RankSet::between(first, first + 2)}};
    } else {
      items = {{ItemKind::kWatch, kProbeOrder}};
      for (const int rank : decode<HostPlace>(item.value).trial_ranks)
        append(items, introduction_answers(introduction_of(host, rank - first)));
    }
    tree_.send(host, std::move(items));
  }

  // A step is complete when one kind of answer, which every rank or agent gives once, has come from all.
  void collect(const Item& item) {
    Answers& answers = collected_[item.key];
    answers[item.value].add(item.ranks);
    const bool counts = item.key == kProbeResults || item.value[0] == (item.key == kRollTopic           ? 'i'
                                                                       : item.key == kIntroductionTopic ? 'o'
                                                                                                        : 'a');
    const int expected = hosts_ * (item.key == kRollTopic || item.key == view_topic(1) ? kRanksAHost : 2);
    if (counts && (counted_[item.key] += item.ranks.size()) == expected)
      tree_.at(tree_.now(), 0, [this, topic = item.key] { lead(topic); });
  }

  void lead(const std::string& topic) {
    Items items;
    if (topic == kRollTopic) {
      roster_ = make_roster(collected_[topic], hosts_ * kRanksAHost);
      for (size_t host = 0; const HostPlace& place : place_hosts(roster_))
        items.push_back({ItemKind::kPost, place_key(roster_.hosts[host++].name), encode(place)});
    } else if (topic == kIntroductionTopic) {
      Situation situation{.ranks = hosts_ * kRanksAHost};
      for (auto& agent : read_introductions(collected_[topic], decode<Roster>(encode(roster_)).trial_ranks())) {
        situation.trial_ranks.push_back(std::move(agent.settings));
        if (agent.host) situation.hosts.push_back(std::move(*agent.host));
      }
      situation.networks = find_networks(situation.hosts);
      items = {{ItemKind::kPost, kProbeOrder, cache_key(situation).here}};
    } else if (topic == kProbeResults) {
      items = {{ItemKind::kPost, kResolutionKey, encode(Resolution{.verdict = std::string(500, 'v')})}};
    } else {
      JobView job = view_from_answers(unpack_answers(pack_answers(collected_[topic])));
      job.limit = 300;
      const Finding finding = diagnose_stall(job).finding.value();
      diagnosis = finding.id + " of " + name_ranks(finding.ranks);
    }
    tree_.send(0, std::move(items));
  }

  int hosts_;
  SimulatedTree tree_;
  std::map<std::string, Answers> collected_;
  std::map<std::string, int64_t> counted_;
  Roster roster_;
  int resolved_ = 0;
};

void print_row(const std::string& name, const Figures& figures) {
  fmt::print("{:28}{:10.3f}{:12.3f}{:12.0f}{:10.2f}{:12.0f}{:10.2f}\n", name, figures.seconds, figures.root_cpu_seconds,
             figures.root_frames, figures.root_bytes * 1e-6, figures.frames, figures.bytes * 1e-6);
  std::fflush(stdout);
}

}  // namespace
}  // namespace mpitune

int main() try {
  using namespace mpitune;
  fmt::print("{:28}{:>10}{:>12}{:>12}{:>10}{:>12}{:>10}\n", "", "seconds", "root CPU s", "root frames", "root MB",
             "all frames", "all MB");
  std::vector<double> root_cpu;
  for (const int hosts : {1000, 10000}) {
    SimulatedJob job(hosts);
    const Figures start_up = job.start_up();
    print_row(fmt::format("start-up, {} hosts", hosts), start_up);
    const Figures hang = job.hang();
    print_row(fmt::format("hang, {} hosts", hosts), hang);
    fmt::print("  {}\n", job.diagnosis);
    append(root_cpu, {start_up.root_cpu_seconds, hang.root_cpu_seconds});
  }
  fmt::print("ten times the hosts cost the root {:.1f} times at start-up, and {:.1f} times in a hang\n",
             root_cpu[2] / root_cpu[0], root_cpu[3] / root_cpu[1]);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
