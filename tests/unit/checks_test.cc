#include "pmpi/checks/digest.h"
#include "pmpi/checks/epochs.h"
#include "protocol/collective_mismatch.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

Datatype basic_type(const char* name, int64_t size) {
  return {.predefined = true,
          .reductions = operations_on(name),
          .size = static_cast<uint64_t>(size),
          .signature = Signature::of(Sequence::named(name)),
          .extent = size,
          .true_extent = size};
}

Data data_of(int64_t count, const Datatype& type, uintptr_t buffer = 4096) {
  return {buffer == 0 ? BufferKind::kNull : BufferKind::kOrdinary, buffer, count, &type};
}

TEST(Rules, DataNeedsACountATypeAndABuffer) {
  const Datatype integer = basic_type("MPI_INT", 4);
  const Datatype absolute{.size = 4, .true_lb = 1 << 20};
  const Datatype null{.state = HandleState::kNull};
  EXPECT_EQ(check_data(data_of(-1, integer), kSending).rule, Rule::kNegative);
  EXPECT_EQ(check_data(data_of(1, integer, 0), kSending).rule, Rule::kNullBuffer);
  EXPECT_EQ(check_data(data_of(1, null), kReceiving).argument, Kind::kRecvType);
  EXPECT_FALSE(check_data(data_of(0, null, 0), kSending));
  EXPECT_FALSE(check_data(data_of(1, absolute, 0), kSending));
}

TEST(Rules, WildcardsAreForReceives) {
  EXPECT_FALSE(check_peer(kAny, -1, 2, Kind::kSource) || check_peer(kNoPeer, -2, 2, Kind::kDest) ||
               check_tag(kAny, kAny, 9, Kind::kRecvTag));
  EXPECT_TRUE(check_peer(kAny, -1, 2, Kind::kDest) && check_peer(2, 2, 2, Kind::kSource));
  EXPECT_TRUE(check_tag(kAny, kAny, 9, Kind::kSendTag) && check_tag(10, 10, 9, Kind::kRecvTag));
}

TEST(Rules, OnlyBuffersWithoutGapsCanBeSaidToOverlap) {
  const Datatype integer = basic_type("MPI_INT", 4);
  const Datatype strided{.size = 4};
  EXPECT_TRUE(check_no_overlap(data_of(1, integer, 104), 1, data_of(1, integer, 100), 2));
  EXPECT_FALSE(check_no_overlap(data_of(1, integer, 108), 1, data_of(1, integer, 100), 2));
  EXPECT_FALSE(check_no_overlap(data_of(1, strided, 100), 1, data_of(1, integer, 100), 1));
}

TEST(Rules, OperationsFitTheirTypes) {
  const auto fits = [](Op op, const char* type) { return (operations_on(type) & bit_of(op)) != 0; };
  EXPECT_TRUE(fits(Op::kBand, "MPI_LONG_LONG_INT") && fits(Op::kMaxloc, "MPI_DOUBLE_INT") &&
              fits(Op::kSum, "MPI_C_DOUBLE_COMPLEX"));
  EXPECT_FALSE(fits(Op::kBand, "MPI_DOUBLE") || fits(Op::kMaxloc, "MPI_INT") || fits(Op::kMax, "MPI_DOUBLE_COMPLEX"));
  EXPECT_FALSE(fits(Op::kSum, "MPI_2INT") || fits(Op::kReplace, "MPI_INT") || fits(Op::kSum, "MPI_LOGICAL"));
}

TEST(Rules, AnAccessStaysInsideTheWindow) {
  const Datatype integer = basic_type("MPI_INT", 4);
  EXPECT_FALSE(check_window_bounds(data_of(2, integer), 8, 40, 4) ||
               check_window_bounds(data_of(0, integer), 99, 0, 4));
  EXPECT_EQ(check_window_bounds(data_of(3, integer), 8, 40, 4).detail, 4);
  EXPECT_TRUE(check_window_bounds(data_of(1, integer), -1, 40, 4) &&
              check_window_bounds(data_of(1, integer), INT64_MAX, 40, 4));
}

