#include "common/json.h"
#include "tests/unit/support.h"
#include "tools/report/comparison.h"
#include "tools/report/figures.h"
#include "tools/report/load.h"
#include "tools/report/markup.h"
#include "tools/report/page.h"
#include "tools/report/screen.h"
#include "tools/report/trials.h"
#include "tools/report/wording.h"
#include "tracing/report/file.h"

namespace mpitune::report {
namespace {

// "@" stands for a value.
constexpr std::string_view kEveryKey = R"({"format": 1, "later": @,
  "job": {"program": @, "ranks": @, "recorded_ranks": @, "hosts": [@, @], "mpi": @, "outcome": @, "seconds": @},
  "transport": {"intra_node": @, "inter_node": @},
  "tuning": {"source": @, "candidate": @, "settings": {"A": @},
             "trials": [@, {"name": @, "outcome": @, "step": @, "detail": @, "latency_us": @, "init_ms": @,
                            "transport": {"intra_node": @}}, {"name": @, "outcome": "ok", "transport": @}]},
  "findings": [@, {"id": @, "severity": @, "message": @, "evidence": [@], "remedy": @, "ranks": [@, @], "hosts": @}],
  "functions": {"MPI_Send": {"calls": @, "seconds": @, "bytes": @}, "MPI_Recv": @},
  "call_sites": [@, {"function": @, "place": @, "caller": @, "calls": @, "seconds": @}],
  "efficiency": {"parallel": @, "load_balance": @, "serialisation": @, "transfer": @},
  "waits": [@, {"kind": @, "function": @, "place": @, "communicator": @, "seconds": @, "caused_by": [@], "estimated": @}],
  "critical_path": [{"function": @, "seconds": @, "ranks": [@]}], "phases": [{"name": @, "seconds": @, "mpi_seconds": @}],
  "files": [{"name": @, "accesses": @, "bytes_read": @, "seconds": @, "longest_seconds": @}],
  "collectives": [{"function": @, "ranks": @, "up_to": @, "algorithm": @, "gain": @, "source": @}],
  "message_sizes": [@, {"up_to": @, "messages": @}],
  "ranks": [{"rank": @, "host": @, "cpus": @, "fate": @, "seconds": @, "mpi_seconds": @}, {"rank": 1, "seconds": @}],
  "traffic": {"transports": [@], "pairs": [@, [@, @, @, @, @], [0, 1, @, @, @]], "one_sided": [[@, @, @, @]]},
  "timeline": {"seconds": @, "bins": @, "rows": [@, {"ranks": @, "start_up": [@, @], "collective": @}]}})";

