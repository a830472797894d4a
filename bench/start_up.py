"""How long a job takes to start and to end, and how well the tuner picks."""

import re
import shlex
from collections import Counter
from itertools import pairwise
from statistics import median

from rig import BARE, Env, Setup, figures, installed, medians, row


def times(setup: Setup) -> None:
    """ms in MPI_Init and MPI_Finalize, and us of latency, with 2 ranks"""
    row("", "bare", "mpitune", "ratio")
    for mpi in installed("ompi4", "ompi5", "mpich4", "impi"):
        cases: list[tuple[Env, list[str]]] = [(BARE, []), (setup.preloaded(tune="force"), []), (setup.preloaded(), [])]
        cases += [(env, ["taskset", "-c", "0"]) for env in (BARE, setup.preloaded()) if mpi != "impi"]
        with setup.bed(mpi, "measure") as bed:
            rounds = [[figures(bed, env, wrap=wrap) for env, wrap in cases] for _ in range(7)]
        bare, first, cached, *crowded = (medians(list(runs)) for runs in zip(*rounds, strict=True))
        pairs = {"init, first start": (bare[0], first[0]), "init, cached": (bare[0], cached[0])}
        pairs["finalize"] = (bare[2], cached[2])
        if crowded:
            pairs["latency, sharing one core"] = (crowded[0][1], crowded[1][1])
        for name, (without, ours) in pairs.items():
            row(f"{mpi}: {name}", without, ours, ours / without)
    for mpi in ("ompi4", "mpich4"):
        with setup.bed(mpi, "measure") as bed:
            bed.firewalled_hosts()
            row(
                f"{mpi}: first init, firewalled",
                "hangs",
                medians([figures(bed, setup.preloaded(tune="force")) for _ in range(3)])[0],
            )


def short_jobs(setup: Setup) -> None:
    """ms from launch to exit of a job that does next to nothing, on 2 ranks with a cached verdict"""
    row("", "bare", "KEEP=findings", "defaults", "ratio", "ratio")
    for mpi in ("ompi4", "mpich4"):
        with setup.bed(mpi, "../tools/demo/demo") as bed:
            launch = [*bed.launcher(), "-n", "2"]
            cases = (BARE, setup.preloaded(keep="findings"), setup.preloaded())
            commands = [shlex.join([*launch, *bed.rank("", env, bare=True)]) for env in cases]
            timed = "".join(f"date +@%s%N; {command}; " for command in commands)
            output = bed.run(["sh", "-ec", f"for round in $(seq 16); do {timed} done; date +@%s%N"], limit=600).stdout
        ms = [(int(end) - int(start)) / 1e6 for start, end in pairwise(re.findall(r"^@(\d+)", output, re.MULTILINE))]
        bare, kept, defaults = (median(ms[case + len(cases) :: len(cases)]) for case in range(len(cases)))
        row(mpi, bare, kept, defaults, kept / bare, defaults / bare)


def picks(setup: Setup) -> None:
    """of 20 cold starts on two hosts with a fast and a slow network, those whose latency is the fast one's"""
    row("", "right picks", "default, us", "picked, us", "by hand, us")
    for mpi in ("ompi4", "mpich4"):
        with setup.bed(mpi, "measure") as bed:
            bed.cluster.add_hosts(2)
            networks = [("far", 0, 0.0002), ("near", 1, 0)]
            for name, subnet, delay in networks[:: -1 if bed.mpi.is_open_mpi else 1]:  # the order that misleads
                bed.cluster.add_network(name, subnet, control=not delay, delay=delay)
            jobs = [bed.launch("", setup.preloaded(tune="force"), bare=True) for _ in range(20)]
            used = Counter(job.report["transport"]["inter_node"] for job in jobs)
            right = sum(float(re.findall(r"figures: \S+ (\S+)", job.stdout)[0]) < 100 for job in jobs)
            by_hand = {"OMPI_MCA_btl_tcp_if_include": "near", "UCX_NET_DEVICES": "near"}
            rounds = [[figures(bed, env)[1] for env in (BARE, setup.preloaded(), by_hand)] for _ in range(7)]
            row(mpi, right, *medians(rounds))
            print(" ", dict(used))
