// The trial itself, built once for each ABI. It calls PMPI_ alone, so no other preloaded tool takes it for the job.
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <numeric>

#include "common/channel.h"
#include "common/clock.h"
#include "common/process.h"
#include "tools/trial/exchange_plan.h"
#include "tuner/model/candidate.h"
#include "tuner/protocol/trial_order.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

constexpr int kDataTag = 0;
constexpr int kUnusedTag = 1;
constexpr int kReceiptTag = 2;

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, 4096> text{};
  int length = 0;
  PMPI_Error_string(status, text.data(), &length);
  const Strings lines = split(text.data(), "\n");
  throw Error(lines.empty() ? "an MPI error" : lines.back().substr(0, 160));  // MPICH's stack ends with the cause
}

// Trial ranks may outnumber the cores, and one that spins would be measured in place of the transport.
void wait_for(MPI_Request request, MPI_Status* status = MPI_STATUS_IGNORE) {
  const double start = now_seconds();
  int done = 0;
  for (unsigned polls = 1; check(PMPI_Test(&request, &done, status)), done == 0; ++polls) {
    if (polls % 16 != 0) continue;
    const double waited = now_seconds() - start;
    if (waited > 20e-3) {
      sleep_seconds(200e-6);
    } else if (waited > 3e-6) {
      sched_yield();
    }
  }
}

MPI_Request post_receive(void* buffer, int bytes, int peer, int tag = kDataTag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Irecv(buffer, bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request));
  return request;
}

void send(const void* buffer, int bytes, int peer, int tag = kDataTag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Isend(buffer, bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request));
  wait_for(request);
}

// The one-way latency in microseconds, on the side that serves; 0 on the other.
double ping_pong(int peer, bool serves) {
  std::vector<double> trips;
  double start = 0;
  for (char more = 1; more != 0;) {
    if (!serves) {
      wait_for(post_receive(&more, 1, peer));
      send(&more, 1, peer);
      continue;
    }
    const double now = now_seconds();
    if (trips.size() == 1) start = now;  // the first trip sets up the connection
    more = static_cast<char>(trips.size() < 8 || (trips.size() < 2000 && now - start < 0.01));
    send(&more, 1, peer);
    wait_for(post_receive(&more, 1, peer));
    trips.push_back(now_seconds() - now);
  }
  if (trips.empty()) return 0;
  // The lower quartile: noise only ever adds time.
  const auto quartile = trips.begin() + std::ssize(trips) / 4;
  std::nth_element(trips.begin(), quartile, trips.end());
  return *quartile / 2 * 1e6;
}

class TrialRank {
 public:
  explicit TrialRank(TrialOrder order) : order_(std::move(order)), host_(order_.host()) {}

  int run() {
    try {
      initialise();
      if (order_.ranks_per_host[host_] > 1) within_host();
      between_hosts();
      windows();
      reach(Step::kDone);
    } catch (const Error& error) {
      trial_.detail = error.what();
      reach(trial_.step);
      return 1;
    }
    // MPI_Finalize hangs at times on healthy systems. So the rank keeps the MPI moving for its peers until it is
    // killed.
    for (;;) idle();
  }

 private:
  void reach(Step step) {
    trial_.step = step;
    supervisor_.send("progress", trial_);
  }

