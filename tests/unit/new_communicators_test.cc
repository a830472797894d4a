#include "tracing/journal/new_communicators.h"

#include "common/json.h"
#include "tests/unit/support.h"
#include "tracing/journal/metadata.h"

namespace mpitune {
namespace {

TEST(NewCommunicators, ComeOutWholeAndInOrderAndAFullQueueRefusesMore) {
  const auto queue = std::make_unique<NewCommunicators>();
  CommunicatorMetadata taken{.rank = 3};
  uint32_t pushed = 0;
  uint32_t popped = 0;
  const auto numbered = [](uint32_t number) {
    return CommunicatorMetadata{3, number, number + 7U, "", fmt::format("0-{}", number), "", number + 9U};
  };
  for (size_t round = 1; round <= 3; ++round) {
    while (queue->push(numbered(pushed))) ++pushed;
    EXPECT_EQ(pushed, round * NewCommunicators::kCapacity);
    while (queue->pop(taken)) ASSERT_EQ(encode(taken), encode(numbered(popped++)));
    EXPECT_EQ(popped, pushed);
  }
}

TEST(NewCommunicators, RefuseWhatTheyWouldCutShort) {
  const auto queue = std::make_unique<NewCommunicators>();
  EXPECT_FALSE(queue->push({.name = "rows", .members = "0-3"}));
  EXPECT_FALSE(queue->push({.members = "0", .remote = "1"}));
  EXPECT_FALSE(queue->push({.members = std::string(44, '1')}));
  CommunicatorMetadata taken;
  EXPECT_FALSE(queue->pop(taken));
}

}  // namespace
}  // namespace mpitune
