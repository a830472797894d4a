#include "common/config.h"

#include <sys/stat.h>

#include "common/error.h"
#include "common/hash.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

Config from_text(const std::string& text) {
  const TemporaryFolder folder("/tmp");
  put_file(folder.path() + "/a.toml", text);
  return load_config({{"MPITUNE_CONFIG", folder.path() + "/a.toml"}}, "/nowhere");
}

Config from_variables(const Variables& variables) { return load_config(variables, "/nowhere"); }

TEST(Config, TheSampleOfFormat1Loads) {
  const Config config = from_text(read_fact(source_path("tests/samples/settings-1.toml")));
  EXPECT_THAT(config.problems, IsEmpty());
  EXPECT_EQ(config.settings.stall_timeout, 600);
  EXPECT_THAT(names_of(config.settings.rules), ElementsAre("InfiniBand nodes", "large Intel jobs"));
  EXPECT_THAT(names_of(config.settings.rules[0].candidates), ElementsAre("second port"));
}

TEST(Config, PortsAreAnyOrRanges) {
  EXPECT_EQ(from_text("ports = \"20300, 20200:20209\"").settings.ports, "20200-20209,20300");
  EXPECT_EQ(from_variables({{"MPITUNE_PORTS", "Any"}}).values["ports"].text, "any");
  for (const char* bad : {"0-9", "65530-65536", "9-5", "ssh", ","})
    EXPECT_THAT(from_variables({{"MPITUNE_PORTS", bad}}).problems, ElementsAre(HasSubstr("1 to 65535"))) << bad;
}

TEST(Config, EverySpellingOfOnAndOffReadsTheSame) {
  for (const std::string word : {"1", "yes", "TRUE", "On", " flight "}) {
    EXPECT_EQ(from_variables({{"MPITUNE_TRACE", word}}).values["trace"].text, "flight") << word;
    EXPECT_EQ(from_text("Trace = \"" + word + "\"").values["trace"].text, "flight") << word;
  }
  for (const std::string value : {"0", "false", "'No'", "\"OFF\""})
    EXPECT_EQ(from_text("mode = " + value).settings.mode, Mode::kOff);
}

TEST(Config, ReadsABomAndCrlf) {
  const Config config = from_text("\xef\xbb\xbf# ours\r\ntune = \"force\"\r\n\r\ninit-timeout = 2.5\r\n");
  EXPECT_THAT(config.problems, IsEmpty());
  EXPECT_EQ(config.settings.tune, Tune::kForce);
  EXPECT_EQ(config.settings.init_timeout, 2.5);
}

TEST(Config, ABadValueIsNamedWithItsLineAndTheRestStands) {
  const Config config = from_text("tune = 'off'\n\ncheck = 'strikt'\n");
  EXPECT_THAT(config.problems, ElementsAre(testing::AllOf(HasSubstr("a.toml:3"), HasSubstr("did you mean strict?"))));
  EXPECT_EQ(config.settings.check, Check::kBasic);
  EXPECT_EQ(config.settings.tune, Tune::kOff);
}

TEST(Config, NamesWhatIsWrongWithAFile) {
  EXPECT_THAT(from_text("tune = 'off'\nmode = on\n").problems,
              ElementsAre(HasSubstr("a.toml:2: the file is not valid TOML")));
  EXPECT_THAT(from_text(std::string((1 << 20) + 1, '#')).problems, ElementsAre(HasSubstr("larger than 1 MiB")));
  EXPECT_THAT(from_text("format = 2").problems, ElementsAre(HasSubstr("format 1")));
  EXPECT_THAT(from_text("trust = '/'").problems, ElementsAre(HasSubstr("only the site's file")));
  EXPECT_THAT(from_variables({{"MPITUNE_CONFIG", "/nowhere/x"}}).problems, ElementsAre(HasSubstr("does not exist")));
  EXPECT_THAT(from_variables({{"MPITUNE_CONFIG", "/dev/zero"}}).problems, ElementsAre(HasSubstr("not a regular file")));
}

