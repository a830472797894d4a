#include "tools/report/charts.h"

#include <cmath>

#include "tools/report/figures.h"
#include "tools/report/wording.h"

namespace mpitune::report {
namespace {

constexpr int kMostBlocks = 64;
constexpr size_t kTransportColours = 6;

Markup key(std::string_view colour, std::string_view label) {
  return Markup(R"(<span><i class="swatch {}"></i>{}</span>)", colour, label);
}

// `place` is from 0 to 1 along the axis.
Markup tick(double place, std::string_view label) {
  return Markup(R"(<span style="--at:{:.2f}%">{}</span>)", 100 * place, label);
}

Markup time_axis(double seconds) {
  if (seconds == 0) return {};
  double step = std::pow(10, std::floor(std::log10(seconds / 2.5)));
  step *= seconds / step > 12.5 ? 5 : seconds / step > 5 ? 2 : 1;
  Markup ticks;
  for (int i = 0; i * step < 0.96 * seconds; ++i)
    ticks += tick(i * step / seconds, i == 0 ? "0" : format_seconds(i * step));
  return ticks;
}

// For `cells` of equal size: each has a label if there are few, else every second, fourth and so on.
Markup cell_axis(size_t cells, size_t most, const auto& label_of) {
  size_t step = 1;
  while (cells > most * step) step *= 2;
  Markup ticks;
  for (size_t i = 0; i < cells; i += step)
    ticks += tick((static_cast<double>(i) + 0.5) / static_cast<double>(cells), label_of(i));
  return ticks;
}

Markup plot(std::string_view kind, const Markup& left, const Markup& picture, const Markup& below) {
  return Markup(R"(<div class="plot {}"><div class="y">{}</div>{}<div class="x">{}</div></div>)", kind, left, picture,
                below);
}

// The outline of columns one unit wide, whose heights are shares of 100 units.
std::string skyline(const std::vector<double>& heights, size_t floor) {
  std::string path = fmt::format("M0 {}", floor);
  int64_t level = 0;
  for (size_t i = 0; i < heights.size(); ++i) {
    const int64_t next = std::lround(100 * std::min(heights[i], 1.0));
    if (next != level) path += fmt::format("H{}v{}", i, level - next);
    level = next;
  }
  return path + fmt::format("H{}V{}z", heights.size(), floor);
}

// Each activity's outline includes those below it, which are painted over it.
Markup timeline_row(const TimelineRow& row, size_t bins, size_t top) {
  Markup layers;
  std::vector<double> heights(bins);
  for (size_t activity = 0; activity < kActivities; ++activity) {
    const std::vector<double>& shares = *row.shares().at(activity);
    if (all(shares, [](double share) { return share == 0; })) continue;
    for (size_t bin = 0; bin < bins; ++bin) heights[bin] += shares[bin];
    layers = Markup(R"(<path class="{}" d="{}"/>{})", name_of(static_cast<Activity>(activity)),
                    skyline(heights, top + 100), layers);
  }
  return Markup(R"(<g><title>rank {}</title><rect class="own" y="{}" width="{}" height="100"/>{}</g>)", row.ranks, top,
                bins, layers);
}

std::string block_name(const TrafficMatrix& matrix, int block) {
  const int first = block * matrix.ranks_a_block;
  const int last = std::min(first + matrix.ranks_a_block, matrix.ranks) - 1;
  return first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
}

std::string transport_label(const Report& report, size_t transport) {
  const bool stands_for_the_rest =
      transport == kTransportColours - 1 && report.traffic.transports.size() > kTransportColours;
  return stands_for_the_rest ? "other transports" : clip(report.traffic.transports.at(transport), 60);
}

// The shade follows the logarithm of the bytes, over a range of at least 1 to 10.
struct Shading {
  double least = 1;
  double most = 1;