TEST(Rules, AFindingNamesTheArgumentAndItsValue) {
  const Function gather{.parameters = "sendbuf recvcounts root",
                        .places = places_of({{Kind::kRecvCounts, 1}, {Kind::kRoot, 2}})};
  EXPECT_EQ(describe({Rule::kNegative, Kind::kRecvCounts, 2, -4}, gather),
            "recvcounts[1] is -4, but it must not be negative");
  EXPECT_EQ(describe(check_peer(5, 5, 2, Kind::kRoot), gather), "root is 5, but the communicator's ranks are 0 to 1");
}

Sequence sequence_from(const std::vector<bool>& is_double) {
  Sequence sequence;
  for (const bool wide : is_double) sequence = sequence.then(Sequence::named(wide ? "MPI_DOUBLE" : "MPI_INT"));
  return sequence;
}

TEST(Signatures, AgreeExactlyWhenTheSpelledOutSequencesDo) {
  EXPECT_TRUE(holds([] {
    const auto some = rc::gen::nonEmpty(rc::gen::resize(3, rc::gen::arbitrary<std::vector<bool>>()));
    const std::vector<bool> sent = *some;
    const std::vector<bool> received = *some;
    const auto is_start = [&](size_t count) {
      for (size_t index = 0; index < count * sent.size(); ++index) {
        if (sent[index % sent.size()] != received[index % received.size()]) return false;
      }
      return true;
    };
    const Signature one = Signature::of(sequence_from(sent).repeated(*rc::gen::inRange(1, 1000)));
    const Signature other = Signature::of(sequence_from(received));
    RC_ASSERT((one.pattern == other.pattern) == is_start(received.size()));
    const size_t count = *rc::gen::inRange(0, 4);
    RC_ASSERT(!is_start(count) || can_receive(Signature::of(sequence_from(sent)), count, other));
  }));
}

TEST(Signatures, ARepetitionFollowsFromTheSignatureAlone) {
  EXPECT_TRUE(holds([] {
    const Sequence sequence = sequence_from(*rc::gen::nonEmpty(rc::gen::arbitrary<std::vector<bool>>()));
    const uint64_t times = *rc::gen::inRange(1, 100000);
    const Signature quick = Signature::of(sequence).repeated(times);
    const Signature whole = Signature::of(sequence.repeated(times));
    RC_ASSERT(quick.pattern == whole.pattern && quick.first == whole.first && quick.length == whole.length);
  }));
}

TEST(Signatures, PairsAreTheirMembersAndPackedIsAnything) {
  const auto of = [](const char* name) { return Signature::of(Sequence::named(name)); };
  EXPECT_EQ(of("MPI_2INT").pattern, of("MPI_INT").pattern);
  EXPECT_TRUE(can_receive(of("MPI_PACKED"), 4, of("MPI_INT")) &&
              can_receive(of("MPI_DOUBLE"), 1, of("MPI_DOUBLE_INT")));
  EXPECT_FALSE(can_receive(of("MPI_FLOAT"), 1, of("MPI_INT")) ||
               can_receive(of("MPI_DOUBLE"), 2, of("MPI_DOUBLE_INT")));
}

TEST(Checksum, CancelExactlyWhenAllRanksAgree) {
  EXPECT_TRUE(holds([] {
    const int size = *rc::gen::inRange(2, 40);
    const int odd_rank = *rc::gen::inRange(0, size);
    const int difference = *rc::gen::inRange(0, 6);
    Checksum sum;
    for (int rank = 0; rank < size; ++rank) {
      const auto odd = [&](int which) { return rank == odd_rank && difference == which; };
      const CommonArguments common{static_cast<uint16_t>(odd(1) ? 8 : 7),
                                   odd(2) ? 1 : 0,
                                   odd(3) ? Op::kMax : Op::kSum,
                                   {odd(4) ? 8U : 4U, odd(5) ? 2U : 3U}};
      const Checksum own = Checksum::of(common, 5, rank, size);
      sum = {sum.shape + own.shape, sum.types + own.types};
    }
    RC_ASSERT((sum.shape == 0 && sum.types == 0) == (difference == 0));
  }));
}