TEST(Report, AnyValueAnywhereGivesAScreenAndAPage) {
  const Strings values = {"null",
                          "0",
                          "1",
                          "7",
                          "-3",
                          "0.5",
                          "1e300",
                          "1e-300",
                          "[]",
                          "{}",
                          "true",
                          R"("")",
                          R"("ok")",
                          R"("<u>\u001b\u009b\n{}")",
                          '"' + std::string(500, 'x') + '"'};
  EXPECT_TRUE(holds([&] {
    std::string json;
    for (const char letter : kEveryKey) json += letter == '@' ? *rc::gen::elementOf(values) : std::string(1, letter);
    const Report report = load_report(json);
    const std::string screen = format_screen(report);
    const std::string page = format_page(report) + format_comparison_page({"<u>", report}, {"", {}});
    RC_ASSERT(std::ranges::count(screen, '\n') <= static_cast<int>(kScreenLines));
    RC_ASSERT(all(split(screen, "\n"),
                  [](const std::string& line) { return line.size() <= kScreenColumns && line == harmless(line); }));
    for (const char* text : {"<u>", "nan", "inf"}) RC_ASSERT(!contains(page, text));
    RC_ASSERT(page.size() < 40'000U);
  }));
}

TEST(Report, WhatIsNoReportIsRefused) {
  for (const char* text : {"", "{", "[1]", "{}", R"({"format": 2})", R"({"format": 1e999})", "{\"job\": \"\xff\"}"}) {
    EXPECT_ANY_THROW(load_report(text)) << text;
  }
  EXPECT_EQ(format_screen(load_report(R"({"format": 1})")), "unnamed program: outcome unknown\n\nNo findings\n");
}

TEST(Report, TheSampleOfFormat1IsShown) {
  EXPECT_THAT(format_screen(load_report(read_file(source_path("tests/samples/report-1.json")).value_or(""))),
              testing::AllOf(HasSubstr(": completed"), HasSubstr("remedy: export"), HasSubstr("ok, chosen"),
                             HasSubstr("MPI_Init")));
}

TEST(Report, TheModelHoldsAllOfTheSampleOfFormat1) {
  const std::string text = read_file(source_path("tests/samples/report-1.json")).value_or("");
  const Report report = parse_report(text, [](std::string_view same) { return std::string(same); });
  // The keys of later releases are there, and empty.
  for (const Json& change : Json::diff(parse_json(text), parse_json(to_json(report))))
    EXPECT_TRUE(change["op"] == "add" && change["value"].empty()) << change;
}

TEST(Report, AnyTextAndTheLargestCountSurviveTheFile) {
  Report written{.job = {.program = "a\"b\\\n"}, .functions = {{"\"", {UINT64_MAX, 0.5, 1}}}};
  written.tuning.settings_by_rank = {{"3", {{"A", ""}}}};
  const Report read = parse_report(to_json(written), [](std::string_view same) { return std::string(same); });
  EXPECT_EQ(read.job.program, written.job.program);
  EXPECT_EQ(read.functions.at("\"").calls, UINT64_MAX);
  EXPECT_EQ(read.tuning.settings_by_rank, written.tuning.settings_by_rank);
  EXPECT_FALSE(read.timeline);
}

TEST(TrialTable, KeepsMessagesAndWindowsApartAndShowsNoNoise) {
  const Report report = load_report(read_file(source_path("tests/samples/report-1.json")).value_or(""));
  const TrialTable table = tabulate_trials(report);
  Strings results;
  for (const TrialRow& row : table.rows)
    results.push_back(fmt::format("{}|{}|{}|{}", row.messages.word, row.one_sided.word, row.step, row.latency_us));
  EXPECT_THAT(results, ElementsAre("hung|-|in the 4 MiB exchange|0", "failed|-|in a TCP test without MPI|0",
                                   "ok, chosen|failed|in the MPI_Win_create test|12.157", "ok|ok, chosen||0"));
  EXPECT_FALSE(table.has_init_times);
  EXPECT_EQ(table.reason, "it carries messages, whereas \"as configured\" hung in the 4 MiB exchange");
  EXPECT_THAT(format_page(report), testing::AllOf(HasSubstr("It won because"), HasSubstr("same transport as")));
}

Trial passing(const char* name, const char* transport, double latency_us, double bandwidth_gbs, double init_ms) {
  return {name, "ok", {}, latency_us, bandwidth_gbs, init_ms, Transport{TransportPath::parse(transport)}};
}

TEST(TrialTable, AWinnerByInitTimeShowsItsTransportsBestLatency) {
  const Report report{
      .tuning = {.candidate = "lean",
                 .trials = {passing("as configured", "shm", 1.7, 9, 231), passing("lean", "shm", 1389, 2, 30)}}};
  EXPECT_THAT(format_screen(report),
              testing::AllOf(testing::ContainsRegex("lean +ok, chosen +ok +1.7 us +9 GB/s +30 ms"),
                             testing::ContainsRegex("as configured +ok +ok +230 ms +same transport as chosen"),
                             HasSubstr("once for each transport, from its best run"),
                             HasSubstr("on the same transport, MPI_Init takes 30 ms, against 230 ms")));
}

TEST(TrialTable, SaysWhyTheWinnerWon) {
  const auto reason = [](const char* candidate, const Trial& other, const std::vector<FindingEntry>& findings = {}) {
    const Tuning tuning{.candidate = candidate, .trials = {passing("as configured", "tcp", 20, 1, 100), other}};
    return tabulate_trials({.tuning = tuning, .findings = findings}).reason;
  };
  const Trial rdma = passing("rdma", "rc", 2, 1, 100);
  EXPECT_EQ(reason("rdma", rdma), "its latency is 2 us, against 20 us for \"as configured\"");
  EXPECT_THAT(reason("wide", passing("wide", "ib0", 20, 12, 100)), HasSubstr("bandwidth is 12 GB/s, against 1 GB/s"));
  EXPECT_THAT(reason("as configured", passing("alike", "udp", 18, 2, 100)),
              HasSubstr("no other candidate was clearly better"));
  EXPECT_THAT(reason("as configured", rdma), HasSubstr("\"rdma\" looks faster, but"));
  EXPECT_THAT(reason("rdma", rdma, {{.message = "tcp is forbidden; using \"rdma\""}}), HasSubstr("ruled out"));
  EXPECT_EQ(reason("absent", rdma), "");
}

TEST(TrialTable, AOneSidedSettingCountsAsChosenOnlyIfTheJobGotIt) {
  Tuning tuning{.candidate = "as configured",
                .trials = {passing("as configured", "tcp", 20, 1, 100), passing("osc pt2pt", "tcp", 20, 1, 100)}};
  tuning.trials[0].outcome = "failed";
  tuning.trials[0].step = "the window";
  tuning.trials[1].settings = {{"OMPI_MCA_osc", "pt2pt"}};
  EXPECT_EQ(tabulate_trials(tuning, false).rows[1].one_sided.word, "ok");
  tuning.settings = tuning.trials[1].settings;
  EXPECT_EQ(tabulate_trials(tuning, false).rows[1].one_sided.word, "ok, chosen");
}

TEST(Report, TheGravestFindingAndTheChosenTrialAreNeverLeftOut) {
  std::string findings;
  std::string trials;
  for (int i = 0; i < 30; ++i) {
    findings += R"({"id": "minor", "severity": "note"},)";
    trials += R"({"name": "early", "outcome": "failed"},)";
  }
  const std::string screen = format_screen(load_report(R"({"format": 1, "findings": [)" + findings +
                                                       R"({"id": "deadlock", "severity": "error"}],
          "tuning": {"candidate": "late", "trials": [)" +
                                                       trials + R"({"name": "late", "outcome": "ok"}]}})"));
  EXPECT_THAT(screen,
              testing::AllOf(HasSubstr("of 31)\n  error[deadlock]"), testing::ContainsRegex("late +ok, chosen")));
}

TEST(Report, ALongCallSiteKeepsItsMostTellingPart) {
  const std::string space(60, 'n');
  const std::string screen = format_screen(
      {.call_sites = {{"MPI_Send", "halo.c:7", space + "::one"}, {"MPI_Recv", "libx.so+0x10", space + "::two"}}});
  EXPECT_THAT(screen, testing::AllOf(HasSubstr(" halo.c:7\n"), HasSubstr("n::two\n")));
}

TEST(Report, ImbalanceIsOfTheTimeOutsideMpi) {
  Report report{.ranks = {{0, "a", "", "finalized", 10, 8}, {1, "b", "", "finalized", 10, 2}, {2, "b", "", "hung"}}};
  const Balance balance = balance_of(report).value_or(Balance{});
  EXPECT_EQ(std::pair(balance.busiest.rank, balance.least_busy.rank), std::pair(1, 0));
  EXPECT_DOUBLE_EQ(balance.mpi_share, 0.5);
  EXPECT_DOUBLE_EQ(balance.imbalance, 3.0 / 8);
  EXPECT_THAT(describe_exits(report), ElementsAre("hung: rank 2"));
}

TEST(Report, BlocksOfTheMatrixKeepEveryByte) {
  EXPECT_TRUE(holds([](const std::vector<std::tuple<uint16_t, uint16_t, uint8_t>>& pairs) {
    Report report;
    uint64_t bytes = 0;
    for (const auto& [from, to, size] : pairs) {
      report.traffic.pairs.push_back({from, to, 1, size, size % 9U});
      bytes += size;
    }
    const TrafficMatrix matrix = traffic_matrix(report, 64, 6);
    RC_ASSERT(matrix.blocks <= 64);
    for (const Flow& cell : matrix.cells) {
      RC_ASSERT(std::max(cell.from, cell.to) < matrix.blocks);
      RC_ASSERT(cell.transport < 6U);
      bytes -= cell.bytes;
    }
    RC_ASSERT(bytes == 0U);
  }));
}

TEST(Report, JoinedSizesKeepEveryMessage) {
  const auto sizes = coarsen({{0, 1}, {8, 2}, {16, 4}, {64, 8}, {128, 16}}, 2);
  ASSERT_EQ(sizes.size(), 2U);
  EXPECT_EQ(std::tuple(sizes[0].up_to, sizes[0].messages, sizes[1].up_to, sizes[1].messages),
            std::tuple(16U, 7U, 128U, 24U));
}

TEST(Report, TextIsCutBetweenLetters) {
  EXPECT_EQ(clip("ééééééé", 6), "ééé...");
  EXPECT_EQ(clip_start("長長長長.c:7", 10), "...長.c:7");
  EXPECT_THAT(wrap("one two three four five six", 10, 2), ElementsAre("one two", "three f..."));
  EXPECT_EQ(count_text(1234567), "1,234,567");
  EXPECT_EQ(measure_text(1389, "us") + measure_text(9.97, "us"), "1,400 us10 us");
  EXPECT_EQ(size_label({1023}), "under 1 KiB");
}

TEST(Report, MarkupEscapesAllButMarkup) {
  EXPECT_EQ(Markup("<p title='{}'>{}{}", "'\"", Markup("<br>"), std::string("<&{}>")).html(),
            "<p title='&#39;&#34;'><br>&#60;&#38;{}&#62;");
}

}  // namespace
}  // namespace mpitune::report
