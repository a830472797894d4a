#include <filesystem>

#include "tests/unit/sketch.h"
#include "tests/unit/support.h"
#include "tracing/check/check.h"

namespace mpitune::sketches {
namespace {

constexpr auto kBarrier = OTF2_COLLECTIVE_OP_BARRIER;
constexpr auto kBroadcast = OTF2_COLLECTIVE_OP_BCAST;
constexpr auto kCreate = OTF2_COLLECTIVE_OP_CREATE_HANDLE;
constexpr uint32_t kWorld = Sketch::kWorld;
constexpr uint32_t kNoRoot = OTF2_COLLECTIVE_ROOT_NONE;

std::string checked(Sketch& sketch) { return format_check(check_trace(sketch.finish()), "it"); }

struct Case {
  const char* name;
  const char* expected;  // a regular expression for a line of the output
  void (*draw)(Sketch&);
};
void PrintTo(const Case& one, std::ostream* out) { *out << one.name; }

// More than the checker holds back behind an open request.
void chatter(Sketch& s) {
  for (uint32_t tag = 1; tag < 4200; ++tag) {
    s.send(0, 1, 1, tag);
    s.receive(1, 0, 1, tag);
  }
}

// Both threads of rank 0 are inside a send to rank 1 at once.
void overlapping_sends(Sketch& s) {
  s.enter(0);
  s.put(0, OTF2_EvtWriter_MpiSend, 1, kWorld, 0, 8);
  s.send(3, 1, 16);
  s.leave(0);
}

// The communicator is created in the call that completes the request.
void create_without_blocking(Sketch& s, OTF2_CollectiveOp operation) {
  for (uint32_t at = 0; at < 3; ++at) {
    s.call(at, OTF2_EvtWriter_NonBlockingCollectiveRequest, 5);
    s.enter(at);
    s.put(at, OTF2_EvtWriter_CommCreate, Sketch::kMade);
    s.put(at, OTF2_EvtWriter_NonBlockingCollectiveComplete, operation, kWorld, kNoRoot, 0, 0, 5);
    s.leave(at);
  }
}

void define(Sketch& s, void (*more)(OTF2_GlobalDefWriter*)) { s.more_definitions = more; }

// clang-format off
const std::vector<Case> kBroken = {
    {"LeaveWithoutEnter", R"(nesting: location 1 \(Rank 1, thread\) at 0.101000000 s \(tick 101\): leaves region 0 "MPI_\?\[2J")",
     [](Sketch& s) { s.leave(1); }},
    {"EnterWithoutLeave", "nesting: .*never leaves", [](Sketch& s) { s.enter(0); }},
    {"LeaveOfAnotherRegion", "nesting: .*leaves region 1.* while in region 0",
     [](Sketch& s) { s.enter(0); s.put(0, OTF2_EvtWriter_Leave, 1); }},
    {"SendOutsideRegion", "nesting: .*outside any region",
     [](Sketch& s) { s.put(0, OTF2_EvtWriter_MpiSend, 1, kWorld, 0, 8); s.receive(1, 0, 8); }},
    {"TimeRunsBackwards", "order: .*backwards", [](Sketch& s) { s.offsets = {{0, 1000}, {200, 0}}; s.enter(0); s.leave(0); }},
    {"WrongCount", "count: location 0 .* has 2 events, but is defined with 3", [](Sketch& s) { s.enter(0); s.leave(0); s.miscount = 1; }},
    {"EventAfterTheEnd", "clock: .*outside", [](Sketch& s) { s.enter(0); s.leave(0); s.clock_length = 101; }},
    {"NoClockOffsets", "clock: .*0 of the two", [](Sketch& s) { s.offsets.clear(); }},
    {"UndefinedRegion", "definition: .*region 9, which is not", [](Sketch& s) { s.put(0, OTF2_EvtWriter_Enter, 9); s.put(0, OTF2_EvtWriter_Leave, 9); }},
    {"UndefinedCommunicator", "definition: .*communicator 9", [](Sketch& s) { s.send(0, 1, 8, 0, 9); }},
    {"MarkerOnNoRank", "definition: .*location group 7", [](Sketch& s) { s.mark("stall", 7); }},
    {"DefinedTwice", "definition: string 0 is defined twice",
     [](Sketch& s) { define(s, [](auto* out) { OTF2_GlobalDefWriter_WriteString(out, 0, ""); }); }},
    {"IdOutOfOrder", "definition: group 9 is out of order", [](Sketch& s) { define(s, [](auto* out) { Sketch::group(out, 9, {0}); }); }},
    {"NodeBeforeItsParent", "definition: system tree node 1 refers to system tree node 2", [](Sketch& s) {
       define(s, [](auto* out) {
         OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 1, 0, 0, 2);
         OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 2, 0, 0, 0);
       }); }},
    {"UnknownDomain", "definition: the domain", [](Sketch& s) { define(s, [](auto* out) { OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(out, 0, 99); }); }},
    {"GroupBeyondTheJob", "definition: .*rank 3 in a job of 3", [](Sketch& s) { define(s, [](auto* out) { Sketch::group(out, Sketch::kGroups, {3}); }); }},
    {"GroupWithARankTwice", "definition: .*rank 1 twice", [](Sketch& s) { define(s, [](auto* out) { Sketch::group(out, Sketch::kGroups, {1, 0, 1}); }); }},
    {"GroupBeforeItsLocations", "definition: .*comes before the list", [](Sketch& s) {
       define(s, [](auto* out) { Sketch::group(out, Sketch::kGroups, {0}, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_SHMEM); }); }},
    {"OverlappingIntercommunicator", "definition: .*both of its groups", [](Sketch& s) {
       define(s, [](auto* out) { OTF2_GlobalDefWriter_WriteInterComm(out, Sketch::kCommunicators, 0, 1, 2, kWorld, 0); }); }},
    {"PeerBeyondCommunicator", "communicator: .*receiver is rank 2", [](Sketch& s) { s.send(1, 2, 8, 0, Sketch::kReversed); }},
    {"PeerBeyondRemoteGroup", "communicator: .*receiver is rank 1", [](Sketch& s) { s.send(1, 1, 8, 0, Sketch::kInter); }},
    {"NoMember", "communicator: .*not a member", [](Sketch& s) { s.send(0, 1, 8, 0, Sketch::kReversed); }},
    {"CommunicatorNeverMade", "communicator: .*before its creation", [](Sketch& s) { s.call(0, OTF2_EvtWriter_CommDestroy, Sketch::kMade); }},
    {"CommunicatorMadeOutsideCollective", "communicator: .*creates .* outside a CREATE_HANDLE", [](Sketch& s) { s.call(0, OTF2_EvtWriter_CommCreate, Sketch::kMade); }},
    {"CommunicatorMadeInABarrier", "communicator: .*outside a CREATE_HANDLE", [](Sketch& s) { s.enclosed(OTF2_EvtWriter_CommCreate, kBarrier); }},
    {"CommunicatorMadeInANonBlockingBarrier", "communicator: .*outside a CREATE_HANDLE", [](Sketch& s) { create_without_blocking(s, kBarrier); }},
    {"CommunicatorFreedOutsideCollective", "communicator: .*destroys .* outside a DESTROY_HANDLE",
     [](Sketch& s) { s.enclosed(OTF2_EvtWriter_CommCreate, kCreate); s.call(0, OTF2_EvtWriter_CommDestroy, Sketch::kMade); }},
    {"CommunicatorMadeWithoutItsFlag", "communicator: .*lacks the flag", [](Sketch& s) { s.enclosed(OTF2_EvtWriter_CommCreate, kCreate, kWorld); }},
    {"SendNeverReceived", "message: .*never received", [](Sketch& s) { s.send(0, 1, 8); }},
    {"TooManySendsDeclared", "message: .*no receive: 1, declared: 2", [](Sketch& s) { s.send(0, 1, 8); s.declare("UNMATCHED_SENDS", "2"); }},
    {"ReceiveNeverSent", "message: .*never sent", [](Sketch& s) { s.receive(1, 0, 8); s.declare("PARTIAL", "true"); }},
    {"OtherTag", "message: .*tag 2 .*never sent", [](Sketch& s) { s.send(0, 1, 8, 1); s.receive(1, 0, 8, 2); }},
    {"ReceiveBeforeSend", "message: .*before its send", [](Sketch& s) { s.receive(1, 0, 8); s.send(0, 1, 8); }},
    {"OtherLength", "message: .*receives 4 bytes.* has 8 bytes", [](Sketch& s) { s.send(0, 1, 8); s.receive(1, 0, 4); }},
    {"OvertakingByThreadsInTurn", "message: .*receives 16 bytes.* has 8",
     [](Sketch& s) { s.send(0, 1, 8); s.send(3, 1, 16); s.receive(1, 0, 16); s.receive(1, 0, 8); }},
    {"WrongLengthAmongThreads", "message: .*receives 9 bytes.*never sent",
     [](Sketch& s) { overlapping_sends(s); s.receive(1, 0, 16); s.receive(1, 0, 9); }},
    {"OvertakingALongReceive", "message: .*receives 16 bytes.* has 8", [](Sketch& s) {
       s.call(1, OTF2_EvtWriter_MpiIrecvRequest, 5); s.send(0, 1, 8); s.send(0, 1, 16); s.receive(1, 0, 8);
       chatter(s); s.call(1, OTF2_EvtWriter_MpiIrecv, 0, kWorld, 0, 16, 5); }},
    {"ReceiveOfACancelledSend", "message: .*never sent", [](Sketch& s) {
       s.call(0, OTF2_EvtWriter_MpiIsend, 1, kWorld, 0, 8, 5); s.receive(1, 0, 8); s.call(0, OTF2_EvtWriter_MpiRequestCancelled, 5); }},
    {"RequestNeverCompletes", "request: .*5, a receive, never completes", [](Sketch& s) { s.call(0, OTF2_EvtWriter_MpiIrecvRequest, 5); }},
    {"RequestNeverBegan", "request: .*5, which is not open", [](Sketch& s) { s.call(0, OTF2_EvtWriter_MpiIsendComplete, 5); }},
    {"RequestBegunTwice", "request: .*open since",
     [](Sketch& s) { s.call(0, OTF2_EvtWriter_MpiIrecvRequest, 5); s.call(3, OTF2_EvtWriter_MpiIrecvRequest, 5); }},
    {"RequestOfAnotherKind", "request: .*as a send, but it is a receive",
     [](Sketch& s) { s.call(0, OTF2_EvtWriter_MpiIrecvRequest, 5); s.call(0, OTF2_EvtWriter_MpiIsendComplete, 5); }},
    {"CollectiveWithoutEnd", "collective: .*no end", [](Sketch& s) { s.call(0, OTF2_EvtWriter_MpiCollectiveBegin); }},
    {"CollectiveWithoutBegin", "collective: .*never began", [](Sketch& s) { s.call(0, OTF2_EvtWriter_MpiCollectiveEnd, kBarrier, kWorld, kNoRoot, 0, 0); }},
    {"OtherCollective", "collective: .*is BCAST with root 0, but BARRIER", [](Sketch& s) { s.collective(0, kBarrier); s.collective(1, kBroadcast, 0); }},
    {"OtherRoot", "collective: .*root 1, but BCAST with root 0", [](Sketch& s) { s.collective(0, kBroadcast, 0); s.collective(1, kBroadcast, 1); }},
    {"AbsentFromCollective", "collective: .*rank 1 never makes",
     [](Sketch& s) { s.collective(0, kBarrier); s.collective(2, kBarrier); s.mark("stall"); }},
    {"PersistentCollectiveNeverStarted", "collective: .*persistent start 1 .*BCAST, which rank 2 never makes",
     [](Sketch& s) { s.start_broadcasts(0, {0, 1}); s.start_broadcasts(1, {1, 0}); s.start_broadcasts(2, {1}); }},
    {"WindowNeverMade", "window: .*before its creation", [](Sketch& s) { s.call(0, OTF2_EvtWriter_RmaPut, 0, 1, 8, 1); }},
    {"WindowAlreadyFreed", "window: .*after its destruction", [](Sketch& s) { s.window(true); s.window(false); s.call(0, OTF2_EvtWriter_RmaGet, 0, 1, 8, 1); }},
    {"WindowMadeOutsideCollective", "window: .*outside", [](Sketch& s) { s.call(0, OTF2_EvtWriter_RmaWinCreate, 0); }},
    {"TargetBeyondWindow", "window: .*no rank 3", [](Sketch& s) { s.window(true); s.call(0, OTF2_EvtWriter_RmaPut, 0, 3, 8, 1); }},
    {"PutNeverCompletes", "window: .*never completed", [](Sketch& s) { s.window(true); s.call(0, OTF2_EvtWriter_RmaPut, 0, 1, 8, 1); s.window(false); }},
    {"UnlockWithoutLock", "window: .*not locked", [](Sketch& s) { s.window(true); s.call(0, OTF2_EvtWriter_RmaReleaseLock, 0, 1, 0); }},
    {"MetricOfAnotherType", "metric: .*do not match", [](Sketch& s) { s.counter(0, 1, OTF2_TYPE_DOUBLE); }},
    {"MetricAtAnotherTime", "metric: .*no Enter or Leave", [](Sketch& s) { s.counter(0, 1); ++s.now; s.enter(0); s.counter(0, 2); s.leave(0); }},
    {"MetricMissing", "metric: .*missing here", [](Sketch& s) { s.counter(0, 1); s.enter(0); s.leave(0); }},
    {"CounterFalls", "metric: .*from 2 to 1", [](Sketch& s) { s.counter(0, 2); s.enter(0); s.counter(0, 1); s.leave(0); }},
    {"PropertyIsNoCount", "archive: .*not a count", [](Sketch& s) { s.declare("OPEN_REQUESTS", "-1"); }},
};

const std::vector<Case> kSound = {
    {"NoEvents", "in 4 locations, 0 events and 0 messages", [](Sketch&) {}},
    {"RanksAreRelative", " 2 messages", [](Sketch& s) {
       s.send(1, 0, 8, 0, Sketch::kReversed); s.receive(2, 1, 8, 0, Sketch::kReversed);
       s.send(0, 1, 4, 0, Sketch::kInter); s.receive(1, 0, 4, 0, Sketch::kInter); }},
    {"ReceivedAtTheTickOfItsSend", " 1 message", [](Sketch& s) { s.receive(0, 1, 8); s.now -= 3; s.send(1, 0, 8); }},
    {"AnotherThreadCompletesOutOfOrder", " 2 messages", [](Sketch& s) {
       s.call(0, OTF2_EvtWriter_MpiIrecvRequest, 5); s.call(0, OTF2_EvtWriter_MpiIrecvRequest, 6); s.send(1, 0, 8); s.send(1, 0, 16);
       s.call(3, OTF2_EvtWriter_MpiIrecv, 1, kWorld, 0, 16, 6); s.call(3, OTF2_EvtWriter_MpiIrecv, 1, kWorld, 0, 8, 5); }},
    {"ThreadsOvertakeEachOther", " 2 messages", [](Sketch& s) { overlapping_sends(s); s.receive(1, 0, 16); s.receive(1, 0, 8); }},
    {"LongRequests", " 4201 messages", [](Sketch& s) {
       s.call(0, OTF2_EvtWriter_MpiIsend, 1, kWorld, 0, 3, 7); s.call(1, OTF2_EvtWriter_MpiIrecvRequest, 5);
       s.send(0, 1, 8); s.send(0, 1, 16); s.receive(1, 0, 16); chatter(s);
       s.call(0, OTF2_EvtWriter_MpiRequestCancelled, 7); s.call(1, OTF2_EvtWriter_MpiIrecv, 0, kWorld, 0, 8, 5); }},
    {"AnOpenReceiveTookAMessage", "1 send with no receive, 1 open request", [](Sketch& s) {
       s.call(1, OTF2_EvtWriter_MpiIrecvRequest, 5); s.send(0, 1, 8); s.send(0, 1, 16); s.receive(1, 0, 16);
       s.declare("UNMATCHED_SENDS", "1"); s.declare("OPEN_REQUESTS", "1"); }},
    {"NonBlockingCollectivesCountFromTheirStart", "no defect", [](Sketch& s) {
       for (uint32_t at = 0; at < 3; ++at) {
         s.call(at, OTF2_EvtWriter_NonBlockingCollectiveRequest, 5);
         if (at == 0) s.collective(at, kBarrier);
         s.call(at, OTF2_EvtWriter_NonBlockingCollectiveComplete, kBroadcast, kWorld, 2, 0, 0, 5);
         if (at != 0) s.collective(at, kBarrier);
       } }},
    {"PersistentCollectivesStartInAnyOrder", "no defect", [](Sketch& s) {
       s.collective(0, kBarrier); s.start_broadcasts(0, {0, 1});
       for (uint32_t at = 1; at < 3; ++at) { s.start_broadcasts(at, {1, 0}); s.collective(at, kBarrier); } }},
    {"ACommunicatorsLife", "no defect", [](Sketch& s) {
       s.enclosed(OTF2_EvtWriter_CommCreate, kCreate); s.enclosed(OTF2_EvtWriter_CommDestroy, OTF2_COLLECTIVE_OP_DESTROY_HANDLE); }},
    {"ACommunicatorMadeWithoutBlocking", "no defect", [](Sketch& s) { create_without_blocking(s, kCreate); }},
    {"TheFirstReleasesBareCreation", "records of mpitune 0.1.0",
     [](Sketch& s) { s.call(0, OTF2_EvtWriter_CommCreate, Sketch::kMade); s.set_creator("mpitune 0.1.0"); }},
    {"RootsOfAnIntercommunicator", "no defect", [](Sketch& s) {
       s.collective(2, kBroadcast, OTF2_COLLECTIVE_ROOT_THIS_GROUP, Sketch::kInter);
       s.collective(1, kBroadcast, OTF2_COLLECTIVE_ROOT_SELF, Sketch::kInter); s.collective(0, kBroadcast, 1, Sketch::kInter); }},
    {"RealMismatch", "mismatched collective calls",
     [](Sketch& s) { s.collective(0, kBarrier); s.collective(1, kBroadcast, 0); s.mark("collective-mismatch"); }},
    {"LostEvents", "lost events", [](Sketch& s) {
       s.collective(0, kBarrier, kNoRoot, Sketch::kMade); s.call(0, OTF2_EvtWriter_RmaPut, 0, 1, 8, 1); s.declare("PARTIAL", "true"); }},
    {"AnEpoch", "no defect", [](Sketch& s) {
       s.window(true); s.call(0, OTF2_EvtWriter_RmaRequestLock, 0, 1, 0, OTF2_LOCK_SHARED); s.call(0, OTF2_EvtWriter_RmaPut, 0, 1, 8, 1);
       s.call(3, OTF2_EvtWriter_RmaOpCompleteBlocking, 0, 1); s.call(3, OTF2_EvtWriter_RmaReleaseLock, 0, 1, 0); s.window(false); }},
    {"Counters", "no defect", [](Sketch& s) { s.counter(0, 1); s.enter(0); s.counter(0, 1); s.leave(0); }},
};
// clang-format on

using BrokenTrace = testing::TestWithParam<Case>;
using SoundTrace = testing::TestWithParam<Case>;

TEST_P(BrokenTrace, HasItsDefectNamed) {
  Sketch sketch;
  GetParam().draw(sketch);
  EXPECT_THAT(split(checked(sketch), "\n"), Contains(testing::ContainsRegex(std::string("^") + GetParam().expected)));
}

TEST_P(SoundTrace, Passes) {
  Sketch sketch;
  GetParam().draw(sketch);
  EXPECT_THAT(checked(sketch), testing::AllOf(testing::StartsWith("it: no defect"), HasSubstr(GetParam().expected)));
}

INSTANTIATE_TEST_SUITE_P(TraceCheck, BrokenTrace, testing::ValuesIn(kBroken));
INSTANTIATE_TEST_SUITE_P(TraceCheck, SoundTrace, testing::ValuesIn(kSound));

TEST(TraceCheck, ListsOnlyAFewOfAKind) {
  Sketch sketch;
  for (int i = 0; i < 1000; ++i) sketch.leave(0);
  sketch.send(1, 2, 8);
  const std::string text = checked(sketch);
  EXPECT_THAT(text,
              testing::AllOf(HasSubstr("nesting: and 995 more"), HasSubstr("message: "), HasSubstr("1001 defects")));
  EXPECT_EQ(split(text, "\n").size(), 8U);
}

TEST(TraceCheck, AFileThatIsMissingOrCutShortIsADefect) {
  for (const char* name : {"/traces.otf2", "/traces.def", "/traces/0.def", "/traces/0.evt"}) {
    Sketch sketch;
    chatter(sketch);
    const std::string anchor = sketch.finish();
    const std::string path = folder_of(anchor) + name;
    std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
    EXPECT_FALSE(check_trace(anchor).defects.empty()) << name;
    remove_tree(path);
    EXPECT_FALSE(check_trace(anchor).defects.empty()) << name;
  }
}

// Rank 1 posts its receives in the order of the sends, and completes them in any order.
TEST(TraceCheck, MatchingFollowsThePostingsWhateverTheOrderOfCompletion) {
  EXPECT_TRUE(holds([](const std::vector<std::pair<bool, uint8_t>>& tags_and_delays, bool spoil) {
    Sketch sketch;
    std::multimap<uint8_t, uint32_t> by_delay;
    for (uint32_t i = 0; i < tags_and_delays.size(); ++i) {
      sketch.call(1, OTF2_EvtWriter_MpiIrecvRequest, i);
      sketch.send(i % 2 == 0 ? 0 : 3, 1, i, tags_and_delays[i].first ? 1 : 0);
      by_delay.emplace(tags_and_delays[i].second, i);
    }
    for (const auto& [delay, i] : by_delay) {
      sketch.call(1, OTF2_EvtWriter_MpiIrecv, 0, kWorld, tags_and_delays[i].first ? 1 : 0, spoil ? i + 1 : i, i);
    }
    const TraceCheck check = check_trace(sketch.finish());
    RC_ASSERT(check.messages == by_delay.size());
    RC_ASSERT(check.defects.empty() == (!spoil || by_delay.empty()));
  }));
}

}  // namespace
}  // namespace mpitune::sketches
