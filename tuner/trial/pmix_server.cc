// A PMIx server for the one or two ranks that a trial has on this host. It runs until it is killed.
#include <pmix_server.h>

#include <deque>
#include <mutex>
#include <numeric>

#include "common/channel.h"
#include "common/debug_log.h"
#include "common/hash.h"
#include "common/json.h"
#include "common/shared_library.h"
#include "tuner/rendezvous/pmix_support.h"
#include "tuner/trial/stand_in.h"

namespace mpitune {
namespace {

// PMIx's callbacks carry no pointer of ours.
struct Shared {
  Channel supervisor{Fd(kParentChannel)};
  std::mutex lock;
  std::deque<std::pair<pmix_modex_cbfunc_t, void*>> fences;
};

Shared& shared() {
  static auto* const state = new Shared;
  return *state;
}

pmix_status_t forward(std::string_view type, std::string_view data) noexcept {
  try {
    shared().supervisor.send(type, to_hex(data));
    return PMIX_SUCCESS;
  } catch (const std::exception&) {
    return PMIX_ERROR;
  }
}

pmix_status_t on_fence(const pmix_proc_t* /*members*/, size_t /*count*/, const pmix_info_t* /*options*/,
                       size_t /*option_count*/, char* data, size_t size, pmix_modex_cbfunc_t done, void* request) {
  const std::lock_guard held(shared().lock);
  log_debug("a fence with {} bytes", size);
  shared().fences.emplace_back(done, request);
  return forward("fence", {data, size});
}

pmix_status_t on_abort(const pmix_proc_t* /*caller*/, void* /*object*/, int /*status*/, const char* /*message*/,
                       pmix_proc_t* /*victims*/, size_t /*count*/, pmix_op_cbfunc_t /*done*/, void* /*request*/) {
  const std::lock_guard held(shared().lock);
  return forward("abort", "");
}

void check(pmix_status_t status, const char* call) {
  if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
    throw Error(fmt::format("{} failed with status {}", call, status));
  }
}

std::string ranks_on(const TrialOrder& order, int host) {
  const int first = order.first_rank_of(host);
  return order.ranks_per_host[host] == 1 ? std::to_string(first) : fmt::format("{},{}", first, first + 1);
}

// Open MPI 5 takes the NIC nearest to a rank only if these say that the rank is bound, and counts the ranks on a socket
// by them. Without them, a trial could use another NIC than the job.
void add_locality(std::vector<pmix_info_t>& facts, const Variables& locality) {
  for (const auto& [key, value] : locality) facts.push_back(pmix_item(key, PMIX_STRING, value.c_str()));
}

class Server {
 public:
  explicit Server(const Json& job)
      : library_(job.at("library").get<std::string>(), RTLD_LAZY | RTLD_GLOBAL),
        order_(job.at("order").get<TrialOrder>()),
        hosts_(job.at("hosts").get<Strings>()),
        localities_(job.at("localities").get<std::vector<Variables>>()),
        folder_(job.at("folder").get<std::string>()) {
    copy_name(client_.nspace, job.at("namespace").get<std::string>());
    // Later versions of PMIx copy a longer table than this header declares.
    static std::array<pmix_server_module_t, 2> callbacks{};
    callbacks[0].fence_nb = on_fence;
    callbacks[0].abort = on_abort;
    std::array options = {pmix_item(PMIX_SERVER_TMPDIR, PMIX_STRING, folder_.c_str()),
                          pmix_item(PMIX_SYSTEM_TMPDIR, PMIX_STRING, folder_.c_str()),
                          pmix_item(PMIX_HOSTNAME, PMIX_STRING, hosts_[order_.host()].c_str())};
    check(MPITUNE_SYMBOL(library_, PMIx_server_init)(callbacks.data(), options.data(), options.size()),
          "PMIx_server_init");
    register_job();
  }

  std::vector<Variables> admit_ranks() {
    std::vector<Variables> environments;
    for (int local = 0; local < order_.ranks_per_host[order_.host()]; ++local) {
      client_.rank = static_cast<pmix_rank_t>(order_.rank + local);
      check(MPITUNE_SYMBOL(library_, PMIx_server_register_client)(&client_, geteuid(), getegid(), nullptr, nullptr,
                                                                  nullptr),
            "PMIx_server_register_client");
      char** entries = nullptr;
      check(MPITUNE_SYMBOL(library_, PMIx_server_setup_fork)(&client_, &entries), "PMIx_server_setup_fork");
      environments.push_back(parse_environment(entries));
    }
    return environments;
  }

