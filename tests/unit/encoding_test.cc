#include "common/encoding.h"

#include <array>
#include <map>
#include <set>

#include "common/hash.h"
#include "common/json.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

enum class Colour { kRed, kGreen };
MPITUNE_ENUM_NAMES(Colour, "red", "green")

struct Containers {
  std::map<std::string, std::vector<int64_t>> by_name;
  std::map<int, std::string> by_number;
  std::set<uint64_t> set;
  std::array<uint8_t, 2> array{};
  std::pair<bool, int> pair;
  MPITUNE_FIELDS(by_name, by_number, set, array, pair)
  bool operator==(const Containers&) const = default;
};

struct Defaults {
  int count = 7;
  std::optional<double> seconds = 1.5;
  Colour colour = Colour::kGreen;
  std::vector<int> ranks = {1, 2};
  MPITUNE_FIELDS(count, seconds, colour, ranks)
};

// Released files were written by nlohmann's own conversions.
TEST(Encoding, ContainersHaveTheFormThatNlohmannGivesThem) {
  const bool is_same =
      holds([](const std::map<std::string, std::vector<int64_t>>& by_name, const std::set<uint64_t>& set,
               std::array<uint8_t, 2> array, std::pair<bool, int> pair) {
        Containers value{.by_number = {{pair.second, "text"}}, .set = set, .array = array, .pair = pair};
        for (const auto& [name, numbers] : by_name) value.by_name[to_hex(name)] = numbers;
        const Json expected = {
            {"by_name", value.by_name}, {"by_number", value.by_number}, {"set", set}, {"array", array}, {"pair", pair}};
        RC_ASSERT(encode(value) == dump(expected));
        RC_ASSERT(decode<Containers>(dump(expected)) == value);
      });
  EXPECT_TRUE(is_same);
}

TEST(Encoding, AMissingKeyKeepsItsDefaultAndAnUnknownOneIsIgnored) {
  EXPECT_EQ(encode(decode<Defaults>(R"({"newer": [1]})")),
            R"({"colour":"green","count":7,"ranks":[1,2],"seconds":1.5})");
  EXPECT_EQ(encode(decode<Defaults>(R"({"colour": "red", "ranks": [3], "seconds": null})")),
            R"({"colour":"red","count":7,"ranks":[3],"seconds":null})");
}

TEST(Encoding, AValueOfAnotherKindIsRefused) {
  for (const char* text : {"[]", R"({"count": "7"})", R"({"colour": "blue"})", R"({"colour": 0})", R"({"ranks": 3})",
                           R"({"ranks": {"0": 3}})", R"({"seconds": []})"}) {
    EXPECT_THROW(decode<Defaults>(text), std::exception) << text;
  }
  for (const char* text : {R"({"by_name": []})", R"({"by_number": [[1]]})", R"({"array": [1]})", R"({"pair": [1, 1]})"})
    EXPECT_THROW(decode<Containers>(text), std::exception) << text;
}

}  // namespace
}  // namespace mpitune
