#include "pmpi/checks/rules.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

std::string broken(Role role, int rank, const std::function<void(CallFacts&)>& change) {
  CallFacts call{.role = role, .comm_is_null = {"comm"}, .rank = rank, .size = 2};
  call.send = {{"sendbuf"}, {"sendcount", 1}, {}, {"sendtype"}, true};
  call.recv = {{"recvbuf"}, {"recvcount", 1}, {}, {"recvtype"}, true};
  call.root = {"root", 0};
  change(call);
  return broken_rule(call).value_or("");
}

TEST(Checks, TheReceivingSideOfAGatherCountsOnlyAtTheRoot) {
  static const std::array kCounts = {1, -4};
  const std::map<std::string, std::function<void(CallFacts&)>> mistakes = {
      {"recvcount is -1", [](CallFacts& call) { call.recv.count.value = -1; }},
      {"recvcounts[1] is -4",
       [](CallFacts& call) {
         call.recv.counts = {"recvcounts", kCounts.data()};
       }},
      {"recvcounts is NULL",
       [](CallFacts& call) {
         call.recv.counts = {"recvcounts", nullptr};
       }},
      {"recvtype is MPI_DATATYPE_NULL", [](CallFacts& call) { call.recv.type_is_null.value = true; }},
      {"recvbuf is NULL", [](CallFacts& call) { call.recv.buffer.value = BufferKind::kNull; }},
      {"recvbuf is MPI_IN_PLACE", [](CallFacts& call) { call.recv.buffer.value = BufferKind::kInPlace; }},
      {"sendbuf is the same as recvbuf", [](CallFacts& call) { call.same_buffers = true; }}};
  for (const auto& [text, mistake] : mistakes) {
    EXPECT_THAT(broken(Role::kGather, 0, mistake), HasSubstr(text));
    EXPECT_EQ(broken(Role::kGather, 1, mistake), "") << text;
  }
}

TEST(Checks, InPlaceIsForTheRootOfAReduce) {
  const auto in_place = [](CallFacts& call) { call.send = {{"sendbuf", BufferKind::kInPlace}, {"count", -1}}; };
  EXPECT_EQ(broken(Role::kReduce, 0, in_place), "");
  EXPECT_THAT(broken(Role::kReduce, 1, in_place), HasSubstr("MPI_IN_PLACE"));
}

TEST(Checks, LegalOdditiesPass) {
  EXPECT_EQ(broken(Role::kBroadcast, 0,
                   [](CallFacts& call) {
                     call.send = {{"bottom", BufferKind::kNull}, {"count", 1}};
                   }),
            "");
  EXPECT_EQ(broken(Role::kExscan, 0, [](CallFacts& call) { call.recv.buffer.value = BufferKind::kNull; }), "");
  EXPECT_EQ(broken(Role::kWindowCreate, 0, [](CallFacts& call) { call.base_is_null = {"base", true}; }), "");
  EXPECT_EQ(broken(Role::kGather, 0, [](CallFacts& call) { call.is_inter = true, call.root.value = -3; }), "");
  EXPECT_EQ(broken(Role::kPointToPoint, 0,
                   [](CallFacts& call) {
                     call.recv.peer = {"source", kAny}, call.send.peer = {"dest", kNoPeer};
                   }),
            "");
}

TEST(Checks, HandlesRanksTagsAndWindows) {
  EXPECT_THAT(broken(Role::kBarrier, 0, [](CallFacts& call) { call.comm_is_null.value = true; }),
              HasSubstr("MPI_COMM_NULL"));
  EXPECT_THAT(broken(Role::kReduce, 0,
                     [](CallFacts& call) {
                       call.op_is_null = {"op", true};
                     }),
              HasSubstr("MPI_OP_NULL"));
  EXPECT_THAT(broken(Role::kScatter, 0, [](CallFacts& call) { call.root.value = 2; }), HasSubstr("ranks are 0 to 1"));
  EXPECT_THAT(broken(Role::kPointToPoint, 0,
                     [](CallFacts& call) {
                       call.send.peer = {"dest", kAny};
                     }),
              HasSubstr("dest is MPI_ANY_SOURCE"));
  EXPECT_THAT(broken(Role::kPointToPoint, 0,
                     [](CallFacts& call) {
                       call.send.peer = {"dest", 1}, call.send.tag = {"tag", -9};
                     }),
              HasSubstr("tag is -9"));
  EXPECT_THAT(broken(Role::kWindowAllocate, 0,
                     [](CallFacts& call) {
                       call.window_size = {"size", -8};
                     }),
              HasSubstr("size is -8"));
  EXPECT_THAT(broken(Role::kWindowCreate, 0,
                     [](CallFacts& call) {
                       call.unit = {"disp_unit", 0};
                     }),
              HasSubstr("disp_unit is 0"));
  EXPECT_THAT(broken(Role::kWindowDynamic, 0,
                     [](CallFacts& call) {
                       call.result_is_null = {"win", true};
                     }),
              HasSubstr("win is NULL"));
}

}  // namespace
}  // namespace mpitune
