"""What tuning the collectives gains where an algorithm wins, and what it costs where none does."""

import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from rig import BARE, Env, Setup, figures, installed, row

from harness.bed import Bed

RATE = "200mbit"
LARGE = 256 << 10
HPCC_RESULTS = r"^(?:Success|HPL_\w*norm\w*|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess\w*_Errors)=.*"
# Function, ranks, whether they lie in blocks and not dealt in turn, and the MPIs whose default wastes the link then.
CASES = [
    ("Allreduce", 8, False, ("ompi4", "impi")),
    ("Allgather", 4, False, ("mpich4", "mpich5", "mvapich")),
    ("Bcast", 8, True, ("ompi4",)),
    ("Bcast", 7, False, ("ompi5",)),
]


def yielding(bed: Bed, env: Env) -> Env:
    """So that the bare job's ranks can share the cores too."""
    env = env | {"OMPI_MCA_mpi_yield_when_idle": "1", "I_MPI_WAIT_MODE": "1"}
    if bed.mpi.name.startswith(("mpich", "mvapich")):
        library = bed.build("yield_when_idle.c", "yield.so", "-shared", "-fPIC")
        env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')} {library}".strip()
    return env


def forget(bed: Bed) -> None:
    for entry in bed.scratch.glob("cache/collectives-*"):
        entry.unlink()


@contextmanager
def slow_link(setup: Setup, mpi: str) -> Iterator[Bed]:
    with setup.bed(mpi, "collectives") as bed:
        bed.two_hosts()
        bed.cluster.limit_rate("inner", RATE)
        yield bed


def seconds_in_blocks(bed: Bed, env: Env, arguments: str, ranks: int) -> float:
    """Under Open MPI."""
    slots = ",".join(f"{host}:{ranks // 2}" for host in bed.cluster.hosts)
    replaced = {"node": "slot", ",".join(bed.cluster.hosts): slots}
    launcher = [replaced.get(word, word) for word in bed.launcher()]
    job = bed.run([*launcher, "-n", str(ranks), *bed.rank(arguments, env, bare=True)], ranks=ranks, limit=600)
    return max(map(float, re.findall(r"figures: (\S+)", job.stdout)))


def gains(setup: Setup) -> None:
    """seconds of 200 calls of 256 KiB on two hosts with a link of 200 Mbit/s, and the gains over the bare MPI"""
    row("", "bare", "first run", "cached", "gain, first", "gain, cached", "Intel's tuner")
    tuned = setup.preloaded(tune="off", collectives="exact")
    for function, ranks, in_blocks, mpis in CASES:
        for mpi in installed(*mpis):
            runs: list[Env] = [{}, tuned, tuned, *([{"I_MPI_TUNING_MODE": "auto"}] if mpi == "impi" else [])]
            arguments = f"{function} {LARGE} 200"
            with slow_link(setup, mpi) as bed:
                bare, first, cached, *intel = (
                    seconds_in_blocks(bed, yielding(bed, env), arguments, ranks)
                    if in_blocks
                    else figures(bed, yielding(bed, env), arguments, ranks)[0]
                    for env in runs
                )
            name = f"{mpi}: {function}, {ranks} {'in blocks' if in_blocks else 'in turn'}"
            row(name, bare, first, cached, bare / first, bare / cached, *intel)


def costs(setup: Setup) -> None:
    """time of a first run where no algorithm should win, over that of the MPI's own calls in the same job"""
    row("", "own, us a call", "off", "exact", "with a winner")

    def compare(bed: Bed, name: str, function: str, size: int, calls: int, rounds: int) -> None:
        ratios: dict[str, list[float]] = {"off": [], "exact": []}
        times = []
        winners = 0
        for _ in range(rounds):
            for level, found in ratios.items():
                forget(bed)
                env = setup.preloaded(tune="off", collectives=level)
                job = bed.launch(f"{function} {size} {calls} {min(calls // 10, 200)}", env, bare=True, limit=600)
                ours, own = map(float, re.findall(r"figures: (\S+) (\S+)", job.stdout)[0])
                found.append(ours / own)
                times.append(own / calls * 1e6)
                winners += bool(job.report["collectives"])
        off, exact = (median(found) for found in ratios.values())
        row(f"{bed.mpi.name}: {function} {name}", median(times), off, exact, f"{winners} of {rounds}")

    for mpi in ("ompi4", "mpich4"):
        with setup.bed(mpi, "collectives") as bed:
            compare(bed, "8 B", "Allreduce", 8, 400000, 7)
            compare(bed, "256 KiB", "Allreduce", LARGE, 4000, 7)
        with setup.bed(mpi, "collectives") as bed:
            bed.two_hosts()
            compare(bed, "8 B, TCP", "Allreduce", 8, 20000, 5)
            bed.cluster.limit_rate("inner", RATE)
            compare(bed, "256 KiB, link", "Allreduce", LARGE, 200, 1)


def noise(setup: Setup) -> None:
    """of 5 first runs on busy cores, those that leave the default of an Allgather of 1 MiB between two ranks"""
    row("", "idle cores", "busy cores")
    tuned = setup.preloaded(tune="off", collectives="exact")

    def winners(bed: Bed) -> int:
        count = 0
        for _ in range(5):
            forget(bed)
            job = bed.launch(f"Allgather {1 << 20} 1000", tuned, bare=True, limit=300)
            count += any(choice["algorithm"] != "default" for choice in job.report["collectives"])
            shutil.rmtree(job.folder)
        return count

    for mpi in ("ompi4", "mpich4"):
        with setup.bed(mpi, "collectives") as bed:
            idle = winners(bed)
            for _ in range(2):
                bed.cluster.start([sys.executable, "-c", "while True: pass"])
            row(mpi, idle, winners(bed))


def programs(setup: Setup) -> None:
    """seconds of LAMMPS's peptide example and of HPCC on 4 ranks, dealt in turn to two hosts, and their results"""
    row("", "bare", "first run", "cached", "gain, first", "gain, cached", "same results")

    def lammps(bed: Bed, env: Env) -> tuple[float, list[str]]:
        bed.app = "lmp"
        output = bed.launch("-in in.peptide -log none", yielding(bed, env), 4, bare=True, limit=600).stdout
        return float(re.findall(r"Loop time of (\S+)", output)[0]), re.findall(r"^(?:TotEng|E_\w+) .*", output, re.M)

    def hpcc(bed: Bed, env: Env) -> tuple[float, list[str]]:
        bed.app = "hpcc"
        began = time.monotonic()
        bed.launch("", yielding(bed, env), 4, bare=True, limit=600)
        output = bed.scratch / "hpccoutf.txt"
        results = re.findall(HPCC_RESULTS, output.read_text(), re.MULTILINE)
        output.unlink()
        return time.monotonic() - began, results

    with setup.bed("ompi4", "collectives") as bed:
        bed.two_hosts()
        shutil.copytree("/usr/share/lammps/examples/peptide", bed.scratch, dirs_exist_ok=True)
        shutil.copy("/usr/share/doc/hpcc/examples/_hpccinf.txt", bed.scratch / "hpccinf.txt")
        tuned = setup.preloaded(tune="off", collectives="exact")
        for program in (hpcc, lammps):
            (bare, expected), (first, early), (cached, late) = (program(bed, env) for env in (BARE, tuned, tuned))
            is_same = bool(expected) and expected == early == late
            row(program.__name__, bare, first, cached, bare / first, bare / cached, "yes" if is_same else "NO")
