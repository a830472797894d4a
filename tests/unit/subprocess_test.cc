#include "common/subprocess.h"

#include <bit>

#include "tests/unit/support.h"

namespace mpitune {
namespace {

Subprocess::Outcome outcome_of_script(const std::string& script, double seconds = 30) {
  return Subprocess({{"/bin/sh", "-c", script}, {{"PATH", "/usr/bin:/bin"}}}, "request", Json()).finish(seconds);
}

// A shell command that sends a message, whose frame of `length` bytes the command `frame` writes.
std::string script_sending(uint32_t length, const std::string& frame) {
  std::string escaped;
  for (const unsigned char byte : std::bit_cast<std::array<unsigned char, sizeof length>>(length))
    escaped += fmt::format("\\{:03o}", byte);
  return fmt::format("{{ printf '{}'; {}; }} >&{}", escaped, frame, kParentChannel);
}

TEST(Subprocess, AnswersFailsCrashesOrIsKilled) {
  const std::string large = R"(printf 'answer "'; head -c 1048576 /dev/zero | tr '\0' x; printf '"')";
  EXPECT_TRUE(outcome_of_script(script_sending((1 << 20) + 9, large)).answer.value_or(Json()) ==
              std::string(1 << 20, 'x'));
  EXPECT_EQ(outcome_of_script(script_sending(11, R"(printf 'error "why"')")).problem, "why");
  const Subprocess::Outcome crashed = outcome_of_script("ulimit -c 0; kill -ABRT $$");
  EXPECT_THAT(crashed.problem, HasSubstr("signal 6"));
  EXPECT_FALSE(crashed.hung || crashed.answer);
  EXPECT_TRUE(outcome_of_script("sleep 30", 0.05).hung);
}

TEST(Subprocess, AHandlersAnswerOrErrorGoesBackToTheCaller) {
  const RequestHandlers handlers = {{"double", [](const Json& number) { return Json(2 * number.get<int>()); }},
                                    {"fail", [](const Json& /*argument*/) -> Json { throw Error("why"); }}};
  const auto ask = [&](const char* request) {
    auto [ours, theirs] = socket_pair();
    Channel caller(std::move(ours));
    caller.send(request, 21);
    answer_request(Channel(std::move(theirs)), handlers);
    return caller.expect<int>("answer", 0);
  };
  EXPECT_EQ(ask("double"), 42);
  EXPECT_THAT([&] { ask("fail"); }, testing::ThrowsMessage<Error>(HasSubstr("why")));
  EXPECT_THAT([&] { ask("triple"); }, testing::ThrowsMessage<Error>(HasSubstr("unknown request triple")));
}

}  // namespace
}  // namespace mpitune
