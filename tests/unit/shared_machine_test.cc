// What keeps one user of a machine from steering another's job.
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/config.h"
#include "common/error.h"
#include "common/hash.h"
#include "common/held_file.h"
#include "common/json.h"
#include "daemon/diagnosis/merged_view.h"
#include "daemon/hosts/folder_exchange.h"
#include "tests/unit/hung_job.h"
#include "tests/unit/support.h"
#include "tracing/journal/output_folder.h"
#include "tuner/rendezvous/key_value_store.h"
#include "tuner/trial/prober.h"

namespace mpitune {
namespace {

class SharedMachine : public testing::Test {
 protected:
  TemporaryFolder folder{"/tmp"};
  std::string path = folder.path() + "/a.toml";
};

TEST_F(SharedMachine, TheFileThatIsJudgedIsTheOneThatIsRead) {
  put_file(path, "theirs");
  chmod(path.c_str(), 0666);
  const HeldFile held(path);
  put_file(path, "ours");
  EXPECT_FALSE(others_can_write(path));
  EXPECT_TRUE(others_can_write(held.alias()));
  EXPECT_EQ(held.read(100), "theirs");
  EXPECT_THAT([&] { return held.read(2); }, testing::ThrowsMessage<Error>(HasSubstr(path + " is larger")));
}

TEST_F(SharedMachine, AnAccessListThatLetsAnotherUserWriteCounts) {
  struct Entry {
    uint16_t tag;
    uint16_t rights;
    uint32_t id;
  };
  // user::rw- user:65534:rw- group::r-- mask::rw- other::r--
  const struct {
    uint32_t version = 2;
    std::array<Entry, 5> entries = {{{1, 6, ~0U}, {2, 6, 65534}, {4, 4, ~0U}, {16, 6, ~0U}, {32, 4, ~0U}}};
  } list;
  put_file(path, "");
  if (setxattr(path.c_str(), "system.posix_acl_access", &list, sizeof list, 0) != 0)
    GTEST_SKIP() << "/tmp has no access lists";
  EXPECT_TRUE(others_can_write(path));
}

TEST_F(SharedMachine, ASitesFileThatEverybodyCanWriteTrustsNothing) {
  const std::string site = folder.path() + "/etc/mpitune.toml";
  put_file(site, "trust = ['/']");
  chmod(site.c_str(), 0666);
  const Config config = load_config({}, folder.path());
  EXPECT_THAT(config.problems, ElementsAre(HasSubstr("other users")));
  EXPECT_THAT(config.settings.trust, IsEmpty());
}

TEST_F(SharedMachine, OnlyTheSiteMayNameWhatIsTrusted) {
  put_file(path, "trust = ['/']");
  const Config config = load_config({{"MPITUNE_CONFIG", path}, {"MPITUNE_TRUST", "/"}}, folder.path());
  EXPECT_THAT(config.problems, ElementsAre(HasSubstr("site"), HasSubstr("site")));
  EXPECT_THAT(config.settings.trust, IsEmpty());
}

TEST_F(SharedMachine, AStoreBelievesNothingThatOthersCouldHavePosted) {
  const std::string place = folder.path() + "/store";
  FolderStore store(place);
  store.post("verdict", "x");
  EXPECT_EQ(store.peek("verdict"), "x");
  chmod((place + "/" + list_folder(place).at(0)).c_str(), 0666);
  EXPECT_THROW(store.peek("verdict"), Error);
  chmod(place.c_str(), 0777);
  EXPECT_THROW(FolderStore{place}, Error);
}

TEST_F(SharedMachine, AHostWhoseAnswerOthersCouldHaveWrittenCountsAsSilent) {
  for (const char* host : {"a", "b"})
    put_file(OutputFolder::exchange_path_in(folder.path(), std::string("q-") + host),
             pack_answers(view_as_answers(view_of_hung_host(*host - 'a', 1, 7))));
  chmod(OutputFolder::exchange_path_in(folder.path(), "q-b").c_str(), 0666);
  const JobView job = view_from_answers(await_views(folder.path(), "q-", {"a", "b", "c"}, 0.1));
  EXPECT_EQ(job.threads.size(), 1);
  EXPECT_EQ(job.ranks, 7);
  EXPECT_THAT(job.silent_hosts, ElementsAre("b", "c"));
}

TEST_F(SharedMachine, AProbeIsAnsweredOnlyWithTheJobsToken) {
  const ProbeResponder responder({{"lo", "127.0.0.1", 8}});
  const ProbeAddresses& own = responder.addresses();
  const int port = own.ports.at("127.0.0.1");
  const auto results =
      probe({{"127.0.0.1", "127.0.0.1", port, own.token}, {"127.0.0.1", "127.0.0.1", port, random_token()}}, 10);
  EXPECT_EQ(results.at(0).fault, "");
  EXPECT_THAT(results.at(1).fault, HasSubstr("no data passes"));
}

}  // namespace
}  // namespace mpitune
