"""Runs jobs for the benchmarks, on the simulated hosts of the system tests."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.bed import Bed
from harness.mpis import Mpi

HERE = Path(__file__).parent
Env = dict[str, str]
BARE: Env = {}


@dataclass(frozen=True)
class Setup:
    prefix: Path
    tools: list[Path]
    build: Path

    def preloaded(self, **settings: str) -> Env:
        named = {f"MPITUNE_{name.upper()}": value for name, value in settings.items()}
        return {"LD_PRELOAD": f"{self.prefix}/lib/libmpitune.so", **named}

    @contextmanager
    def bed(self, mpi: str, program: str, *flags: str) -> Iterator[Bed]:
        with tempfile.TemporaryDirectory(prefix="b") as scratch:
            bed = Bed(Mpi(mpi), Path(scratch), self.prefix, Path(scratch))
            del bed.env["MPITUNE_TRIAL_TIMEOUT"]
            bed.app = bed.build(HERE / f"{program}.c", Path(program).name, "-O2", "-pthread", *flags)
            try:
                yield bed
            finally:
                bed.end_jobs()
                bed.cluster.close()


def installed(*mpis: str) -> list[str]:
    return [mpi for mpi in mpis if Mpi(mpi).installed]


def figures(bed: Bed, env: Env, arguments: str = "", ranks: int = 2, wrap: Sequence[str] = ()) -> list[float]:
    """What the program prints after "figures:", the largest of each where several ranks do."""
    job = bed.launch(arguments, env, ranks, wrap=wrap, bare=True, limit=600)
    found = re.findall(r"figures: (.*)", job.stdout)
    if not found:
        raise SystemExit(f"a run failed: {job}")
    for traces in (job.folder, *bed.scratch.glob("*_trace")):
        shutil.rmtree(traces, ignore_errors=True)
    return [max(map(float, column)) for column in zip(*map(str.split, found), strict=True)]


def medians(runs: list[list[float]]) -> list[float]:
    return [median(column) for column in zip(*runs, strict=True)]


def row(name: str, *cells: object) -> None:
    print(f"{name:34}" + "".join(f"{cell:>14.4g}" if isinstance(cell, float) else f"{cell!s:>14}" for cell in cells))