TEST(Config, AFileThatOthersCanWriteNeedsTheSitesWord) {
  const TemporaryFolder prefix("/tmp");
  const std::string path = prefix.path() + "/shared/a.toml";
  put_file(path, "tune = 'off'");
  chmod(path.c_str(), 0666);
  EXPECT_THAT(load_config({{"MPITUNE_CONFIG", path}}, prefix.path()).problems, ElementsAre(HasSubstr("other users")));
  put_file(prefix.path() + "/etc/mpitune.toml", "trust = ['" + folder_of(path) + "']");
  EXPECT_EQ(load_config({{"MPITUNE_CONFIG", path}}, prefix.path()).settings.tune, Tune::kOff);
}

TEST(Config, SuggestsForAMisspeltVariable) {
  EXPECT_THAT(from_variables({{"MPITUNE_INIT_TIMOUT", "3"}}).problems,
              ElementsAre(HasSubstr("mean MPITUNE_INIT_TIMEOUT?")));
  EXPECT_THAT(from_variables({{"mpitune_trace", "off"}}).problems, ElementsAre(HasSubstr("mean MPITUNE_TRACE?")));
  EXPECT_THAT(from_variables({{"MPITUNE_XYZZY", "3"}}).problems, ElementsAre(Not(HasSubstr("mean"))));
}

TEST(Config, ARuleWithAMistakeIsDroppedWhole) {
  for (const std::string mistake :
       {"host = 'a*'", "version = 4.1", "ranks = '=>4'", "fabric = 'infinband'", "set = { LD_PRELOAD = 'x' }"}) {
    const Config config = from_text("[[rule]]\npin = 'UCX_TLS'\n" + mistake + "\n[[rule]]\nname = 'sound'\n");
    EXPECT_THAT(config.problems, ElementsAre(HasSubstr("a.toml:3"))) << mistake;
    EXPECT_THAT(names_of(config.settings.rules), ElementsAre("sound"));
  }
}

TEST(Config, NoTextMakesItThrow) {
  const std::string sample = read_fact(source_path("tests/samples/settings-1.toml"));
  EXPECT_TRUE(holds([&](size_t place, const std::string& noise) {
    Config config;
    apply_config_file(config, std::string(sample).replace(place % sample.size(), 3, noise), "a", false);
    RC_ASSERT(config.rule_origins.size() == config.settings.rules.size());
  }));
}

TEST(Settings, Times) {
  EXPECT_EQ(parse_duration("200ms"), 0.2);
  EXPECT_EQ(parse_duration(" 1.5 MIN"), 90);
  for (const char* bad : {"0", "-1", "1,5", "nan", "inf", "5 parsecs", "s"})
    EXPECT_THROW(parse_duration(bad), Error) << bad;
  EXPECT_EQ(Settings().trial_limit(64), 5);
  EXPECT_EQ(Settings().init_limit(1024), 120);
}

TEST(Rules, Ranges) {
  EXPECT_TRUE(in_range("4.1.4", "4.1"));
  EXPECT_TRUE(in_range("4.10.0rc1", ">4.9, <5"));
  EXPECT_FALSE(in_range("4.1.4", ">4.1"));
  EXPECT_FALSE(in_range("64", "!=64"));
}

TEST(Rules, SecretsAndCodeAreNoTransportSettings) {
  for (const char* name :
       {"FI_CXI_AUTH_KEY", "PSM2_UUID", "OMPI_MCA_orte_precondition_transports", "PATH", "UCX_TLS;x"}) {
    EXPECT_FALSE(is_transport_variable(name)) << name;
  }
  EXPECT_FALSE(is_settable_variable("FI_PROVIDER_PATH"));
  EXPECT_TRUE(is_settable_variable("OMPI_MCA_btl_tcp_if_include"));
}

TEST(Text, RangesAndHexComeBackWhole) {
  EXPECT_TRUE(holds([](const std::vector<uint8_t>& bytes) {
    const std::vector<int> numbers(bytes.begin(), bytes.end());
    const std::string text(bytes.begin(), bytes.end());
    RC_ASSERT(parse_ranges(format_ranges(numbers)) == numbers);
    RC_ASSERT(from_hex(to_hex(text)) == text);
  }));
}

}  // namespace
}  // namespace mpitune
