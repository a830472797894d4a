"""Random correct programs must compute the same under mpitune as without it, and draw no finding."""

import os
import re

import pytest

from harness.bed import FULL, PROGRAMS, UNTUNED
from harness.mpis import DEBIAN

SEEDS = os.environ.get("TEST_SEEDS", "12")
STRICT = FULL | {"MPITUNE_CHECK": "strict"}
# Bare runs of these programs crash now and then on MVAPICH 4.1. With several threads, most hang or crash on MPICH 4.0.2
# and on Intel MPI.
CASES = [(mpi, 3, 1) for mpi in (*DEBIAN, "ompi5", "mpich5", "mpich5-abi", "impi")]
CASES += [(mpi, 2, 3) for mpi in ("ompi4", "ompi5", "mpich5")]
LIMIT = 30 + 3 * int(SEEDS)


def digests(job):
    return re.findall(r"seed \d+: \w+", job.stdout)


@pytest.mark.mpis()
@pytest.mark.parametrize(("bed", "ranks", "threads"), CASES, indirect=["bed"])
def test_random_programs_give_the_same_results_and_no_finding(bed, ranks, threads):
    parts = [path for path in sorted(PROGRAMS.glob("random_*.c")) if path.name != "random_program.c"]
    bed.app = bed.build("random_program.c", "random", "-pthread", *parts)
    # There are more threads than cores, and the bare job too must get on.
    yielding = bed.build("yield_when_idle.c", "libyield.so", "-shared", "-fPIC")
    env = {"LD_PRELOAD": yielding, "OMPI_MCA_mpi_yield_when_idle": "1", "I_MPI_THREAD_YIELD": "2"}
    arguments = f"{threads} {1000 * threads} {SEEDS}"
    bare = bed.launch(arguments, env, ranks, bare=True, limit=LIMIT)
    assert bare.completed and len(set(digests(bare))) == int(SEEDS), bare
    for settings in (UNTUNED, STRICT):
        job = bed.launch(arguments, env | settings, ranks, limit=LIMIT)
        assert job.completed and job.quiet and digests(job) == digests(bare), job
