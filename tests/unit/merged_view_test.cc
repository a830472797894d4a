#include "daemon/diagnosis/merged_view.h"

#include <future>

#include "common/compress.h"
#include "daemon/diagnosis/diagnosis.h"
#include "daemon/recorder/checkpoint_schedule.h"
#include "daemon/recorder/file_thread.h"
#include "tests/unit/hung_job.h"
#include "tests/unit/support.h"
#include "tracing/journal/checkpoint.h"

namespace mpitune {
namespace {

Answers merged_views(int hosts, int ranks_a_host) {
  Answers answers;
  for (int host = 0; host < hosts; ++host)
    merge_answers(answers, view_as_answers(view_of_hung_host(host * ranks_a_host, ranks_a_host, hosts * ranks_a_host)));
  return answers;
}

TEST(MergedView, GivesTheSameDiagnosisAsTheWholeOne) {
  JobView merged = view_from_answers(merged_views(1, 40));
  JobView whole = view_of_hung_host(0, 40, 40);
  merged.limit = whole.limit = 300;
  EXPECT_TRUE(diagnose_stall(merged).is_confirmed);
  EXPECT_EQ(diagnose_stall(merged).finding->message, diagnose_stall(whole).finding->message);
  for (int rank = 0; rank < 40; ++rank) {
    EXPECT_EQ(encode(merged.threads.at(rank).waits), encode(whole.threads[rank].waits));
    std::set<int> peers;
    for (const auto& total : merged.states.at(rank).traffic) peers.insert(total.peer);
    EXPECT_EQ(peers, (std::set{(rank + 1) % 40, (rank + 39) % 40}));
  }
}

TEST(MergedView, GrowsOnlyByTheNamesOfHosts) {
  EXPECT_EQ(merged_views(60, 4).size() - merged_views(20, 4).size(), 40U);
}

TEST(MergedView, NamesTheOneRankWhoseCollectiveDiffers) {
  JobView host = view_of_hung_host(0, 40, 40);
  host.latest_collectives.push_back({{0, 1, 33, "MPI_Barrier"}, RankSet::between(2, 39)});
  host.latest_collectives.push_back({{0, 1, 33, "MPI_Bcast"}, RankSet::of(39)});
  JobView job = view_from_answers(view_as_answers(host));
  job.limit = 300;
  const Finding finding = diagnose_stall(job).finding.value();
  EXPECT_EQ(finding.id, "collective-mismatch");
  EXPECT_THAT(finding.ranks, ElementsAre(39));
}

TEST(Checkpoint, ADamagedOneIsRefusedAndNamesNoOtherFolder) {
  const PackedJournals journals = {{"a.1.journal", compressed("one")}, {"b.2.journal", compressed("")}};
  const std::string bytes = pack_checkpoint(journals);
  EXPECT_EQ(unpack_checkpoint(bytes), journals);
  EXPECT_THROW(unpack_checkpoint(bytes.substr(0, bytes.size() - 1)), Error);
  EXPECT_THROW(unpack_checkpoint(pack_checkpoint({{"../a.journal", ""}})), Error);
  EXPECT_THROW(decompressed(std::string("\xff\xff\xff\x0f", 4) + "x"), Error);
}

TEST(Checkpoint, IntervalsDoubleUpToAMinute) {
  CheckpointSchedule schedule;
  std::vector<int> times;
  for (int second = 0; second < 250; ++second) {
    if (schedule.is_due(second)) schedule.note_saved(times.emplace_back(second));
  }
  EXPECT_THAT(times, ElementsAre(1, 2, 4, 8, 16, 32, 64, 124, 184, 244));
}

TEST(FileThread, WorkThatHangsCostsOneWait) {
  FileThread files(0.2);
  const auto release = std::make_shared<std::promise<void>>();
  EXPECT_THROW(files.run([release] { release->get_future().wait(); }), Error);
  EXPECT_TRUE(files.has_hung());
  release->set_value();
  EXPECT_THROW(files.run([] { return 1; }), Error);
  EXPECT_EQ(FileThread().run([] { return 1; }), 1);
}

}  // namespace
}  // namespace mpitune
