#include "common/debug_log.h"

#include "tests/unit/support.h"

namespace mpitune {
namespace {

class DebugLog : public testing::Test {
 protected:
  void TearDown() override { start_debug_log({}); }

  static Strings lines_logged() {
    testing::internal::CaptureStderr();
    log_info("chose {}", 1);
    log_debug("saw {}", 2);
    return split(testing::internal::GetCapturedStderr(), "\n");
  }
};

TEST_F(DebugLog, ALineHasTheTimeHostRoleAndRankAndStaysOneLine) {
  constexpr uint64_t kTime = 1'738'324'800'000'456'789;
  EXPECT_EQ(format_debug_line({DebugLevel::kDebug, "agent", "node1", 3}, DebugLevel::kInfo, kTime, "text"),
            "mpitune: info 2025-01-31T12:00:00.000456Z node1 agent 3: text\n");
  const std::string line =
      format_debug_line({DebugLevel::kDebug, "doctor", "node1"}, DebugLevel::kDebug, kTime, "a\nb");
  EXPECT_THAT(line, HasSubstr(" node1 doctor: a"));
  EXPECT_EQ(line.find('\n'), line.size() - 1);
}

TEST_F(DebugLog, TheLevelChoosesTheLines) {
  EXPECT_THAT(lines_logged(), IsEmpty());
  start_debug_log({DebugLevel::kInfo, "rank", "node1", 0});
  EXPECT_THAT(lines_logged(), ElementsAre(HasSubstr("node1 rank 0: chose 1")));
  start_debug_log({DebugLevel::kDebug, "rank", "node1", 0});
  EXPECT_THAT(lines_logged(), ElementsAre(HasSubstr("mpitune: info"), HasSubstr("mpitune: debug")));
}

TEST_F(DebugLog, AHelperInheritsTheLevelHostAndRank) {
  for (const auto& [rank, expected] : {std::pair{7, "node2 daemon 7: chose"}, {-1, "node2 daemon: chose"}}) {
    start_debug_log({DebugLevel::kInfo, "rank", "node2", rank});
    Variables environment;
    pass_on_debug_log(environment);
    ASSERT_EQ(environment.size(), 1);
    const auto [name, value] = *environment.begin();
    start_debug_log({});
    setenv(name.c_str(), value.c_str(), 1);
    inherit_debug_log("daemon");
    unsetenv(name.c_str());
    EXPECT_THAT(lines_logged(), ElementsAre(HasSubstr(expected)));

    start_debug_log({});
    pass_on_debug_log(environment);
    EXPECT_THAT(environment, IsEmpty());
  }
}

}  // namespace
}  // namespace mpitune
