"""How the work grows with the job."""

import re
import subprocess
import sys
import time
from statistics import median

from rig import BARE, HERE, Env, Setup, row

from harness.bed import Bed
from harness.job import Job

# Hundreds of ranks on a few cores start only if they yield, and every step takes long.
CROWDED = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp"}
# Hundreds of daemons on a few cores cannot all read their stacks in time, and an unconfirmed deadlock is not ended.
PATIENT = {"init_timeout": "240", "trial_timeout": "40", "stall_timeout": "20", "on_hang": "abort"}


def run_job(bed: Bed, name: str, env: Env, ranks: int, argument: str = "") -> float:
    """Prints a row, and returns the CPU time of the launcher's own process."""
    launcher = [sys.executable, str(HERE / "own_cpu_time.py"), *bed.launcher()]
    start = time.monotonic()
    job: Job = bed.run([*launcher, "-n", str(ranks), *bed.rank(argument, env, bare=True)], ranks=ranks, limit=900)
    seconds = time.monotonic() - start
    used = re.search(r"own CPU time: (\S+)", job.stderr)
    if not used:
        raise SystemExit(f"a run did not end: {job}")
    report = job.report if (job.folder / "report.json").exists() else None
    facts = [report["tuning"]["source"], report["job"]["recorded_ranks"][:13]] if report else ["", ""]
    row(name, seconds, float(used[1]), job.status, *facts, "  " + ", ".join(job.printed))
    bed.end_jobs()
    return float(used[1])


def print_heading() -> None:
    row("", "seconds", "launcher CPU", "status", "verdict from", "in the report")


def real_ranks(setup: Setup) -> None:
    """256 ranks of Open MPI 4 on 64 simulated hosts"""
    print_heading()
    with setup.bed("ompi4", "measure") as bed:
        bed.cluster.add_hosts(64)
        bed.cluster.add_network("inner", 1, control=True)
        ours = CROWDED | setup.preloaded(**PATIENT)
        run_job(bed, "first start", ours, 256)
        pairs = [(run_job(bed, "bare", CROWDED | BARE, 256), run_job(bed, "cached", ours, 256)) for _ in range(3)]
        print(
            f"a cached start costs the launcher {median(cached / bare for bare, cached in pairs):.2f} times a bare one"
        )
        run_job(bed, "deadlock", ours, 256, "hang")
        bed.cluster.add_network("campus", 0)
        bed.cluster.firewall(0)
        run_job(bed, "a firewalled network", ours, 256)


def real_daemons(setup: Setup) -> None:
    """200 daemons under Hydra, each on a simulated host with one rank of a fake MPI"""
    print_heading()
    with setup.bed("mpich4", "measure") as bed:
        bed.app = str(setup.build / "tests/binding/stand-in-rank")
        bed.cluster.add_hosts(200)
        bed.cluster.add_network("inner", 1, control=True)
        ours = setup.preloaded(tune="off", **PATIENT)
        run_job(bed, "healthy", ours, 200)
        run_job(bed, "deadlock", ours, 200, "block")


def offline(setup: Setup) -> None:
    """the overlay on simulated hosts of 100 ranks, and the converter on generated jobs"""
    for target in ("bench-tree", "bench-convert"):
        subprocess.run(["cmake", "--build", setup.build, "--target", target], check=True, stdout=subprocess.DEVNULL)
        subprocess.run([setup.build / "bench" / target], check=True, timeout=600)
