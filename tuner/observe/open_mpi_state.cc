#include "tuner/observe/open_mpi_state.h"

#include <dlfcn.h>
#include <sys/uio.h>

#include <cstring>
#include <memory>
#include <set>
#include <span>

#include "common/fd.h"
#include "common/redirect.h"
#include "common/text.h"
#include "tuner/observe/fabric_watch.h"
#include "tuner/observe/tcp_sockets.h"

namespace mpitune {
namespace {

// Offsets that hold in 4.x and 5.x without --enable-debug. Every value read is checked.
constexpr uintptr_t kComponentName = 84;  // mca_base_component_t::mca_component_name
constexpr uintptr_t kProcName = 40;       // opal_proc_t::proc_name: the job, then the rank in it
constexpr uintptr_t kProcFlags = 52;      // opal_proc_t::proc_flags
constexpr uintptr_t kProcEndpoint = 72;   // ompi_proc_t::proc_endpoints[BML]
constexpr uint16_t kOnThisNode = 0x0004;  // OPAL_PROC_ON_HOST

// A wrong guess must give "unknown", not a crash: so the kernel copies, and a pipe does where seccomp bars that call.
template <class Value>
std::optional<Value> peek(uintptr_t address) {
  Value value{};
  const iovec to{&value, sizeof value};
  const iovec from{reinterpret_cast<void*>(address), sizeof value};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof value) return value;
  if (errno == EFAULT) return std::nullopt;
  const auto [in, out] = socket_pair();
  const bool copied =
      write(in.get(), from.iov_base, sizeof value) == sizeof value && read(out.get(), &value, sizeof value) > 0;
  return copied ? std::optional(value) : std::nullopt;
}

uintptr_t pointer_at(uintptr_t address) { return peek<uintptr_t>(address).value_or(0); }
uintptr_t symbol(const char* name) { return reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, name)); }

std::string component_name(uintptr_t component) {
  const auto bytes = peek<std::array<char, 32>>(component + kComponentName).value_or(std::array<char, 32>{});
  const std::string name(bytes.data(), strnlen(bytes.data(), bytes.size()));
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos ? name : "";
}

// The BTL that carries first fragments to this peer.
std::string btl_of(uintptr_t proc) {
  const uintptr_t endpoint = pointer_at(proc + kProcEndpoint);
  // The endpoint is a list item, then a pointer back to the peer, three sizes and the array of those BTLs.
  for (uintptr_t back = endpoint + 32; endpoint != 0 && back <= endpoint + 96; back += 8) {
    if (pointer_at(back) != proc) continue;
    const uintptr_t array = back + 32;
    if (pointer_at(array + 16) == 0) return "";
    return component_name(pointer_at(pointer_at(pointer_at(array + 40) + 8)));
  }
  return "";
}

struct Ob1Peer {
  uint32_t job;
  int rank;
  bool local;
  TransportPath path;  // through the "self" BTL for this process
};

std::vector<Ob1Peer> ob1_peers() {
  const auto list_procs = reinterpret_cast<uintptr_t* (*)(size_t*)>(symbol("ompi_proc_get_allocated"));
  size_t count = 0;
  const std::unique_ptr<uintptr_t, void (*)(void*)> procs(list_procs != nullptr ? list_procs(&count) : nullptr, free);
  std::map<bool, Strings> interfaces;
  std::vector<Ob1Peer> peers;
  for (const uintptr_t proc : std::span(procs.get(), procs ? count : 0)) {
    const bool local = (peek<uint16_t>(proc + kProcFlags).value_or(0) & kOnThisNode) != 0;
    const std::string btl = btl_of(proc);
    if (btl == "tcp" && !interfaces.contains(local)) interfaces[local] = interfaces_of_new_connections(local);
    if (btl.empty() || (btl == "tcp" && interfaces[local].empty())) continue;
    peers.push_back({peek<uint32_t>(proc + kProcName).value_or(0), peek<int>(proc + kProcName + 4).value_or(-1), local,
                     TransportPath::through({"ob1", btl}, btl == "tcp" ? interfaces[local] : Strings())});
  }
  return peers;
}

Transport ob1_transport() {
  Transport transport;
  for (const auto& peer : ob1_peers()) {
    TransportPath& path = peer.local ? transport.intra_node : transport.inter_node;
    if (path.empty() && !peer.path.uses("self")) path = peer.path;
  }
  return transport;
}

int (*real_components_open)(void*, int) = nullptr;

// Components are loaded in the midst of MPI_Init, so they can only be hooked then.
int components_open(void* framework, int flags) {
  const int status = real_components_open(framework, flags);
  const std::string_view name = static_cast<const char* const*>(framework)[1];  // after the project's name
  if (name == "pml" || name == "mtl") watch_fabric_libraries(false);
  return status;
}

}  // namespace

void watch_open_mpi() {
  remember_open_sockets();
  redirect_import([](std::string_view file) { return file.starts_with("libmpi.so"); },
                  "mca_base_framework_components_open", &components_open, real_components_open);
}

std::map<std::string, std::string> open_mpi_peer_transports() {
  if (component_name(symbol("mca_pml_base_selected_component")) != "ob1") return {};
  const uint32_t own_job = peek<uint32_t>(pointer_at(symbol("ompi_proc_local_proc")) + kProcName).value_or(0);
  std::map<std::string, std::set<int>> ranks;
  for (const auto& peer : ob1_peers()) {
    if (peer.job == own_job && peer.rank >= 0) ranks[peer.path.text()].insert(peer.rank);
  }
  std::map<std::string, std::string> transports;
  for (const auto& [path, peers] : ranks) transports[path] = format_ranges({peers.begin(), peers.end()});
  return transports;
}

Transport open_mpi_transport(bool intra_node, bool inter_node) {
  const std::string pml = component_name(symbol("mca_pml_base_selected_component"));
  if (pml == "ucx") return fabric_transport(FabricLibrary::kUcx, {}, intra_node, inter_node);
  if (pml == "ob1") return ob1_transport();
  const std::string mtl = pml == "cm" ? component_name(pointer_at(symbol("ompi_mtl_base_selected_component"))) : "";
  if (mtl == "ofi" && opened_fabric_library() == FabricLibrary::kLibfabric)
    return fabric_transport(FabricLibrary::kLibfabric, {"cm"}, intra_node, inter_node);
  if (pml.empty()) return {};
  const TransportPath path = TransportPath::through(mtl.empty() ? Strings{pml} : Strings{pml, mtl});
  return {intra_node ? path : TransportPath(), inter_node ? path : TransportPath()};
}

}  // namespace mpitune
