#include "daemon/diagnosis/latent_deadlock.h"

#include "tests/unit/made_job.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

std::optional<Announcement> latent_deadlock_in(MadeJob& made) {
  const TemporaryFolder folder(testing::TempDir());
  made.write(folder.path());
  return find_latent_deadlock(Job(folder.path()));
}

TEST(LatentDeadlock, ARingIsSafeOnlyIfSomeRankReceivesFirst) {
  EXPECT_TRUE(holds([] {
    const int size = *rc::gen::inRange(2, 7);
    const int receives_first = *rc::gen::inRange(-1, size);
    MadeJob job(size);
    job.allreduce();
    for (int rank = 0; rank < size; ++rank) {
      if (rank != receives_first) job.send(rank, (rank + 1) % size);
    }
    for (int step = 0; step < size; ++step) {
      const int rank = (std::max(receives_first, 0) + step) % size;
      const int from = (rank + size - 1) % size;
      job.call(rank, MadeJob::kRecv, {{0, RecordKind::kReceive, 0, MadeJob::kWorld, from, 0, 8, 0}}, {},
               {.peer = from});
      if (rank == receives_first) job.send(rank, (rank + 1) % size);
    }
    const auto found = latent_deadlock_in(job);
    RC_ASSERT(std::ssize(found.value_or(Announcement()).finding.ranks) == (receives_first < 0 ? size : 0));
  }));
}

TEST(LatentDeadlock, AWildcardCouldHaveTakenTheOtherMessage) {
  for (const int source : {0, kAny}) {
    MadeJob job(2);
    job.send(0, 1, 1);
    job.send(0, 1, 2);
    for (const int tag : {2, 1})
      job.call(1, MadeJob::kRecv, {{0, RecordKind::kReceive, 0, MadeJob::kWorld, 0, tag, 8, 0}}, {},
               {.peer = source, .tag = tag});
    EXPECT_EQ(latent_deadlock_in(job).has_value(), source != kAny);
  }
}

}  // namespace
}  // namespace mpitune
