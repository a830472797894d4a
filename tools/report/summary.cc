#include "tools/report/summary.h"

#include "common/json.h"
#include "tools/report/wording.h"
#include "tracing/analysis/report.h"

namespace mpitune::report {
namespace {

constexpr double kMostRanks = 1U << 30U;

// A JSON value that answers every question, with nothing if it is absent or of another type.
class Lenient {
 public:
  explicit Lenient(const Json* json = nullptr) : json_(json) {}

  Lenient operator[](std::string_view key) const {
    if (json_ == nullptr) return Lenient();
    const auto found = json_->find(std::string(key));
    return Lenient(found == json_->end() ? nullptr : &*found);
  }
  [[nodiscard]] bool is_number() const { return json_ != nullptr && json_->is_number(); }
  [[nodiscard]] bool is_object() const { return json_ != nullptr && json_->is_object(); }
  [[nodiscard]] double number(double most = 1e19) const {
    const double value = is_number() ? json_->get<double>() : 0;
    return value < 1e-12 ? 0 : std::min(value, most);
  }
  [[nodiscard]] int rank() const { return static_cast<int>(number(kMostRanks)); }
  [[nodiscard]] std::string text() const {
    return json_ != nullptr && json_->is_string() ? harmless(json_->get_ref<const std::string&>()) : "";
  }
  [[nodiscard]] std::vector<Lenient> items() const {
    std::vector<Lenient> items;
    if (json_ == nullptr || !json_->is_array()) return items;
    for (const Json& item : *json_) items.emplace_back(&item);
    return items;
  }
  [[nodiscard]] std::vector<Lenient> objects() const {
    std::vector<Lenient> objects = items();
    std::erase_if(objects, [](Lenient item) { return !item.is_object(); });
    return objects;
  }
  [[nodiscard]] Strings texts() const {
    Strings texts;
    for (const Lenient item : items()) texts.push_back(item.text());
    return texts;
  }
  [[nodiscard]] std::vector<std::pair<std::string, Lenient>> members() const {
    std::vector<std::pair<std::string, Lenient>> members;
    if (!is_object()) return members;
    for (auto at = json_->begin(); at != json_->end(); ++at) members.emplace_back(harmless(at.key()), Lenient(&*at));
    return members;
  }