TEST(Mismatch, BlamesTheFewAndPrefersWhatCannotMatch) {
  CollectiveCalls calls;
  for (int rank = 0; rank < 100; ++rank) {
    calls.push_back({rank, 7, 1, rank == 3 ? "MPI_Bcast_c" : "MPI_Bcast", 0,
                     CommonArguments{.block = {4, rank == 5 ? 0U : 2U}}.brief()});
    calls.push_back({rank, 7, 2, "MPI_Bcast", 0, CommonArguments{.block = {4, rank == 9 ? 4U : 2U}}.brief()});
  }
  ASSERT_EQ(find_mismatches(calls).size(), 1U);
  EXPECT_THAT(find_mismatches(calls)[0].announcement.finding.message, HasSubstr("type signature"));
  EXPECT_THAT(find_mismatches(calls)[0].announcement.finding.ranks, ElementsAre(9));
  append(calls, {{0, 7, 3, "MPI_Barrier"}, {1, 7, 3, "MPI_Scan"}});
  EXPECT_TRUE(find_mismatches(calls).at(0).cannot_match);
}

TEST(Epochs, ARoutineStepIsRightAndChangesNothing) {
  int routine = 0;
  EXPECT_TRUE(holds([&] {
    Epochs epochs;
    for (int steps = 0; steps < 40; ++steps) {
      const auto step = static_cast<Sync>(*rc::gen::resize(100, rc::gen::inRange(0, static_cast<int>(Sync::kOther))));
      const int target = *rc::gen::resize(100, rc::gen::inRange(0, 3));
      const auto before = std::pair(epochs.summary(), epochs.has_fenced_accesses());
      const bool is_routine = Epochs::is_routine(epochs.summary(), step, target);
      RC_ASSERT(!is_routine || epochs.fault_in(step, target) == nullptr);
      epochs.advance(step, target, {1});
      RC_ASSERT(!is_routine || before == std::pair(epochs.summary(), epochs.has_fenced_accesses()));
      routine += is_routine ? 1 : 0;
    }
  }));
  EXPECT_GT(routine, 0);
}

TEST(Epochs, EachStepNeedsTheRightOnesBefore) {
  const auto allows = [](std::initializer_list<Sync> before, Sync step, int target = 1) {
    Epochs epochs;
    for (const Sync earlier : before) epochs.advance(earlier, 1, {1});
    return epochs.fault_in(step, target) == nullptr;
  };
  for (const Sync opening : {Sync::kFence, Sync::kLock, Sync::kLockAll, Sync::kStart})
    EXPECT_TRUE(allows({opening}, Sync::kAccess));
  EXPECT_TRUE(allows({Sync::kFence}, Sync::kLock) && allows({Sync::kFence, Sync::kAccess, Sync::kFence}, Sync::kFree));
  EXPECT_TRUE(allows({Sync::kLock}, Sync::kLock, 2) && allows({Sync::kPost}, Sync::kStart));
  EXPECT_FALSE(allows({}, Sync::kAccess) || allows({Sync::kLastFence}, Sync::kAccess) ||
               allows({Sync::kFence}, Sync::kRequestAccess));
  EXPECT_FALSE(allows({Sync::kLock}, Sync::kAccess, 2) || allows({Sync::kStart}, Sync::kAccess, 2));
  EXPECT_FALSE(allows({Sync::kFence, Sync::kAccess}, Sync::kFree) || allows({Sync::kLock}, Sync::kLock) ||
               allows({Sync::kLock}, Sync::kFence));
  for (const Sync closing :
       {Sync::kUnlock, Sync::kUnlockAll, Sync::kWait, Sync::kComplete, Sync::kFlush, Sync::kFlushAll})
    EXPECT_FALSE(allows({}, closing));
}

}  // namespace
}  // namespace mpitune
