// The catalogue of findings, from which docs/findings.md is made.
#include "common/finding.h"

namespace mpitune {
namespace {

constexpr CatalogueEntry kEntries[] = {
    {"transport-fallback", "The job runs on other settings than it was given.",
     "As configured, a trial job hung, failed or was many times slower than another candidate, or earlier starts "
     "hung with these settings. The job runs on the fastest candidate that passed. One that takes something away is "
     "tried last, and the evidence gives its price. A fallback that only concerns one-sided communication is announced "
     "when the program makes its first window.",
     "Put the remedy's variables in the job script or the MPI's module file, or repair what the evidence names. The "
     "fallback ends when the fault does."},
    {"no-working-transport", "No candidate passed its trial.",
     "The evidence lists each candidate and the step at which it failed. The job goes on as configured, under the "
     "watchdog.",
     "Look for what the failures have in common; `mpitune tune -- LAUNCHER ARGS` tries every candidate."},
    {"transport-forbidden", "The job would use a transport that MPITUNE_FORBID names.",
     "No working candidate avoids it, so the job is ended with status 86 rather than run slowly.",
     "Repair the fast network, or unset MPITUNE_FORBID."},
    {"tcp-beside-rdma", "The job uses TCP between hosts that have an active RDMA device.",
     "Either the settings exclude the libraries that drive the device, the MPI was built without them, or they "
     "failed their trial.",
     "Run `mpitune tune -- LAUNCHER ARGS` to see every candidate, including those that the settings exclude."},
    {"empty-window", "The provider refuses a window of size 0.",
     "MPI allows such a window, but a trial failed to create one. mpitune registers one byte of its own instead. "
     "MPI_Win_get_attr still gives the program its own base and size.",
     "Nothing is needed while mpitune is loaded. Without it, use the remedy or a newer MPI."},
    {"settings-differ", "Ranks were started with different settings.",
     "Different transport variables are reported only when a trial fails with them; all ranks then take the values "
     "of one. Different MPITUNE_TUNE, MPITUNE_CHECK or MPITUNE_FORBID values turn off everything that ranks do "
     "together.",
     "Forward the variables to all ranks: `-x NAME` for Open MPI, `-genv` for Hydra, `--export` for srun."},
    {"ranks-share-cores", "More ranks than cores are bound to some set of cores.",
     "Ranks that poll for a message then hold the core for a whole time slice, and a message takes milliseconds. "
     "mpitune makes waiting ranks yield, on those hosts alone. It is a warning if the host has cores to spare.",
     "Give each rank a core: check the launcher's binding options and any taskset or cgroup around it."},
    {"hwloc-hang", "hwloc hangs on a port that it takes for an X11 display.",
     "Its GL component connects to ports 6000 to 6009 and waits for ever if another program, such as TensorBoard, "
     "listens there. mpitune turns that component off.",
     "export HWLOC_COMPONENTS=-gl"},
    {"ranks-absent", "Some ranks did not answer the roll call.",
     "They are late, stuck before MPI_Init, not MPI programs, or run without the library. The job goes on untuned. "
     "If they turn out to lack the library, that is remembered, and later starts wait only briefly.",
     "Check the named ranks, and that LD_PRELOAD reaches every host."},
    {"init-hang", "MPI_Init has not returned within MPITUNE_INIT_TIMEOUT.",
     "The ranks are grouped by stack. Those inside a transport's library are named; the others only wait for them. "
     "If mpitune ends the job for it, or if it happens twice, the candidate in use is avoided for a day. Leaving RDMA "
     "always takes two such starts.",
     "Follow the remedy for the library that the stack shows."},
    {"init-failed", "A rank died inside MPI_Init.",
     "If that was in the MPI's own part, the next start runs new trials, and after a second death it avoids these "
     "settings. In the roll call or the tuning, the likely cause is outside: another rank has died, or the job was "
     "cancelled.",
     "Read the MPI's or the launcher's own message beside it, and start the job again."},
    {"launcher-mismatch", "The launcher does not belong to the program's MPI.",
     "The MPI found no launcher that it can talk to, so each process is a job of one rank. They go on, since some "
     "people mean that. The launcher's rank 0 owns the output folder.",
     "Use the mpiexec of the MPI that the program loads, or give srun the --mpi= option that the MPI speaks."},
    {"launcher-hang", "The launcher has started no rank within MPITUNE_INIT_TIMEOUT.",
     "`mpitune run` and `mpitune doctor` see this from the launcher's processes and connections, and show its stack. "
     "Time in a scheduler's queue, or stopped, does not count. Under MPITUNE_ON_HANG=auto the launcher is killed after "
     "five timeouts, with status 87. If only some hosts' daemons have not called back, it is a warning, and the job "
     "is ended only under abort.",
     "Follow the remedy for the likely cause: a name look-up, hwloc, ssh or a firewall, or an Intel MPI before "
     "2021.6."},
    {"slurm-without-srun", "Slurm's variables are set, but there is no srun.",
     "This is usual in a container. The launcher would call srun to start its daemons, and fail. `mpitune run` hides "
     "the allocation from the launcher and gives the variables back to the ranks, which then all run on one node.",
     "For several nodes, launch from outside: `srun --mpi=pmix apptainer exec IMAGE PROGRAM`, with --mpi=pmi2 for the "
     "MPICH family."},
    {"invalid-argument", "An MPI call breaks a rule of the standard.",
     "The finding names the call, the argument, the rule and the source line, once for each call site. With "
     "MPITUNE_CHECK=basic the call still goes to the MPI. With strict the job ends with status 86, unless the "
     "program has set its own error handler.",
     "Correct the call."},
    {"collective-mismatch", "Ranks disagree about a collective call.",
     "They differ in the function, the root, the operation or the type signature, or one left the call out. With "
     "MPITUNE_CHECK=strict this is found before the call runs, and the job ends with status 86. With basic it is found "
     "when the job stalls or ends.",
     "Compare the source lines that the evidence names."},
    {"message-mismatch", "A message does not fit its receive, or was never received.",
     "With MPITUNE_CHECK=strict each message's type signature and length are compared with its receive. Messages "
     "that were sent and never received are counted when the job ends.",
     "Give both sides the same type, the receive enough room, and each send a receive."},
    {"left-open", "Requests or windows were still open at MPI_Finalize, or a rank exited without it.",
     "The standard wants every operation completed first. The finding names the call that began it.",
     "Wait for the request, or free the window."},
    {"deadlock", "Ranks wait for each other in a cycle.",
     "No call, request or message under way can end the wait, so under MPITUNE_ON_HANG=auto the job is ended with "
     "status 87. A send counts as waiting for its receive, since the MPI has shown that it will not buffer it.",
     "Reorder the calls that the evidence names, or make one of them non-blocking."},
    {"stall", "A call has blocked, or polled in vain, for MPITUNE_STALL_TIMEOUT.",
     "The ranks that the others wait for are named, with where they are. If all wait, no deadlock could be proven. "
     "The job may just be slow, so it is ended only under MPITUNE_ON_HANG=abort.",
     "If such waits are normal for this program, raise MPITUNE_STALL_TIMEOUT."},
    {"transport-stall", "Calls match, and nothing moves.",
     "The program is not at fault: the transport between the named hosts has stopped. The next start runs new "
     "trials, and after a second stall it avoids the candidate in use.",
     "Check the network between them, and start the job again with tuning on."},
    {"stall-cleared", "A job that was reported as stuck has moved on.", "The earlier finding was a delay, not a hang.",
     "Raise the timeout if this is normal."},
    {"job-ended", "mpitune has ended the job.",
     "An earlier finding gives the reason. The report and the trace were written first. The status is 87 for a hang "
     "and 86 for any other error.",
     "MPITUNE_ON_HANG=report keeps a hung job alive, for a debugger."},
    {"bad-setting", "A setting is misspelt or has a bad value, or its file is broken.",
     "The place is named. The job goes on as if it were not there; the mpitune command exits with status 2.",
     "Correct it, and check with `mpitune config`."},
    {"untrusted-file", "A cache that other users can write was ignored.",
     "Whoever can write a verdict can choose a job's transport.",
     "Take away the write permission, or have the site name the folder under `trust`."},
    {"feature-off", "A part of mpitune has failed and turned itself off.",
     "The line names the part and the cause, such as a full disk, a missing helper, an unknown MPI or a launcher "
     "that cannot carry the agreement. The job goes on.",
     "Remove the cause if you need that part."},
    {"trace-incomplete", "The trace lacks some events, or was not made yet.",
     "A journal was cut short or damaged, or the journals were too large to convert at the end of the job.",
     "Run `mpitune trace DIR` on a folder that holds the journals of all hosts."},
    {"pmi-missing", "This Slurm lacks the PMI flavour that the MPI speaks.",
     "`srun --mpi=list` does not show it, so under srun each rank would be a job of its own, or fail.",
     "Use the MPI's own mpiexec inside the allocation, or have the site install Slurm's plug-in."},
    {"container-namespaces", "Ranks run in user namespaces that keep them from each other or from PMIx.",
     "With a container for each rank, ranks cannot read each other's memory, and large messages fail. PMIx's ds12 "
     "store, which Slurm may offer, fails in a container too. The library mends the first by a trial.",
     "Start one container a host and run its ranks in that; under srun, export PMIX_MCA_gds=^ds12."},
    {"provider-absent", "A setting asks for a provider, transport or device that the host lacks.",
     "`mpitune doctor` compares the environment and the MPI's and UCX's settings files with what libfabric, UCX and "
     "the kernel offer. Without the library the job would fail in MPI_Init or at its first message.",
     "Remove the setting, or name something that the evidence lists."},
    {"network-unreachable", "An interface does not carry TCP between the hosts.",
     "Each host has probed the next in a ring. MPIs use every interface that is up, so a firewalled one or a container "
     "bridge hangs a job, often only at its first large message. It is an error if none works, and a note if the "
     "settings already avoid it.",
     "Name an interface that works, or open the firewall between the hosts."},
    {"name-lookup", "The host's own name does not resolve, or not to an address that others can use.",
     "Launchers and MPIs look it up as they start, and fail or wait for the name server.",
     "Put the name in /etc/hosts, with an address of the cluster's network."},
    {"shm-small", "/dev/shm is small, full or not writable.",
     "Ranks of one host exchange messages through it, and die with SIGBUS when it fills. `mpitune doctor` wants 64 MiB "
     "free and 8 MiB more for each rank. Docker's default is 64 MiB.",
     "Give the container --shm-size=1g or --ipc=host, or remove what dead jobs have left there."},
    {"cma-denied", "One process may not read another's memory.",
     "MPIs copy large messages within a host with process_vm_readv, which a container's seccomp profile or Yama can "
     "bar. The library mends this by a trial.",
     "Give the container CAP_SYS_PTRACE, or turn single-copy transfers off with the remedy's setting."},
    {"locked-memory-low", "The locked-memory limit is below 1 GiB on a host with an active RDMA port.",
     "RDMA pins its buffers, so a job fails when it registers memory, often only at scale. Ranks inherit the limit "
     "from slurmd or sshd, not from the login shell.",
     "Set memlock to unlimited in /etc/security/limits.conf, and LimitMEMLOCK=infinity for the scheduler's daemon."},
    {"rdma-port-down", "A host has RDMA devices, and none of their ports is active.",
     "A job would run over TCP, or fail if the other hosts use RDMA.", "Check the cable and the subnet manager."},
    {"cpulist-empty", "Intel MPI before 2021.6 meets a kernel whose sysfs cpulist has size 0.",
     "Its mpiexec then loops for ever, silent and deaf to SIGTERM. RHEL 8.6 has such a kernel.",
     "Use Intel MPI 2021.6 or later, or on RHEL 8.6 the kernel 4.18.0-372.26.1 or later."},
    {"hosts-differ", "The hosts differ in something that an MPI depends on.",
     "The MPI's build, the active fabrics and libfabric's providers are warnings, since ranks would choose different "
     "components. The kernel, the processor and the locked-memory limit are notes. The hosts in the minority are "
     "named.",
     "Bring those hosts into line, or leave them out of the job."},
    {"check-failed", "A check of `mpitune doctor` hung, crashed or could not run.",
     "Each runs in a process of its own, under --timeout. A library that hangs there would hang MPI_Init too.",
     "Follow the remedy. On a slow file system, raise --timeout."},
};

}  // namespace

std::span<const CatalogueEntry> catalogue() { return kEntries; }

}  // namespace mpitune
