#include "common/json.h"

#include "common/clock.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

TEST(Json, ALongArrayOfObjectsIsNotQuadratic) {
  const std::string text = "[" + join(Strings(200'000, "{}")) + "]";
  const uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  EXPECT_EQ(parse_json(text).size(), 200'000);
  EXPECT_LT(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start, 5'000'000'000);
}

TEST(Json, OnlyBracketsOutsideStringsNest) {
  const std::string deep = std::string(40, '[') + std::string(40, ']');
  EXPECT_THROW(parse_json(deep), Error);
  EXPECT_THROW(parse_json(R"(["\\",)" + deep + "]"), Error);
  EXPECT_EQ(parse_json(R"("\")" + deep + "\""), "\"" + deep);
}

}  // namespace
}  // namespace mpitune
