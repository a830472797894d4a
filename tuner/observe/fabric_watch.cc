#include "tuner/observe/fabric_watch.h"

#include <dlfcn.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <functional>
#include <mutex>

#include "common/environment.h"
#include "common/redirect.h"
#include "platform/mpi_identity.h"
#include "tuner/observe/idle_hook.h"

#if MPITUNE_HAVE_LIBFABRIC
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#endif

namespace mpitune {
namespace {

struct Observations {
  std::mutex lock;
  Transport ucx;
  std::string provider;
  std::string domain;
};

Observations& observations() {
  static auto* const seen = new Observations;
  return *seen;
}

bool yielding = false;

bool is_mpi_module(std::string_view file) {
  return is_mpi_library(file) || starts_with_any(file, {"libopen-pal.", "mca_pml_ucx", "mca_mtl_ofi"});
}

// UCX. Its handles are opaque, so no header is needed.

int (*real_ep_create)(void*, const void*, void**) = nullptr;
unsigned (*real_worker_progress)(void*) = nullptr;

// ucp_ep_query would be tidier, but UCX 1.13 fills in nothing.
void note_endpoint(void* endpoint) {
  Dl_info ucp{};
  if (dladdr(reinterpret_cast<void*>(real_ep_create), &ucp) == 0) return;
  void* print = dlsym(RTLD_DEFAULT, "ucp_ep_print_info");
  if (void* const library = print == nullptr ? dlopen(ucp.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr) {
    print = dlsym(library, "ucp_ep_print_info");
    dlclose(library);
  }
  std::vector<char> text(size_t{16} << 10U);
  FILE* const stream = print != nullptr ? fmemopen(text.data(), text.size() - 1, "w") : nullptr;
  if (stream == nullptr) return;
  reinterpret_cast<void (*)(void*, FILE*)>(print)(endpoint, stream);
  fclose(stream);
  const std::lock_guard held(observations().lock);
  observations().ucx.fill_gaps_from(parse_ucx_lanes(text.data()));
}

int ep_create(void* worker, const void* parameters, void** endpoint) noexcept {
  static std::atomic<unsigned> created;
  const int status = real_ep_create(worker, parameters, endpoint);
  // A sample that reaches both near and far ranks, however large the job.
  const unsigned number = created++;
  try {
    if (status == 0 && (number < 8 || std::has_single_bit(number))) note_endpoint(*endpoint);
  } catch (const std::bad_alloc&) {
    // The transport stays unknown.
  }
  return status;
}

unsigned worker_progress(void* worker) {
  const unsigned events = real_worker_progress(worker);
  if (events == 0) on_idle();
  return events;
}

#if MPITUNE_HAVE_LIBFABRIC

// libfabric. Calls go through tables that a provider shares between objects, so an object gets a copy of its own.

template <class Table>
Table* copy_of(const Table* table) {
  void* const copy = operator new(std::max(table->size, sizeof(Table)));
  return static_cast<Table*>(std::memcpy(copy, table, table->size));
}

decltype(&fi_fabric) real_fabric = nullptr;
fi_ops_fabric* real_fabric_table = nullptr;
decltype(fi_ops_domain::cq_open) real_cq_open = nullptr;
decltype(fi_ops_cq::read) real_cq_read = nullptr;

ssize_t cq_read(fid_cq* queue, void* entries, size_t count) {
  const ssize_t found = real_cq_read(queue, entries, count);
  if (found <= 0) on_idle();
  return found;
}

int cq_open(fid_domain* domain, fi_cq_attr* attributes, fid_cq** queue, void* context) noexcept {
  const int status = real_cq_open(domain, attributes, queue, context);
  if (status == 0 && (real_cq_read == nullptr || real_cq_read == (*queue)->ops->read)) {
    (*queue)->ops = copy_of((*queue)->ops);
    real_cq_read = std::exchange((*queue)->ops->read, cq_read);
  }
  return status;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) noexcept {
  operator delete(std::exchange(fabric->ops, std::exchange(real_fabric_table, nullptr)));
  const int status = fabric->ops->domain(fabric, info, domain, context);
  if (status != 0) return status;
  const std::lock_guard held(observations().lock);
  if (info->domain_attr->name != nullptr) observations().domain = info->domain_attr->name;
  if (yielding && (real_cq_open == nullptr || real_cq_open == (*domain)->ops->cq_open)) {
    (*domain)->ops = copy_of((*domain)->ops);
    real_cq_open = std::exchange((*domain)->ops->cq_open, cq_open);
  }
  return status;
}

// Only the MPI's own modules are hooked, so the nested calls of layered providers are not seen.
int open_fabric(fi_fabric_attr* attributes, fid_fabric** fabric, void* context) noexcept {
  const int status = real_fabric(attributes, fabric, context);
  const std::lock_guard held(observations().lock);
  if (status != 0 || real_fabric_table != nullptr) return status;
  observations().provider = attributes->prov_name != nullptr ? attributes->prov_name : "unknown";
  real_fabric_table = std::exchange((*fabric)->ops, copy_of((*fabric)->ops));
  (*fabric)->ops->domain = open_domain;
  return status;
}

// Intel MPI loads libfabric itself, and looks each function up.
void* (*real_dlvsym)(void*, const char*, const char*) = nullptr;

void* look_up_version(void* library, const char* name, const char* version) {
  void* const found = real_dlvsym(library, name, version);
  if (found == nullptr || std::string_view(name) != "fi_fabric") return found;
  real_fabric = reinterpret_cast<decltype(real_fabric)>(found);
  return reinterpret_cast<void*>(&open_fabric);
}

#endif

struct UcxLane {
  std::string transport;
  std::string device;
  bool carries_active_messages = false;
};

// "#   lane[0]:  3:tcp/eth0.0 md[1] -> md[1]/tcp/sysdev[255] rma_bw#0 am am_bw#0"
std::vector<UcxLane> read_ucx_lanes(std::string_view text) {
  std::vector<UcxLane> lanes;
  for (const auto& line : split(text, "\n")) {
    const Strings words = split(line.substr(std::min(line.find("lane["), line.size())), " ");
    if (words.size() < 2 || !contains(words[1], "/")) continue;
    const std::string resource = words[1].substr(words[1].find(':') + 1);
    const size_t slash = resource.find('/');
    const std::string path = resource.substr(slash + 1);
    lanes.push_back({resource.substr(0, slash), path.substr(0, path.rfind('.')), has(words, "am")});
  }
  return lanes;
}

}  // namespace

void watch_fabric_libraries(bool yield) {
  yielding = yield;
  if (yield) note_idle_hook();
  redirect_import(is_mpi_module, "ucp_ep_create", static_cast<decltype(real_ep_create)>(ep_create), real_ep_create);
  if (yield) redirect_import(is_mpi_module, "ucp_worker_progress", &worker_progress, real_worker_progress);
#if MPITUNE_HAVE_LIBFABRIC
  redirect_import(is_mpi_module, "fi_fabric", static_cast<decltype(real_fabric)>(open_fabric), real_fabric);
  redirect_import(is_mpi_library, "dlvsym", &look_up_version, real_dlvsym);
#endif
}

// UCX fills spare lanes with whatever else reaches the peer, such as TCP beside a healthy RC, and seldom uses them. The
// lane for active messages carries all small messages and every handshake, so its transport is the endpoint's.
Transport parse_ucx_lanes(std::string_view text) {
  const std::vector<UcxLane> lanes = read_ucx_lanes(text);
  const auto main = std::find_if(lanes.begin(), lanes.end(), std::mem_fn(&UcxLane::carries_active_messages));
  Strings local;
  Strings remote;
  Strings devices;
  for (const auto& lane : lanes) {
    if (lane.transport == "self") return {};
    if (has(Strings{"posix", "sysv", "xpmem", "cma", "knem", "cuda_ipc", "rocm_ipc"}, lane.transport)) {
      add_once(local, lane.transport);
    } else if (main != lanes.end() ? lane.transport == main->transport
                                   : !starts_with_any(lane.transport, {"cuda", "rocm", "gdr"})) {
      add_once(remote, lane.transport);
      add_once(devices, lane.device);
    }
  }
  if (local.empty()) return remote.empty() ? Transport() : Transport{.inter_node = {{TransportLayer{remote}}, devices}};
  if (main != lanes.end()) local.insert(local.begin(), remote.begin(), remote.end());
  return {.intra_node = {{TransportLayer{local}}}};
}

FabricLibrary opened_fabric_library() {
  const std::lock_guard held(observations().lock);
  if (!observations().provider.empty()) return FabricLibrary::kLibfabric;
  return observations().ucx == Transport() ? FabricLibrary::kNone : FabricLibrary::kUcx;
}

Transport fabric_transport(FabricLibrary library, const Strings& upper_layers, bool intra_node, bool inter_node) {
  const std::lock_guard held(observations().lock);
  Transport seen = observations().ucx;
  if (library == FabricLibrary::kLibfabric) {
    const std::string& domain = observations().domain;
    seen = {.inter_node =
                TransportPath::through({observations().provider}, domain.empty() ? Strings() : Strings{domain})};
  }
  if (seen.intra_node.empty()) seen.intra_node = seen.inter_node;  // no shared memory: the network serves the host too
  const auto whole_path = [&](bool wanted, const TransportPath& lower) {
    if (!wanted || lower.empty()) return TransportPath();
    TransportPath path = TransportPath::through(upper_layers, lower.devices);
    path.layers.push_back(TransportLayer::named(library == FabricLibrary::kLibfabric ? "ofi" : "ucx"));
    append(path.layers, lower.layers);
    return path;
  };
  return {whole_path(intra_node, seen.intra_node), whole_path(inter_node, seen.inter_node)};
}

}  // namespace mpitune
