#include "tests/unit/support.h"
#include "tools/report/figures.h"
#include "tools/report/markup.h"
#include "tools/report/page.h"
#include "tools/report/screen.h"
#include "tools/report/wording.h"

namespace mpitune::report {
namespace {

// "@" stands for a value.
constexpr std::string_view kEveryKey = R"({"format": 1, "later": @,
  "job": {"program": @, "ranks": @, "recorded_ranks": @, "hosts": [@, @], "mpi": @, "outcome": @, "seconds": @},
  "transport": {"intra_node": @, "inter_node": @},
  "tuning": {"source": @, "candidate": @, "settings": {"A": @},
             "trials": [@, {"name": @, "outcome": @, "step": @, "detail": @, "latency_us": @, "init_ms": @}]},
  "findings": [@, {"id": @, "severity": @, "message": @, "evidence": [@], "remedy": @, "ranks": [@, @], "hosts": @}],
  "functions": {"MPI_Send": {"calls": @, "seconds": @, "bytes": @}, "MPI_Recv": @},
  "call_sites": [@, {"function": @, "place": @, "caller": @, "calls": @, "seconds": @}],
  "message_sizes": [@, {"up_to": @, "messages": @}],
  "ranks": [{"rank": @, "host": @, "cpus": @, "fate": @, "seconds": @, "mpi_seconds": @}, {"rank": 1, "seconds": @}],
  "traffic": {"transports": [@], "pairs": [@, [@, @, @, @, @], [0, 1, @, @, @]]},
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
    const Summary summary = parse_summary(json);
    const std::string screen = format_screen(summary);
    const std::string page = format_page(summary);
    RC_ASSERT(std::ranges::count(screen, '\n') <= static_cast<int>(kScreenLines));
    RC_ASSERT(all(split(screen, "\n"),
                  [](const std::string& line) { return line.size() <= kScreenColumns && line == harmless(line); }));
    for (const char* text : {"<u>", "nan", "inf"}) RC_ASSERT(!contains(page, text));
    RC_ASSERT(page.size() < 40'000U);
  }));
}

TEST(Report, WhatIsNoReportIsRefused) {
  for (const char* text : {"", "{", "[1]", "{}", R"({"format": 2})", R"({"format": 1e999})", "{\"job\": \"\xff\"}"}) {
    EXPECT_ANY_THROW(parse_summary(text)) << text;
  }
  EXPECT_EQ(format_screen(parse_summary(R"({"format": 1})")), "unnamed program: outcome unknown\n\nNo findings\n");
}

TEST(Report, TheSampleOfFormat1IsShown) {
  EXPECT_THAT(format_screen(parse_summary(read_file(source_path("tests/samples/report-1.json")).value_or(""))),
              testing::AllOf(HasSubstr(": completed"), HasSubstr("remedy: export"), HasSubstr("ok, chosen"),
                             HasSubstr("MPI_Init")));
}

TEST(Report, TheGravestFindingAndTheChosenTrialAreNeverLeftOut) {
  std::string findings;
  std::string trials;
  for (int i = 0; i < 30; ++i) {
    findings += R"({"id": "minor", "severity": "note"},)";
    trials += R"({"name": "early", "outcome": "failed"},)";
  }
  const std::string screen = format_screen(parse_summary(R"({"format": 1, "findings": [)" + findings +
                                                         R"({"id": "deadlock", "severity": "error"}],
          "tuning": {"candidate": "late", "trials": [)" + trials +
                                                         R"({"name": "late", "outcome": "ok"}]}})"));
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
  Summary summary{.ranks = {{0, "a", "", "finalized", 10, 8}, {1, "b", "", "finalized", 10, 2}, {2, "b", "", "hung"}}};
  const Balance balance = balance_of(summary).value_or(Balance{});
  EXPECT_EQ(std::pair(balance.busiest.rank, balance.idlest.rank), std::pair(1, 0));
  EXPECT_DOUBLE_EQ(balance.mpi_share, 0.5);
  EXPECT_DOUBLE_EQ(balance.imbalance, 3.0 / 8);
  EXPECT_THAT(describe_fates(summary), ElementsAre("hung: rank 2"));
}

TEST(Report, BlocksOfTheMatrixKeepEveryByte) {
  EXPECT_TRUE(holds([](const std::vector<std::tuple<uint16_t, uint16_t, uint8_t>>& pairs) {
    Summary summary;
    double bytes = 0;
    for (const auto& [from, to, size] : pairs) {
      summary.flows.push_back({from, to, 1, static_cast<double>(size), size % 9U});
      bytes += size;
    }
    const TrafficMatrix matrix = traffic_matrix(summary, 64, 6);
    RC_ASSERT(matrix.blocks <= 64);
    for (const Flow& cell : matrix.cells) {
      RC_ASSERT(std::max(cell.from, cell.to) < matrix.blocks);
      RC_ASSERT(cell.transport < 6U);
      bytes -= cell.bytes;
    }
    RC_ASSERT(bytes == 0);
  }));
}

TEST(Report, JoinedSizesKeepEveryMessage) {
  const auto sizes = coarsen({{0, 1}, {8, 2}, {16, 4}, {64, 8}, {128, 16}}, 2);
  ASSERT_EQ(sizes.size(), 2U);
  EXPECT_EQ(std::tuple(sizes[0].up_to, sizes[0].messages, sizes[1].up_to, sizes[1].messages),
            std::tuple(16, 7, 128, 24));
}

TEST(Report, TextIsCutBetweenLetters) {
  EXPECT_EQ(clip("ééééééé", 6), "ééé...");
  EXPECT_EQ(clip_start("長長長長.c:7", 10), "...長.c:7");
  EXPECT_THAT(wrap("one two three four five six", 10, 2), ElementsAre("one two", "three f..."));
  EXPECT_EQ(count_text(1234567), "1,234,567");
  EXPECT_EQ(size_label({1023}), "under 1 KiB");
}

TEST(Report, MarkupEscapesAllButMarkup) {
  EXPECT_EQ(Markup("<p title='{}'>{}{}", "'\"", Markup("<br>"), std::string("<&{}>")).html(),
            "<p title='&#39;&#34;'><br>&#60;&#38;{}&#62;");
}

}  // namespace
}  // namespace mpitune::report