  explicit Shading(const std::vector<Flow>& cells) {
    const auto [low, high] = std::ranges::minmax(cells, {}, &Flow::bytes);
    most = std::max(static_cast<double>(high.bytes), 10.0);
    least = std::clamp(static_cast<double>(low.bytes), 1.0, most / 10);
  }
  [[nodiscard]] uint64_t least_bytes() const { return static_cast<uint64_t>(least); }
  [[nodiscard]] uint64_t most_bytes() const { return static_cast<uint64_t>(std::min(most, 1e19)); }
  [[nodiscard]] double opacity(uint64_t bytes) const {
    return 0.3 + 0.7 * std::log(std::max(static_cast<double>(bytes), least) / least) / std::log(most / least);
  }
};

// Transports that share a square stand side by side in it.
Markup matrix_squares(const Report& report, const TrafficMatrix& matrix, const Shading& shading) {
  Markup squares;
  const double side = matrix.blocks <= 32 ? 0.95 : 1;
  for (const Flow& cell : matrix.cells) {
    const auto [first, end] =
        std::equal_range(matrix.cells.begin(), matrix.cells.end(), cell, [](const Flow& one, const Flow& other) {
          return std::pair(one.from, one.to) < std::pair(other.from, other.to);
        });
    const double width = side / static_cast<double>(end - first);
    squares += Markup(
        R"(<rect class="t{}" x="{:.4g}" y="{}" width="{:.2g}" height="{}" opacity="{:.2f}"><title>{} → {}: {} in {}, {}</title></rect>)",
        cell.transport, cell.to + width * static_cast<double>(&cell - &*first), cell.from, width, side,
        shading.opacity(cell.bytes), block_name(matrix, cell.from), block_name(matrix, cell.to),
        format_bytes(cell.bytes), counted(cell.messages, "message"), transport_label(report, cell.transport));
  }
  return squares;
}

Markup transport_switches(const Report& report, const TrafficMatrix& matrix) {
  std::array<Flow, kTransportColours> totals{};
  for (const Flow& cell : matrix.cells) {
    totals.at(cell.transport).messages += cell.messages;
    totals.at(cell.transport).bytes += cell.bytes;
  }
  Markup switches;
  for (size_t i = 0; i < totals.size(); ++i) {
    if (totals.at(i).messages == 0 && totals.at(i).bytes == 0) continue;
    switches += Markup(
        R"(<label class="t{0}"><input type="checkbox" id="t{0}" checked> <b>{1}</b> <span>{2}</span></label>)", i,
        transport_label(report, i),
        join(split(bytes_text(totals.at(i).bytes) + ";" + counted(totals.at(i).messages, "message"), ";"), " in "));
  }
  return switches;
}

Markup heaviest_pairs(const Report& report) {
  std::vector<Flow> flows(std::min<size_t>(report.traffic.pairs.size(), 50));
  const auto order = [](const Flow& flow) { return std::tuple(UINT64_MAX - flow.bytes, flow.from, flow.to); };
  std::ranges::partial_sort_copy(report.traffic.pairs, flows, {}, order, order);
  std::vector<Markup> rows;
  rows.reserve(flows.size());
  for (const Flow& flow : flows) {
    rows.emplace_back(R"(<td class="name"><i class="swatch t{}"></i>{} → {}<td class="name">{}<td>{}<td>{})",
                      std::min(flow.transport, kTransportColours - 1), flow.from, flow.to,
                      clip(report.traffic.transports.at(flow.transport), 60), count_text(flow.messages),
                      bytes_text(flow.bytes));
  }
  return data_table(Markup(R"(<th class="name">heaviest pairs<th class="name">transport<th>messages<th>bytes)"), rows,
                    8);
}

Markup rank_table(const Report& report) {
  std::vector<RankTime> ranks(std::min<size_t>(report.ranks.size(), 64));
  std::ranges::partial_sort_copy(report.ranks, ranks, std::greater(), &RankTime::seconds_outside_mpi,
                                 &RankTime::seconds_outside_mpi);
  std::vector<Markup> rows;
  rows.reserve(ranks.size());
  for (const RankTime& rank : ranks) {
    rows.emplace_back(R"(<td class="name">{}<td class="name">{}<td class="name">{}<td>{}<td>{}<td>{})", rank.rank,
                      clip(rank.host, 60), clip(rank.cpus, 24), describe_threads(rank),
                      format_seconds(rank.seconds_outside_mpi()), format_seconds(rank.mpi_seconds));
  }
  return data_table(
      Markup(
          R"(<th class="name">busiest<th class="name">host<th class="name">CPUs<th>threads<th>outside MPI<th>in MPI)"),
      rows, 4);
}

}  // namespace

Markup timeline_section(const Report& report) {
  if (!report.timeline || report.timeline->rows.empty()) return {};
  const Timeline& timeline = *report.timeline;
  const std::vector<TimelineRow>& rows = timeline.rows;
  constexpr std::array<std::string_view, kActivities> kLabels = {"start-up", "point-to-point", "collective",
                                                                 "other MPI", "not recorded"};
  Markup legend = key("own", "outside MPI");
  for (size_t activity = 0; activity < kLabels.size(); ++activity)
    legend += key(name_of(static_cast<Activity>(activity)), kLabels.at(activity));
  const size_t pitch = rows.size() <= 16 ? 110 : 100;
  Markup shapes;
  for (size_t i = 0; i < rows.size(); ++i) shapes += timeline_row(rows[i], timeline.bins, i * pitch);
  const Markup picture(
      R"(<svg role="img" aria-label="What each rank does over time" viewBox="0 0 {} {}" preserveAspectRatio="none" style="height:{}px">{}</svg>)",
      timeline.bins, rows.size() * pitch, std::clamp<size_t>(rows.size() * 36, 48, rows.size() > 16 ? 384 : 256),
      shapes);
  const Markup labels = cell_axis(rows.size(), 16, [&](size_t row) { return clip(rows[row].ranks, 11); });
  return section(
      "timeline", "Timeline",
      "Each row is a rank or a block of ranks. A colour's height is its share of the time at that point.",
      Markup(R"({}<p class="legend">{}</p>)", plot("", labels, picture, time_axis(timeline.seconds)), legend));
}

Markup traffic_section(const Report& report) {
  if (report.traffic.pairs.empty()) return {};
  const TrafficMatrix matrix = traffic_matrix(report, kMostBlocks, kTransportColours);
  const Shading shading(matrix.cells);
  const Markup picture(
      R"(<svg role="img" aria-label="Bytes from each rank to each other" viewBox="0 0 {0} {0}">{1}</svg>)",
      matrix.blocks, matrix_squares(report, matrix, shading));
  const Markup axis =
      cell_axis(matrix.blocks, 8, [&](size_t block) { return std::to_string(block * matrix.ranks_a_block); });
  std::string remark = "Point-to-point and one-sided bytes, from the rank on the left to the rank below.";
  if (matrix.ranks_a_block > 1) remark += fmt::format(" Each square sums {0} × {0} ranks.", matrix.ranks_a_block);
  if (report.traffic.pairs_left_out > 0)
    remark +=
        fmt::format(" The {} with the fewest bytes are left out.", counted(report.traffic.pairs_left_out, "pair"));
  return section(
      "traffic", "Traffic", remark,
      Markup(
          R"(<div class="beside"><div>{}<p class="legend">{}<i class="ramp"></i>{}</p></div><div><div class="switches">{}</div>{}</div></div>)",
          plot("matrix", axis, picture, axis), bytes_text(shading.least_bytes()), bytes_text(shading.most_bytes()),
          transport_switches(report, matrix), heaviest_pairs(report)));
}

Markup balance_section(const Report& report) {
  const auto balance = balance_of(report);
  if (!balance) return {};
  const std::span<const RankTime> ranks = report.ranks;
  const size_t each = (ranks.size() - 1) / 128 + 1;
  const size_t columns = (ranks.size() - 1) / each + 1;
  const double longest = std::ranges::max(ranks, {}, &RankTime::seconds).seconds;
  Markup shapes;
  for (size_t column = 0; column < columns; ++column) {
    // The busiest stands for its block, since a mean would hide the one rank that all others wait for.
    const auto block = ranks.subspan(column * each, std::min(each, ranks.size() - column * each));
    const RankTime& rank = *std::ranges::max_element(block, {}, &RankTime::seconds_outside_mpi);
    shapes += Markup(
        R"(<g><title>{0}: {1} outside MPI, {2} in MPI</title><path class="mpi" d="M{3} 100h{6}v-{4:.1f}H{3}z"/><path class="{7}" d="M{3} 100h{6}v-{5:.1f}H{3}z"/></g>)",
        describe_rank(rank), format_seconds(rank.seconds_outside_mpi()), format_seconds(rank.mpi_seconds), column,
        100 * rank.seconds / longest, 100 * rank.seconds_outside_mpi() / longest, columns <= 32 ? 0.94 : 1,
        rank.rank == balance->busiest.rank ? "busiest" : "work");
  }
  const Markup picture(
      R"(<svg role="img" aria-label="Each rank's time outside MPI and in it" viewBox="0 0 {} 100" preserveAspectRatio="none" style="height:130px">{}</svg>)",
      columns, shapes);
  std::string remark = fmt::format("The busiest rank spends {} outside MPI, and the mean is {}.",
                                   format_seconds(balance->busiest.seconds_outside_mpi()),
                                   format_seconds(balance->mean_seconds_outside_mpi));
  if (each > 1) remark += fmt::format(" A column is the busiest of {} ranks.", each);
  const Markup left("{}{}{}", tick(0, format_seconds(longest)), tick(0.5, format_seconds(longest / 2)), tick(1, "0"));
  const Markup below = cell_axis(columns, 8, [&](size_t column) { return std::to_string(ranks[column * each].rank); });
  return section(
      "balance", "Balance between ranks", remark,
      Markup(R"({}<p class="legend">{}{}{}</p>{})", plot("", left, picture, below), key("work", "outside MPI"),
             key("busiest", "of the busiest rank"), key("mpi", "in MPI"), rank_table(report)));
}

}  // namespace mpitune::report