  static void idle() {
    int found = 0;
    PMPI_Iprobe(MPI_ANY_SOURCE, kUnusedTag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    sleep_seconds(200e-6);
  }

  void initialise() {
    vendor_of(order_.mpi.family).watch_transport(order_.yield);
    const double start = now_seconds();
    int provided = 0;
    const int level = native_thread_level(order_.mpi.abi, order_.thread_level);
    check(level < 0 ? PMPI_Init(nullptr, nullptr) : PMPI_Init_thread(nullptr, nullptr, level, &provided));
    trial_.init_ms = (now_seconds() - start) * 1e3;
    check(PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    int size = 0;
    check(PMPI_Comm_size(MPI_COMM_WORLD, &size));
    if (size != order_.size()) throw Error(fmt::format("the trial has {} ranks in place of {}", size, order_.size()));
    supervisor_.send("ready");
    while (!supervisor_.receive(0)) idle();
  }

  // Returns GB/s. Denied CMA, a small /dev/shm and a firewalled second interface all show only with large messages.
  double exchange(int to, int from, ExchangePlan plan) {
    const auto pattern = [](int rank, int round, int bytes) {
      std::vector<uint32_t> words(bytes / sizeof(uint32_t));
      std::iota(words.begin(), words.end(), static_cast<uint32_t>(rank * 7919 + round) << 20U);
      return words;
    };
    std::vector<uint32_t> received(ExchangePlan::kLargest / sizeof(uint32_t));
    for (int round = 0; round < plan.rounds(); ++round) {
      const int bytes = plan.next_bytes();
      const auto sent = pattern(order_.rank, round, bytes);
      const double start = now_seconds();
      MPI_Request incoming = post_receive(received.data(), ExchangePlan::kLargest, from);
      // A send may end with its data still in a socket's buffer, so only a receipt tells how fast the link is.
      MPI_Request receipt = post_receive(nullptr, 0, to, kReceiptTag);
      send(sent.data(), bytes, to);
      MPI_Status status{};
      wait_for(incoming, &status);
      send(nullptr, 0, from, kReceiptTag);
      wait_for(receipt);
      plan.record(now_seconds() - start);
      int arrived = 0;
      check(PMPI_Get_count(&status, MPI_BYTE, &arrived));
      const auto expected = pattern(from, round, arrived);
      if (!std::equal(expected.begin(), expected.end(), received.begin())) throw Error("the data arrived damaged");
      reach(trial_.step);
    }
    return plan.bytes_per_second() * 1e-9;
  }

  void within_host() {
    const int peer = order_.rank + (order_.leads_host() ? 1 : -1);
    reach(Step::kLocalPingPong);
    trial_.local_latency_us = ping_pong(peer, order_.leads_host());
    reach(Step::kLocalExchange);
    const double bandwidth = exchange(peer, peer, ExchangePlan::within_host());
    if (order_.hosts() == 1) trial_.bandwidth_gbs = bandwidth;
  }

  void between_hosts() {
    const int hosts = order_.hosts();
    const bool in_ring = hosts > 1 && order_.leads_host();
    const int next = order_.first_rank_of((host_ + 1) % hosts);
    const int previous = order_.first_rank_of((host_ + hosts - 1) % hosts);
    if (hosts > 1) reach(Step::kPingPong);
    // Hosts 0-1, 2-3 and so on play first, then 1-2 and 3-4.
    for (int turn = 0; in_ring && turn < 2; ++turn) {
      if (host_ % 2 == turn && host_ + 1 < hosts) trial_.latency_us = ping_pong(next, true);
      if (host_ % 2 != turn && host_ > 0) ping_pong(previous, false);
    }
    barrier();
    reach(Step::kCollective);
    collective();
    if (hosts > 1) reach(Step::kExchange);
    if (in_ring) trial_.bandwidth_gbs = exchange(next, previous, ExchangePlan::between_hosts());
    barrier();
    const Neighbours neighbours{order_.ranks_per_host[host_] > 1, hosts > 1};
    trial_.transport = vendor_of(order_.mpi.family).transport_in_use(order_.mpi, neighbours);
  }

  static void barrier() {
    MPI_Request request = MPI_REQUEST_NULL;
    check(PMPI_Ibarrier(MPI_COMM_WORLD, &request));
    wait_for(request);
  }

  void collective() {
    const int one = 1;
    int total = 0;
    check(PMPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    if (total != order_.size()) throw Error("the sum is wrong");
    Traits& traits = trial_.traits;
    int* tag_limit = nullptr;
    int found = 0;
    check(PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&tag_limit), &found));
    if (found != 0) traits.tag_limit = *tag_limit;
    check(PMPI_Query_thread(&traits.thread_level));
    MPI_Comm local = MPI_COMM_NULL;
    check(PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local));
    check(PMPI_Comm_size(local, &traits.ranks_sharing_memory));
    for (const char* name : {"MPIX_Query_cuda_support", "MPIX_Query_rocm_support", "MPIX_Query_hip_support"}) {
      if (const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name))) traits.gpu_aware |= query() == 1;
    }
  }

  // Puts a number into the window of `target`, if there is one, and expects it in `cell`, if there is one.
  static void use_window(MPI_Win window, const int* cell, int target) {
    const int value = 7;
    check(PMPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
    check(PMPI_Win_fence(0, window));
    if (target >= 0) check(PMPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, window));
    check(PMPI_Win_fence(0, window));
    if (cell != nullptr && *cell != value) throw Error("a put did not arrive");
    check(PMPI_Win_free(&window));
  }

  void windows() {
    const int next = (order_.rank + 1) % order_.size();
    MPI_Win window = MPI_WIN_NULL;
    std::vector<int> cells(1024);
    const auto bytes = static_cast<MPI_Aint>(cells.size() * sizeof(int));
    reach(Step::kWindow);
    check(PMPI_Win_create(cells.data(), bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window));
    use_window(window, cells.data(), next);
    int* allocated = nullptr;
    check(
        PMPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&allocated), &window));
    use_window(window, allocated, next);
    barrier();

    reach(Step::kEmptyWindow);
    const bool empty = order_.rank > 0 || order_.size() == 1;
    const MPI_Aint least = order_.pad_empty_windows ? 1 : 0;
    check(PMPI_Win_create(cells.data(), empty ? least : bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window));
    use_window(window, nullptr, order_.rank == 1 ? 0 : -1);
    barrier();
  }

  TrialOrder order_;
  int host_;
  Channel supervisor_{Fd(kParentChannel)};
  Trial trial_;
};

}  // namespace
}  // namespace mpitune

extern "C" __attribute__((visibility("default"))) int mpitune_trial(const char* order) {
  try {
    _exit(mpitune::TrialRank(mpitune::decode<mpitune::TrialOrder>(order)).run());
  } catch (const std::exception&) {
    _exit(1);  // the MPI's exit handlers could wait for ranks that have gone
  }
}
