#include "platform/inspect/launcher_state.h"
#include "tools/doctor/judge.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

constexpr uint64_t kMebibyte = uint64_t{1} << 20U;

std::string workaround_on(const Examination& host, Fault fault) {
  return workaround(fault, host.mpi.value_or(MpiIdentity()));
}

void judge_name(const Examination& host, Findings& findings) {
  const auto failed = host.failed.find("name");
  if (failed == host.failed.end()) return;
  findings.push_back({.id = "name-lookup",
                      .severity = failed->second.hung ? Severity::kError : Severity::kWarning,
                      .message = "the host's own name does not resolve",
                      .evidence = {fmt::format("{}: {}", host.facts.name, failed->second.problem)},
                      .remedy = "put the name in /etc/hosts, or give the container a host name that is there"});
}

void judge_shm(const Examination& host, int ranks, Findings& findings) {
  const uint64_t wanted = (64 + 8 * static_cast<uint64_t>(ranks)) * kMebibyte;
  // A tmpfs without a limit reports no size.
  const bool is_small = host.facts.shm_bytes > 0 && host.facts.shm_free_bytes < wanted;
  if (host.shm_fault.empty() && !is_small) return;
  const bool unusable = !host.shm_fault.empty() || host.facts.shm_free_bytes < 8 * kMebibyte;
  findings.push_back(
      {.id = "shm-small",
       .severity = unusable ? Severity::kError : Severity::kWarning,
       .message = host.shm_fault.empty() ? "/dev/shm has too little free space" : "/dev/shm cannot be written",
       .evidence = {host.shm_fault.empty() ? fmt::format("{}: {} of {} are free, and the ranks need about {}",
                                                         host.facts.name, format_bytes(host.facts.shm_free_bytes),
                                                         format_bytes(host.facts.shm_bytes), format_bytes(wanted))
                                           : host.shm_fault},
       .remedy =
           "give the container --shm-size=1g or --ipc=host, or remove the files that earlier jobs have left there"});
}

void judge_limits(const Examination& host, Findings& findings) {
  if (host.low_limit.empty()) return;
  findings.push_back(
      {.id = "limit-reached",
       .message = host.low_limit + " is likely to be too low for an MPI",
       .remedy = "raise it where the ranks start; Slurm passes on the limits of the shell that submits"});
}

void judge_cma(const Examination& host, Findings& findings) {
  if (host.cma_fault.empty()) return;
  findings.push_back({.id = "cma-denied",
                      .message = "cross-memory attach (CMA) is denied; MPIs use it for large messages within a host",
                      .evidence = {fmt::format("process_vm_readv: {} ({})", host.cma_fault, host.facts.confinement)},
                      .remedy = workaround_on(host, Fault::kCmaDenied)});
}

void judge_rdma(const Examination& host, Findings& findings) {
  const auto active = host.facts.active_rdma();
  if (active.empty() && !host.facts.rdma.empty()) {
    const RdmaPort& port = host.facts.rdma[0];
    // Many Ethernet cards can do RoCE, and are left unplugged on purpose.
    const bool only_roce = all(host.facts.rdma, [](const RdmaPort& one) { return one.fabric == Fabric::kRoce; });
    findings.push_back({.id = "rdma-port-down",
                        .severity = only_roce ? Severity::kNote : Severity::kWarning,
                        .message = "no RDMA port is active",
                        .evidence = {fmt::format("{} ({}) is down", port.name(), name_of(port.fabric))},
                        .remedy = "check the cable and the subnet manager, with ibstat or rdma link"});
  }
  if (active.empty() || host.facts.locked_memory_limit >= 1024 * kMebibyte) return;
  findings.push_back({.id = "locked-memory-low",
                      .message = "the locked-memory limit is too low for RDMA",
                      .evidence = {fmt::format("it is {}, and {} is active",
                                               format_bytes(host.facts.locked_memory_limit), active[0].name())},
                      .remedy = "ulimit -l unlimited; if that is refused, raise memlock in /etc/security/limits.conf "
                                "and LimitMEMLOCK for the scheduler's daemon"});
}

void judge_start_up(const Examination& host, Findings& findings) {
  if (host.hwloc_hang_port != 0) {
    findings.push_back({.id = "hwloc-hang",
                        .severity = Severity::kError,
                        .message = "hwloc mistakes another program's port for an X11 display, and hangs",
                        .evidence = {fmt::format("something listens on port {}", host.hwloc_hang_port)},
                        .remedy = "export HWLOC_COMPONENTS=-gl"});
  }
  if (host.cpulist_is_empty && host.mpi && host.mpi->family == MpiFamily::kIntel &&
      in_range(host.mpi->version, "<2021.6")) {
    findings.push_back(
        {.id = "cpulist-empty",
         .severity = Severity::kError,
         .message = fmt::format("the mpiexec of {} would loop for ever at start-up", host.mpi->name()),
         .evidence = {fmt::format("kernel {} reports the size of {} as 0", host.facts.kernel, kNodeCpulist)},
         .remedy = kCpulistRemedy});
  }
  if (host.launcher.kind == LauncherKind::kSlurm && host.is_confined() && contains(host.pmix_stores, "ds12")) {
    findings.push_back({.id = "container-namespaces",
                        .message = "srun offers PMIx's ds12 store to ranks in a container, where it fails",
                        .evidence = {"PMIX_GDS_MODULE=" + host.pmix_stores},
                        .remedy = "export PMIX_MCA_gds='^ds12'",
                        .subject = "pmix"});
  }
  for (const auto& [interface, fault] : host.interface_faults) {
    findings.push_back({.id = "network-unreachable",
                        .message = interface + " does not carry TCP even within the host",
                        .evidence = {fault},
                        .remedy = "bring it up, and let the firewall pass the host's own connections",
                        .subject = "own " + interface});
  }
}

void judge_failures(const Examination& host, Findings& findings) {
  const auto failed = [&](const std::string& check, const std::string& message, const std::string& remedy) {
    findings.push_back(
        {.id = "check-failed", .severity = Severity::kError, .message = message, .remedy = remedy, .subject = check});
  };
  for (const auto& [check, failure] : host.failed) {
    if (check == "name") continue;
    failed(check, fmt::format("the {} check failed: {}", check, failure.problem),
           failure.hung         ? "look for a file system or a driver that does not answer, or raise --timeout"
           : check == "library" ? "load the MPI's module, or install it at the same path on every host"
                                : "remove that cause, and run `mpitune doctor` again");
  }
  if (host.discovery.libfabric.hung) {
    failed("libfabric", "libfabric hangs when it is asked for its providers",
           workaround_on(host, Fault::kLibfabricStuck));
  }
  if (host.discovery.ucx.hung) {
    failed("ucx", "UCX hangs when it is asked for its transports", workaround_on(host, Fault::kUcxStuck));
  }
}

}  // namespace

Findings judge_host(const Examination& host, int ranks_on_host) {
  Findings findings;
  judge_failures(host, findings);
  judge_start_up(host, findings);
  judge_name(host, findings);
  judge_shm(host, ranks_on_host, findings);
  judge_limits(host, findings);
  if (host.two_mpis) findings.push_back(*host.two_mpis);
  judge_cma(host, findings);
  judge_rdma(host, findings);
  return findings;
}

}  // namespace mpitune
