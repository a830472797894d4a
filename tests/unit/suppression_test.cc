#include "common/suppression.h"

#include "common/config.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

Config config_with(const std::string& text) {
  Config config;
  apply_config_file(config, text, "ci.toml", false);
  return config;
}

TEST(Suppression, AllItsGlobsMustFitOnePlace) {
  Finding finding{
      .id = "data-race",
      .message = "MPI_Isend on rank 0: its buffer",
      .places = {{"/src/app.c", 12, "step", "/bin/app"}, {"/src/lib/halo.c", 7, "swap", "/lib/libhalo.so.1"}}};
  const auto hides = [&](const std::string& keys) {
    return is_suppressed(finding, config_with("[[suppress]]\nid = 'data-*'\n" + keys).settings.suppressions);
  };
  for (const char* keys : {"", "place = 'app.c:12'", "place = 'lib/*'", "place = 'app.c'", "function = 'MPI_Isend'",
                           "module = 'libhalo*'\nfunction = 'swap'"})
    EXPECT_TRUE(hides(keys)) << keys;
  for (const char* keys :
       {"place = 'app.c:1'", "place = 'p.c:12'", "function = 'MPI_Send'", "module = 'app'\nfunction = 'swap'"})
    EXPECT_FALSE(hides(keys)) << keys;
  finding.severity = Severity::kError;
  EXPECT_FALSE(hides(""));
}

TEST(Suppression, AMistakeIsNamedWithItsLineAndSuppressesNothing) {
  for (const auto& [text, problem] :
       std::map<std::string, std::string>{{"[[suppress]]\nid = 'data-rase'",
                                           "ci.toml:2: data-rase is not the id of a finding; did you mean data-race?"},
                                          {"[[suppress]]\nid = '*'\nplaec = 'a.c'", "ci.toml:3: plaec is not a key"},
                                          {"\n[[suppress]]\nplace = 'a.c'", "ci.toml:2: a suppression needs an id"},
                                          {"[[suppress]]\nid = '*'\nplace = ''", "ci.toml:3: place is empty"},
                                          {"[suppress]\nid = '*'", "ci.toml:1: write [[suppress]]"}}) {
    const Config config = config_with(text);
    EXPECT_THAT(config.problems, ElementsAre(HasSubstr(problem)));
    EXPECT_THAT(config.settings.suppressions, IsEmpty());
  }
}

}  // namespace
}  // namespace mpitune
