"""What a tool costs a program while it runs."""

import re
import shutil
import subprocess
import sys
from statistics import median

from rig import BARE, HERE, Env, Setup, figures, medians, row

EZTRACE = "EZTrace"


def calls(setup: Setup) -> None:
    """ns added to a call on Open MPI 4 with 2 ranks, and in brackets the ratio to EZTrace's"""
    tools: dict[str, tuple[Env, list[str]]] = {
        "no tool": (BARE, []),
        "mpitune": (setup.preloaded(), []),
        "mpitune, full trace": (setup.preloaded(trace="full"), []),
        "mpitune, observe": (setup.preloaded(mode="observe"), []),
        "mpitune, strict": (setup.preloaded(check="strict"), []),
    }
    if shutil.which("eztrace"):
        tools[EZTRACE] = (BARE, ["eztrace", "-t", "openmpi"])
    tools |= {tool.name: ({"LD_PRELOAD": str(tool)}, []) for tool in setup.tools}
    runs: dict[str, list[list[float]]] = {name: [] for name in tools}
    with setup.bed("ompi4", "calls") as bed:
        for _ in range(3):
            for name, (env, wrap) in tools.items():
                runs[name].append(figures(bed, env, wrap=wrap))
    row("", "Allreduce", "empty", "Irecv, Isend,", "Put,", "Startall,", "ping-pong", "Allreduce")
    row("", "on self", "Iprobe", "Waitall", "flush", "Waitall", "one way", "on 2, x bare")
    theirs = medians(runs.get(EZTRACE, []))
    if theirs:
        theirs[3] = theirs[0]  # EZTrace does not wrap the flush, so that column is held against its Allreduce
    for name, results in runs.items():
        *added, ratio = medians(results)
        against = [f" ({ours / other:.3f})" for ours, other in zip(added, theirs, strict=False)]
        row(name, *(f"{ns:.0f}{against[place] if against else ''}" for place, ns in enumerate(added)), ratio)


def threads(setup: Setup) -> None:
    """ns of a thread's CPU time added to a call on a communicator of its own"""
    with setup.bed("ompi4", "calls") as bed:
        env = setup.preloaded()
        bed.env |= {"OMPI_MCA_hwloc_base_binding_policy": "none"}
        row("", "Allreduce, 1", "4 threads", "requests, 1", "4 threads")
        row("mpitune", *medians([figures(bed, env, "threads", 1) for _ in range(3)]))


def objects(setup: Setup) -> None:
    """times as long as bare, to make and free an object on 2 ranks"""
    row("", "Comm_dup", "Type_vector")
    for mpi in ("ompi4", "mpich4"):
        with setup.bed(mpi, "calls") as bed:
            row(mpi, *medians([figures(bed, setup.preloaded(), "objects") for _ in range(3)]))


def languages(setup: Setup) -> None:
    """ns added to an Allreduce on MPI_COMM_SELF on Open MPI 4, from jobs with and without mpitune in turn"""
    with setup.bed("ompi4", "calls") as bed:
        programs = {"C": (bed.app, "whole")}
        for module in ("mpi", "mpi_f08"):
            program = f"{bed.scratch}/{module}"
            command = [bed.mpi.tool("mpif90"), "-O2", f"-DMODULE={module}", HERE / "reduce.F90", "-o", program]
            subprocess.run(command, check=True, timeout=120)
            programs[f"Fortran, use {module}"] = (program, "")
        programs["mpi4py"] = (sys.executable, str(HERE / "reduce.py"))
        pairs: dict[str, list[list[float]]] = {name: [] for name in programs}
        for _ in range(7):
            for name, (bed.app, arguments) in programs.items():
                bare, ours = (figures(bed, env, arguments, 1)[0] for env in (BARE, setup.preloaded()))
                pairs[name].append([bare, ours - bare])
    row("", "bare", "added", "against C")
    for name, runs in pairs.items():
        row(name, *medians(runs), medians(runs)[1] / medians(pairs["C"])[1])


def lammps(setup: Setup) -> None:
    """seconds of LAMMPS's melt example on 2 ranks"""
    times: list[list[float]] = []
    with setup.bed("ompi4", "measure") as bed:
        bed.app = "lmp"
        for _ in range(31):
            arguments = "-in /usr/share/lammps/examples/melt/in.melt -log none"
            outputs = (bed.launch(arguments, env, bare=True).stdout for env in (BARE, setup.preloaded()))
            times.append([float(re.findall(r"Loop time of (\S+)", output)[0]) for output in outputs])
    row("", "bare", "mpitune", "ratio")
    row("LAMMPS", *medians(times), median(ours / bare for bare, ours in times))


def memory(setup: Setup) -> None:
    """a rank's resident MiB over 10^8 calls and 10^5 communicators"""
    row("", "after init", "after a tenth", "at the end")
    for mpi in ("ompi4", "mpich4"):
        with setup.bed(mpi, "memory") as bed:
            # The same components on both sides, so that only the library differs.
            for name, env in (("bare", BARE), ("mpitune", setup.preloaded(tune="off"))):
                row(f"{mpi}, {name}", *figures(bed, env))
