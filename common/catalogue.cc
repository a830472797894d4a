// The catalogue of findings, from which docs/findings.md is made.
#include "common/finding.h"

namespace mpitune {
namespace {

constexpr CatalogueEntry kEntries[] = {
    {"transport-fallback", "mpitune changed the job's transport settings, because the given ones do not work well.",
     "A trial (a small test job) with your settings hung, failed or was many times slower than another candidate, or "
     "earlier jobs hung with them. The job runs with the fastest candidate that passed. A candidate that loses a "
     "feature, such as GPU support, is tried last, and the evidence names the loss. A fallback that only concerns "
     "one-sided communication is announced when the program creates its first window.",
     "Put the remedy's variables in the job script or the MPI's module file, or fix what the evidence names. mpitune "
     "returns to your settings once they work again."},
    {"no-working-transport", "No candidate passed its trial.",
     "The evidence lists each candidate and the step at which it failed. The job continues with your settings, and "
     "mpitune reports it if it hangs.",
     "Look for what the failures have in common; `mpitune tune -- LAUNCHER ARGS` tries every candidate."},
    {"transport-forbidden", "The job would use a transport that MPITUNE_FORBID names.",
     "No working candidate avoids it, so the job is ended with status 86 rather than run slowly.",
     "Fix the fast network, or unset MPITUNE_FORBID."},
    {"tcp-beside-rdma", "The job uses TCP between hosts that have an active RDMA device.",
     "Either the settings exclude the libraries that drive the device, the MPI was built without them, or they "
     "failed their trial.",
     "Run `mpitune tune -- LAUNCHER ARGS` to see every candidate, including those that the settings exclude."},
    {"empty-window", "The libfabric provider refuses a window of size 0.",
     "MPI allows such a window, but a trial failed to create one. mpitune gives the window one byte of its own memory "
     "instead. MPI_Win_get_attr still returns the program's base and size.",
     "Nothing is needed while mpitune is loaded. Without it, use the remedy or a newer MPI."},
    {"settings-differ", "Ranks were started with different settings.",
     "Differences in transport variables are reported only if a trial fails with them; all ranks then use one rank's "
     "values. Differences in MPITUNE_TUNE, MPITUNE_CHECK or MPITUNE_FORBID turn off the features that need all ranks "
     "to cooperate, such as tuning.",
     "Forward the variables to all ranks: `-x NAME` for Open MPI, `-genv` for Hydra, `--export` for srun."},
    {"ranks-share-cores", "More ranks than cores are bound to some set of cores.",
     "A rank that polls for a message then holds the core for a whole time slice, so each message takes milliseconds. "
     "On those hosts, mpitune makes waiting ranks yield the core. This is a warning if the host has unused cores.",
     "Give each rank a core: check the launcher's binding options and any taskset or cgroup around it."},
    {"hwloc-hang", "hwloc hangs on a port that it mistakes for an X11 display.",
     "Its GL component connects to ports 6000 to 6009 and waits for ever if another program, such as TensorBoard, "
     "listens there. mpitune turns that component off.",
     "export HWLOC_COMPONENTS=-gl"},
    {"ranks-absent", "Some ranks did not answer the roll call, mpitune's check that every rank has reached MPI_Init.",
     "They are late, stuck before MPI_Init, not MPI programs, or run without libmpitune.so. The job continues without "
     "tuning. If they turn out to lack the library, mpitune remembers that, and later starts wait only briefly for "
     "them.",
     "Check the named ranks, and that LD_PRELOAD reaches every host."},
    {"init-hang", "MPI_Init has not returned within MPITUNE_INIT_TIMEOUT.",
     "The evidence groups the ranks by stack. The finding names those that are inside a transport's library; the "
     "others are only waiting for them. If mpitune ends the job for this, or if it happens twice, the settings in use "
     "are avoided for a day. Settings that use RDMA are given up only after two such starts.",
     "Follow the remedy for the library that the stack shows."},
    {"init-failed", "A rank died inside MPI_Init.",
     "If it died in the MPI library's own initialisation, the next start runs new trials, and after a second death "
     "mpitune avoids these settings. If it died earlier, during mpitune's roll call or tuning, the likely cause is "
     "elsewhere: another rank died, or the job was cancelled.",
     "Read the message that the MPI or the launcher printed, and start the job again."},
    {"launcher-mismatch", "The launcher does not belong to the program's MPI.",
     "The MPI found no launcher that it can talk to, so each process is a separate job of one rank. They are left to "
     "run, since that can be intended. Only the process that the launcher numbered 0 writes to the output folder.",
     "Use the mpiexec of the MPI that the program loads, or give srun the --mpi= option that the MPI supports."},
    {"launcher-hang", "The launcher has started no rank within MPITUNE_INIT_TIMEOUT.",
     "`mpitune run` and `mpitune doctor` detect this from the launcher's processes and connections, and show its "
     "stack. Time spent in a scheduler's queue, or suspended, does not count. With MPITUNE_ON_HANG=auto the launcher "
     "is killed after five timeouts, with status 87. If the launcher's daemons have connected back from some hosts but "
     "not all, this is a warning, and the job is ended only with MPITUNE_ON_HANG=abort. Where ranks have started on "
     "the launcher's own host, their daemon reports the hosts that never connected back.",
     "Follow the remedy for the likely cause: a host name look-up, hwloc, ssh, a firewall, or an Intel MPI before "
     "2021.6."},
    {"launcher-failed", "The launcher exited before any rank reached MPI_Init.",
     "`mpitune run` says this. Where the job's stderr is a file, it looks there for messages that it knows, and quotes "
     "the one that it has found. Otherwise the likely cause is inferred from the command line and this host.",
     "Read the launcher's own message, and follow the remedy."},
    {"tmpdir-unusable", "Open MPI cannot make its session folder in TMPDIR.",
     "This is usual in a container that has inherited the host's TMPDIR. `mpitune run` gives the job the first of "
     "/tmp, /var/tmp and /dev/shm that works.",
     "Set TMPDIR to a folder that can be written on every host."},
    {"ssh-missing", "Open MPI 4 needs ssh even for a job on one host, and there is none.",
     "`mpitune run` tells the launcher to do without. The job can then not reach another host.",
     "export OMPI_MCA_plm=isolated, or install an ssh client."},
    {"inherited-job", "The launcher was started from a rank of an Open MPI job.",
     "It would take itself for a part of that job, and exit. `mpitune run` hides that job's variables from it.",
     "Remove the variables OMPI_* and PMIX_* before starting a launcher from a rank, or use MPI_Comm_spawn."},
    {"two-mpis", "One process has loaded two MPI libraries.",
     "The evidence names the file that needs each. Every MPI call goes to the library that was loaded first, so code "
     "that was compiled for the other passes it handles that it cannot use.",
     "Build the program and all its libraries with the same MPI."},
    {"rank-died", "A rank crashed, was killed, or exited before MPI_Finalize.",
     "The finding names the rank that went first, its signal or exit status, its last MPI call and its memory. It has "
     "the stack of a crash, unless the program has its own handler for the signal. Memory is named as the cause if the "
     "cgroup counted an out-of-memory kill, or if the rank was still growing and was far larger than most others or "
     "its host was half full. If the other ranks went on to MPI_Finalize, this is a warning.",
     "Follow the remedy for that signal."},
    {"host-lost", "A host has stopped answering.",
     "Ranks are blocked, mpitune's daemon on that host is silent, and a TCP connection to it is neither accepted nor "
     "refused. A slow rank's host would answer. This is reported after about half a minute, and with "
     "MPITUNE_ON_HANG=auto the job is ended at MPITUNE_STALL_TIMEOUT if the host is still silent.",
     "Check the host's power, network and console, and start the job again without it."},
    {"limit-reached", "A process has run out of something.",
     "That may be descriptors, processes, address space, stack, locked memory, /dev/shm, CPU time, or the MPI's "
     "communicators, which windows and files use too. For communicators the evidence has the line that made most of "
     "those that were never freed. The doctor gives this id to a limit that is likely to be too low.",
     "Raise the limit where the ranks start, or free what is no longer needed."},
    {"job-interrupted", "The job was ended from outside, and showed no sign of a hang.",
     "It met a time limit, or was cancelled. No deadlock could be proven, and no rank had been blocked for a minute or "
     "for a quarter of the run. This note is in the report, and only `mpitune run` prints it.",
     "If the job met its time limit, ask for more time."},
    {"job-aborted", "A rank called MPI_Abort.",
     "The note names the rank and the source line. It is in the report, and only `mpitune run` prints it.",
     "Read what that rank printed last."},
    {"job-failed", "The job ended with an error, and mpitune has seen no cause.",
     "This is the last resort of `mpitune run`. The program may have returned an error after MPI_Finalize, or not be "
     "an MPI program. In `observe`, where ranks may leave no record, it also stands for a launcher that has failed. If "
     "the job's stderr is a file with a message that mpitune knows, the finding names its cause.",
     "Read the program's own output."},
    {"slurm-without-srun", "Slurm's variables are set, but there is no srun.",
     "This is usual in a container. The launcher would call srun to start its daemons, and fail. `mpitune run` hides "
     "Slurm's variables from the launcher and restores them for the ranks, which then all run on one node.",
     "For several nodes, launch from outside the container: `srun --mpi=pmix apptainer exec IMAGE PROGRAM`, with "
     "--mpi=pmi2 for the MPICH family."},
    {"invalid-argument", "An MPI call breaks a rule of the standard.",
     "The finding names the call, the argument, the rule and the source line, once for each call site. With "
     "MPITUNE_CHECK=basic the call still goes to the MPI. With strict the job ends with status 86, unless the "
     "program has set its own error handler.",
     "Correct the call."},
    {"collective-mismatch", "Ranks disagree about a collective call.",
     "They differ in the function, the root, the reduction operation or the type signature, or some rank skipped the "
     "call. With MPITUNE_CHECK=strict this is found before the call runs, and the job ends with status 86. With basic "
     "it is found when the job stalls or ends.",
     "Compare the source lines that the evidence names."},
    {"message-mismatch", "A message does not match its receive, or was never received.",
     "With MPITUNE_CHECK=strict each message's type signature and length are compared with its receive. Messages that "
     "were sent and never received are counted when the job ends.",
     "Use the same type signature on both sides, make the receive buffer large enough, and post a receive for every "
     "send."},
    {"left-open", "Requests, windows or other objects were left at MPI_Finalize, or a rank exited without calling it.",
     "The standard requires every operation to be complete by then. With MPITUNE_CHECK=strict, communicators, groups, "
     "datatypes, operations and persistent requests that were never freed are a note, and a warning from 100 for one "
     "line. The finding names the call that made them.",
     "Wait for the request, or free the object."},
    {"latent-deadlock", "The job would deadlock if standard sends were not buffered, or if collectives synchronised.",
     "It completed only because of choices that the MPI is free to make otherwise, as it does for larger messages. "
     "MPITUNE_CHECK=strict finds this by replaying the recorded calls when the job has ended.",
     "Post receives before the sends that they answer, use MPI_Sendrecv, and keep collectives and messages in one "
     "order."},
    {"data-race", "Memory is used while a pending operation owns it, or one-sided accesses conflict.",
     "MPITUNE_CHECK=strict finds a send buffer that changes before its request completes, buffers of pending "
     "operations that overlap, one-sided accesses to the same bytes within an epoch, and false assertions to "
     "MPI_Win_fence. The result depends on timing, even if this run was right.",
     "Complete the first operation before its buffer is used again, or give each operation memory of its own."},
    {"deadlock", "Ranks wait for each other in a cycle.",
     "No pending operation can complete their calls, so with MPITUNE_ON_HANG=auto the job is ended with status 87. A "
     "blocked send counts as waiting for its receive, since the MPI evidently has not buffered it.",
     "Reorder the calls that the evidence names, or make one of them non-blocking."},
    {"stall", "A call has blocked, or polled without success, for MPITUNE_STALL_TIMEOUT.",
     "The finding names the ranks that the others are waiting for, and shows where they are. If all ranks are waiting, "
     "mpitune could not prove a deadlock. The job may just be slow, so it is ended only with MPITUNE_ON_HANG=abort.",
     "If such waits are normal for this program, raise MPITUNE_STALL_TIMEOUT."},
    {"transport-stall", "Ranks have posted matching calls, but the transfer makes no progress.",
     "The program is not at fault: the transport between the named hosts has stopped working. The next start runs new "
     "trials, and after a second stall mpitune avoids the settings in use. A spawned or connected job's hosts are in "
     "no trial, so for a connection to those only the finding's remedy helps.",
     "Check the network between them, and start the job again with tuning on."},
    {"stall-cleared", "A job that was reported as stuck is making progress again.",
     "The earlier finding was a delay, not a hang.", "Raise the timeout if this is normal."},
    {"job-ended", "mpitune has ended the job.",
     "An earlier finding gives the reason. The report and the trace were written first. The status is 87 for a hang "
     "and 86 for any other error.",
     "MPITUNE_ON_HANG=report keeps a hung job alive, for a debugger."},
    {"bad-setting", "An mpitune setting is misspelt or has a bad value, or a settings file cannot be parsed.",
     "The finding names the variable, or the file and line. A job ignores the setting; the mpitune command exits with "
     "status 2.",
     "Correct it, and check with `mpitune config`."},
    {"untrusted-file", "A cache that other users can write was ignored.",
     "Anyone who can write to the cache can choose your job's transport settings.",
     "Remove the write permission, or ask the site to list the folder in the `trust` setting."},
    {"feature-off", "A part of mpitune has failed and turned itself off.",
     "The message names the part and the cause, such as a full disk, a missing mpitune-helper program, an unknown MPI, "
     "or a launcher through which the ranks cannot exchange data before MPI_Init. The job continues.",
     "Remove the cause if you need that part."},
    {"trace-incomplete", "The trace lacks some events, or was not made yet.",
     "A journal (a host's raw record of events) was cut short or damaged, or the journals were too large to convert at "
     "the end of the job.",
     "Run `mpitune trace DIR` on a folder that holds the journals of all hosts."},
    {"pmi-missing", "This Slurm lacks the version of PMI that the MPI needs.",
     "`srun --mpi=list` does not show it, so under srun each rank would be a job of its own, or fail.",
     "Use the MPI's own mpiexec inside the allocation, or have the site install Slurm's plug-in."},
    {"container-namespaces", "Ranks run in user namespaces that isolate them from each other or from PMIx.",
     "With a container for each rank, ranks cannot read each other's memory, and large messages fail; libmpitune.so "
     "works around that when a trial shows it. PMIx's ds12 store, which Slurm may offer, also fails in a container.",
     "Start one container on each host and run that host's ranks in it; under srun, export PMIX_MCA_gds=^ds12."},
    {"provider-absent", "A setting asks for a provider, transport or device that the host lacks.",
     "`mpitune doctor` compares the environment and the MPI's and UCX's settings files with what libfabric, UCX and "
     "the kernel offer. Without libmpitune.so the job would fail in MPI_Init or at its first message.",
     "Remove the setting, or name something that the evidence lists."},
    {"network-unreachable", "An interface does not carry TCP between the hosts.",
     "Each host tried a TCP connection to the next, in a ring. MPIs use every interface that is up, so a firewalled "
     "one or a container bridge hangs a job, often only at its first large message. This is an error if no interface "
     "works, and a note if the settings already avoid this one.",
     "Name an interface that works, or open the firewall between the hosts."},
    {"name-lookup", "The host's own name does not resolve, or not to an address that others can use.",
     "Launchers and MPIs look it up as they start, and fail or wait for the name server.",
     "Put the name in /etc/hosts, with an address of the cluster's network."},
    {"shm-small", "/dev/shm is small, full or not writable.",
     "Ranks of one host exchange messages through it, and die with SIGBUS when it fills. `mpitune doctor` wants 64 MiB "
     "free and 8 MiB more for each rank. Docker's default is 64 MiB.",
     "Give the container --shm-size=1g or --ipc=host, or remove what dead jobs have left there."},
    {"cma-denied", "One process may not read another's memory.",
     "MPIs copy large messages within a host with process_vm_readv (cross-memory attach, CMA), which a container's "
     "seccomp profile or Yama can forbid. libmpitune.so works around that when a trial shows it.",
     "Give the container CAP_SYS_PTRACE, or turn single-copy transfers off with the remedy's setting."},
    {"locked-memory-low", "The locked-memory limit is below 1 GiB on a host with an active RDMA port.",
     "RDMA pins its buffers, so a job fails when it registers memory, often only at scale. Ranks inherit the limit "
     "from slurmd or sshd, not from the login shell.",
     "Set memlock to unlimited in /etc/security/limits.conf, and LimitMEMLOCK=infinity for the scheduler's daemon."},
    {"rdma-port-down", "A host has RDMA devices, and none of their ports is active.",
     "A job would run over TCP, or fail if the other hosts use RDMA.", "Check the cable and the subnet manager."},
    {"cpulist-empty", "Intel MPI before 2021.6 is running on a kernel whose sysfs cpulist file has size 0.",
     "Its mpiexec then loops for ever, prints nothing and ignores SIGTERM. RHEL 8.6 has such a kernel.",
     "Use Intel MPI 2021.6 or later, or on RHEL 8.6 the kernel 4.18.0-372.26.1 or later."},
    {"hosts-differ", "The hosts differ in something that an MPI depends on.",
     "Differences in the MPI's build, the active fabrics or libfabric's providers are warnings, since ranks would "
     "choose different components. Differences in the kernel, the processor or the locked-memory limit are notes. The "
     "finding names the hosts in the minority.",
     "Configure those hosts like the others, or leave them out of the job."},
    {"threads-share-cores", "A rank's busy threads outnumber its CPUs, or a host's busy threads its cores.",
     "The threads take turns on the CPUs, as the kernel's scheduler statistics show. Open MPI binds each rank of a "
     "small job to one core, and OpenMP by default starts a thread for every CPU in every rank. Threads that sleep, or "
     "that wait in MPI, do not count.",
     "Give each rank as many cores as it has threads, with the launcher's option in the remedy, or set "
     "OMP_NUM_THREADS."},
    {"load-imbalance", "Advice: some ranks have more work than others, which wait for them.",
     "Either the same ranks have more work throughout, and the finding names them, or the heavy rank changes from step "
     "to step. The evidence gives the calls in which the others wait.",
     "Spread the work evenly within each step, or synchronise less often."},
    {"serialised", "Advice: the ranks take turns.",
     "Their work is even, but each waits for a message that another sends only when it has finished, as in a pipeline "
     "with too few items in it.",
     "Send results earlier and in smaller pieces, or do other work while a receive is pending."},
    {"small-messages", "Advice: much of the run goes to very many calls that move less than 1 KiB each.",
     "Every call has a fixed cost, which is far above that of a few more bytes.",
     "Combine the values that go to one partner, or into one collective call."},
    {"small-io", "Advice: much of the run goes to small or uncoordinated MPI-IO.",
     "A file is accessed in pieces of less than 64 KiB, or by several ranks independently in pieces of less than 1 "
     "MiB.",
     "Use a file view and collective calls, so that the MPI can join the pieces."},
    {"slow-host", "Advice: all ranks of a host work longer than those of the other hosts.",
     "The host may be throttled, have slower memory or run other processes. A program that gives just these ranks more "
     "work looks the same.",
     "Run without that host. If the job is then faster, tell the administrators."},
    {"cores-busy", "Advice: ranks waited for CPUs that other processes were using.",
     "The time comes from the kernel's scheduler statistics. Times at which the job's own threads filled those CPUs "
     "are left out.",
     "Ask the scheduler for whole cores or hosts, and make sure that two jobs are not bound to the same cores."},
    {"slow-network", "Advice: a setting keeps the job on a network that is much slower than another beside it.",
     "mpitune keeps a setting that works. The speeds are those that the interfaces of rank 0's host report.",
     "Remove the setting, unless the faster network does not reach all hosts."},
    {"collectives-untuned", "Advice: the job is of the kind whose collectives tuning speeds up.",
     "Much of the run goes to large collectives across hosts with several ranks each. The saving is a guess of half "
     "their transfer time, since the MPI may already use the best algorithm.",
     "Set MPITUNE_COLLECTIVES=exact, which changes no bit of any result."},
    {"check-failed", "A check of `mpitune doctor` hung, crashed or could not run.",
     "Each check runs in a process of its own, limited by --timeout. A library that hangs there would hang MPI_Init "
     "too.",
     "Follow the remedy. On a slow file system, raise --timeout."},
};

}  // namespace

std::span<const CatalogueEntry> catalogue() { return kEntries; }

}  // namespace mpitune
