"""Ranks that share a core yield it while they wait, and never while they compute."""

import re

import pytest

from harness.mpis import DEBIAN


def yields_on_one_core(bed, env=None, bare=False):
    bed.app = bed.build("polls.c", "polls")
    env = {"LD_PRELOAD": bed.build("count_yields.c", "yields.so", "-shared", "-fPIC"), **(env or {})}
    # Open MPI yields by itself where it knows that it has fewer cores than ranks.
    slots = ["-H", "localhost:2", "--bind-to", "none"] if bed.mpi.is_open_mpi else []
    job = bed.run([*bed.launcher(), *slots, "-n", "2", *bed.rank("polls", env, wrap=["taskset", "-c", "0"], bare=bare)])
    assert job.completed, job
    return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", job.stdout)}


@pytest.mark.unsanitized
@pytest.mark.mpis(*DEBIAN, "ompi5", "mvapich")  # the others yield by themselves at times
def test_a_rank_that_polls_yields_only_if_it_does_nothing_else(bed):
    assert yields_on_one_core(bed, bare=True) == {"computing": 0, "unseen": 0, "waiting": 0}
    yields = yields_on_one_core(bed)
    assert yields["computing"] == yields["unseen"] == 0 and yields["waiting"] > 0, yields


@pytest.mark.mpis("ompi4")
def test_the_user_s_own_setting_is_kept(bed):
    assert yields_on_one_core(bed, {"OMPI_MCA_mpi_yield_when_idle": "1"})["computing"] >= 300