 private:
  const Json* json_;
};

Findings read_findings(Lenient list) {
  Findings findings;
  for (const Lenient one : list.objects()) {
    findings.push_back({.id = one["id"].text(),
                        .severity = enum_named<Severity>(one["severity"].text()).value_or(Severity::kWarning),
                        .message = one["message"].text(),
                        .evidence = one["evidence"].texts(),
                        .remedy = one["remedy"].text(),
                        .hosts = one["hosts"].texts()});
    for (const Lenient rank : one["ranks"].items()) findings.back().ranks.push_back(rank.rank());
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  return findings;
}

void read_tuning(Lenient tuning, Summary& summary) {
  summary.tuning_source = tuning["source"].text();
  summary.candidate = tuning["candidate"].text();
  for (const auto& [name, value] : tuning["settings"].members()) {
    summary.settings.push_back(value.text().empty() ? name + " (unset)" : name + "=" + value.text());
  }
  for (const Lenient one : tuning["trials"].objects()) {
    summary.trials.push_back({one["name"].text(), one["outcome"].text(), one["step"].text(), one["detail"].text(),
                              one["latency_us"].number(), one["bandwidth_gbs"].number(), one["init_ms"].number()});
  }
}

void read_costs(Lenient report, Summary& summary) {
  const auto cost = [](const std::string& function, Lenient one) {
    return Cost{function,
                one["place"].text(),
                one["caller"].text(),
                one["calls"].number(),
                one["seconds"].number(),
                one["bytes"].number()};
  };
  for (const auto& [name, one] : report["functions"].members()) summary.functions.push_back(cost(name, one));
  for (const Lenient one : report["call_sites"].objects())
    summary.call_sites.push_back(cost(one["function"].text(), one));
  for (auto* costs : {&summary.functions, &summary.call_sites})
    std::ranges::stable_sort(*costs, std::greater(), &Cost::seconds);
  for (const Lenient one : report["message_sizes"].objects()) {
    if (one["messages"].number() > 0) summary.sizes.push_back({one["up_to"].number(), one["messages"].number()});
  }
  std::ranges::sort(summary.sizes, {}, &SizeClass::up_to);
}

void read_ranks(Lenient list, Summary& summary) {
  for (const Lenient one : list.objects()) {
    const double seconds = one["seconds"].number();
    summary.ranks.push_back({one["rank"].rank(), one["host"].text(), one["cpus"].text(), one["fate"].text(), seconds,
                             one["mpi_seconds"].number(seconds)});
  }
  std::ranges::sort(summary.ranks, {}, &RankTime::rank);
}

void read_traffic(Lenient traffic, Summary& summary) {
  summary.transports = traffic["transports"].texts();
  summary.flows_left_out = traffic["pairs_left_out"].number();
  const size_t named = summary.transports.size();
  for (const Lenient pair : traffic["pairs"].items()) {
    std::vector<Lenient> fields = pair.items();
    if (fields.size() < 4 || !fields[0].is_number() || !fields[1].is_number()) continue;
    fields.resize(5);
    const size_t transport = fields[4].is_number() ? std::min<size_t>(fields[4].rank(), named) : named;
    if (transport == summary.transports.size()) summary.transports.emplace_back("unknown");
    summary.flows.push_back({fields[0].rank(), fields[1].rank(), fields[2].number(), fields[3].number(), transport});
  }
}

void read_timeline(Lenient timeline, Summary& summary) {
  constexpr size_t kMostRows = 256;
  summary.timeline_seconds = timeline["seconds"].number();
  summary.bins = static_cast<size_t>(timeline["bins"].number(1000));
  for (const Lenient one : timeline["rows"].objects()) {
    if (summary.bins == 0 || summary.timeline.size() == kMostRows) break;
    TimelineRow& row = summary.timeline.emplace_back(TimelineRow{one["ranks"].text()});
    for (size_t activity = 0; activity < kActivityKeys.size(); ++activity) {
      for (const Lenient share : one[kActivityKeys.at(activity)].items())
        row.shares.at(activity).push_back(share.number(1));
      row.shares.at(activity).resize(summary.bins);
    }
  }
}

Json parse_report(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const Json::parse_error& error) {
    throw Error(fmt::format("it is not valid JSON from byte {} on", error.byte));
  } catch (const Json::out_of_range&) {
    throw Error("it has a number that is too large");
  }
}

}  // namespace

Summary parse_summary(std::string_view text) {
  const Json json = parse_report(text);
  const Lenient report(&json);
  const Lenient job = report["job"];
  if (report["format"].number() > kReportFormat) {
    throw Error(
        fmt::format("it has format {}, and this mpitune reads format {}", report["format"].number(), kReportFormat));
  }
  if (!report["format"].is_number() && !job.is_object()) throw Error("it is not a report of mpitune's");
  Summary summary{.program = job["program"].text(),
                  .mpi = job["mpi"].text(),
                  .outcome = job["outcome"].text(),
                  .size = job["ranks"].rank(),
                  .recorded_ranks = job["recorded_ranks"].text(),
                  .hosts = job["hosts"].texts(),
                  .seconds = job["seconds"].number(),
                  .findings = read_findings(report["findings"]),
                  .intra_node = report["transport"]["intra_node"].text(),
                  .inter_node = report["transport"]["inter_node"].text()};
  if (summary.program.empty()) summary.program = "unnamed program";
  if (summary.outcome.empty()) summary.outcome = "outcome unknown";
  read_tuning(report["tuning"], summary);
  read_costs(report, summary);
  read_ranks(report["ranks"], summary);
  read_traffic(report["traffic"], summary);
  read_timeline(report["timeline"], summary);
  return summary;
}

}  // namespace mpitune::report
