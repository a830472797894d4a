#include "tests/unit/support.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

RankSettings rank_with(const Variables& environment, const Variables& files = {}) {
  return {0, "a", environment, files, {{"lo", "127.0.0.1", 8}, {"eth0", "10.0.0.1", 24}, {"ib0", "10.1.0.1", 16}}};
}

std::string after(Edit edit, const std::string& variable, const std::string& before, const std::string& value) {
  return value_of(resolve({{edit, variable, value}}, rank_with({{variable, before}})), variable, "same");
}

TEST(Change, ExclusionsAreMerged) {
  EXPECT_EQ(after(Edit::kExclude, "X", "^a,b", "b,c"), "^a,b,c");
  EXPECT_EQ(after(Edit::kExclude, "X", "a,b", "a"), "b");
  EXPECT_EQ(after(Edit::kExclude, "X", "a", "a"), "^a");
  EXPECT_EQ(after(Edit::kExclude, "X", "a", "b"), "same");
  EXPECT_EQ(after(Edit::kAllow, "X", "^a,b", "a"), "^b");
}

TEST(Change, UcxIsNotToldOfATransportThatTheHostLacks) {
  EXPECT_EQ(after(Edit::kExclude, "UCX_TLS", "self,sm", "cma"), "self,posix,sysv");
  EXPECT_EQ(after(Edit::kExclude, "UCX_TLS", "self,sm,knem", "cma"), "self,posix,sysv,knem");
  EXPECT_EQ(after(Edit::kExclude, "UCX_TLS", "sm,tcp,self", "tcp"), "sm,self");
  EXPECT_EQ(after(Edit::kAllow, "UCX_TLS", "self,shm", "ib"), "self,shm,ib");
  RankSettings rank = rank_with({{"UCX_TLS", "self,sm"}});
  rank.copy_modules = {"xpmem"};
  EXPECT_EQ(resolve({{Edit::kExclude, "UCX_TLS", "cma"}}, rank).at("UCX_TLS"), "self,posix,sysv,xpmem");
}

TEST(Change, ASettingForAnInterfaceGivesWayToTheUsers) {
  const Changes changes = {{Edit::kForInterface, "UCX_X_", "1", "10.1.0.0/16"}};
  EXPECT_EQ(resolve(changes, rank_with({})), (Variables{{"UCX_X_ib0", "1"}}));
  EXPECT_THAT(resolve(changes, rank_with({{"UCX_X_ib0", "7"}})), IsEmpty());
}

TEST(Change, ANetworkBecomesThisHostsName) {
  EXPECT_EQ(after(Edit::kNetwork, "X", "eth0", "10.1.0.0/16"), "ib0");
  EXPECT_EQ(after(Edit::kOtherNetworks, "X", "127.0.0.0/8,docker0", "10.1.0.0/16"), "127.0.0.0/8,docker0,eth0");
}

TEST(Change, UndoingAFilesValueSpellsOutTheDefault) {
  const RankSettings rank = rank_with({}, {{"UCX_TLS", "rc"}, {"OMPI_MCA_osc", "^pt2pt"}});
  EXPECT_EQ(resolve({{Edit::kUnset, "UCX_TLS"}, {Edit::kAllow, "OMPI_MCA_osc", "pt2pt"}}, rank),
            (Variables{{"UCX_TLS", "all"}, {"OMPI_MCA_osc", "^none"}}));
}

TEST(Change, NarrowingIsNoOverride) {
  const auto is_override = [](const Change& change, const std::string& before) {
    return overrides({change}, rank_with({}, {{"X", before}}));
  };
  EXPECT_FALSE(is_override({Edit::kSet, "X", "ob1"}, "^ucx"));
  EXPECT_TRUE(is_override({Edit::kSet, "X", "ucx"}, "^ucx"));
  EXPECT_TRUE(is_override({Edit::kExclude, "X", "ofi"}, "ofi"));
  EXPECT_FALSE(is_override({Edit::kNetwork, "X", "10.1.0.0/16"}, "10.0.0.0/8"));
  EXPECT_TRUE(is_override({Edit::kNetwork, "X", "10.1.0.0/16"}, "eth0"));
  EXPECT_TRUE(is_override({Edit::kOtherNetworks, "X", "10.1.0.0/16"}, "ib0"));
}

TEST(Change, AnExclusionLetsNothingNewInUnlessItIsAnOverride) {
  const auto list_of = [](unsigned bits) {
    Strings items;
    for (unsigned i = 0; i < 4; ++i) {
      if (((bits >> i) & 1U) != 0) items.push_back(std::to_string(i));
    }
    return items;
  };
  EXPECT_TRUE(holds([&](unsigned listed, bool excludes, unsigned unwanted) {
    const std::string before = (excludes && !list_of(listed).empty() ? "^" : "") + join(list_of(listed));
    const Changes changes = {{Edit::kExclude, "X", join(list_of(unwanted))}};
    const std::string now = value_of(resolve(changes, rank_with({{"X", before}})), "X", before);
    for (const auto& item : list_of(15)) {
      if (has(list_of(unwanted), item)) {
        RC_ASSERT(!list_allows("X", now, item));
      } else if (!overrides(changes, rank_with({{"X", before}}))) {
        RC_ASSERT(list_allows("X", now, item) == list_allows("X", before, item));
      }
    }
  }));
}

TEST(SettingsFile, ReadsUpToTheFirstSection) {
  EXPECT_EQ(parse_settings_file("# a = b\r\nbtl = ^uct  # why\r\npml=\"ob1\"\n[Grace]\nosc=x\n", "M_"),
            (Variables{{"M_btl", "^uct"}, {"M_pml", "ob1"}}));
}

}  // namespace
}  // namespace mpitune