 private:
  void register_job() {
    Strings rank_lists;
    for (int host = 0; host < order_.hosts(); ++host) rank_lists.push_back(ranks_on(order_, host));
    char* node_map = nullptr;
    char* rank_map = nullptr;
    check(MPITUNE_SYMBOL(library_, PMIx_generate_regex)(join(hosts_).c_str(), &node_map), "PMIx_generate_regex");
    check(MPITUNE_SYMBOL(library_, PMIx_generate_ppn)(join(rank_lists, ";").c_str(), &rank_map), "PMIx_generate_ppn");
    const auto size = static_cast<uint32_t>(order_.size());
    const int local_size = order_.ranks_per_host[order_.host()];
    std::vector<pmix_info_t> facts = {
        pmix_item(PMIX_JOB_SIZE, PMIX_UINT32, size),
        pmix_item(PMIX_UNIV_SIZE, PMIX_UINT32, size),
        pmix_item(PMIX_MAX_PROCS, PMIX_UINT32, size),
        pmix_item(PMIX_JOB_NUM_APPS, PMIX_UINT32, 1),
        pmix_item(PMIX_NUM_NODES, PMIX_UINT32, order_.hosts()),
        pmix_item(PMIX_NODE_MAP, PMIX_REGEX, pmix_byte_object_t{node_map, std::strlen(node_map) + 1}),
        pmix_item(PMIX_PROC_MAP, PMIX_REGEX, pmix_byte_object_t{rank_map, std::strlen(rank_map) + 1}),
        pmix_item(PMIX_LOCAL_SIZE, PMIX_UINT32, local_size),
        pmix_item(PMIX_LOCAL_PEERS, PMIX_STRING, rank_lists[order_.host()].c_str()),
        pmix_item(PMIX_TMPDIR, PMIX_STRING, folder_.c_str()),
        pmix_item(PMIX_NSDIR, PMIX_STRING, folder_.c_str()),
        pmix_item(PMIX_TDIR_RMCLEAN, PMIX_BOOL, true)};
    std::deque<std::vector<pmix_info_t>> rank_facts;
    std::deque<pmix_data_array_t> arrays;
    for (int host = 0, rank = 0; host < order_.hosts(); ++host) {
      for (int rank_here = 0; rank_here < order_.ranks_per_host[host]; ++rank_here) {
        const auto local = static_cast<uint16_t>(rank_here);
        auto& own = rank_facts.emplace_back(std::vector{
            pmix_item(PMIX_RANK, PMIX_PROC_RANK, rank++), pmix_item(PMIX_APPNUM, PMIX_UINT32, 0),
            pmix_item(PMIX_LOCAL_RANK, PMIX_UINT16, local), pmix_item(PMIX_NODE_RANK, PMIX_UINT16, local),
            pmix_item(PMIX_NODEID, PMIX_UINT32, host), pmix_item(PMIX_HOSTNAME, PMIX_STRING, hosts_[host].c_str())});
        if (host == order_.host()) add_locality(own, localities_.at(local));
        arrays.push_back({PMIX_INFO, own.size(), own.data()});
        facts.push_back(pmix_item(PMIX_PROC_DATA, PMIX_DATA_ARRAY, &arrays.back()));
      }
    }
    check(MPITUNE_SYMBOL(library_, PMIx_server_register_nspace)(client_.nspace, local_size, facts.data(), facts.size(),
                                                                nullptr, nullptr),
          "PMIx_server_register_nspace");
  }

  SharedLibrary library_;
  TrialOrder order_;
  Strings hosts_;
  std::vector<Variables> localities_;  // of this host's ranks
  std::string folder_;
  pmix_proc_t client_{};
};

}  // namespace

int run_pmix_server() {
  Channel& supervisor = shared().supervisor;
  supervisor.send("environments", Server(supervisor.expect<Json>("job", 20)).admit_ranks());
  for (std::deque<std::string> gathered;;) {  // PMIx reads each later, on its own thread
    gathered.push_back(from_hex(supervisor.expect<std::string>("fence", 24 * 3600)));
    std::unique_lock held(shared().lock);
    const auto [done, request] = shared().fences.front();
    shared().fences.pop_front();
    held.unlock();
    done(PMIX_SUCCESS, gathered.back().data(), gathered.back().size(), request, nullptr, nullptr);
  }
}

}  // namespace mpitune
