"""MPITUNE_COLLECTIVES: every algorithm gives the MPI's own result, and the winners are found and remembered."""

import os
import re

import pytest

from conftest import one_mpi
from harness.bed import UNTUNED
from harness.mpis import DEBIAN, EXTRA

EXACT = UNTUNED | {"MPITUNE_COLLECTIVES": "exact"}
ALL = UNTUNED | {"MPITUNE_COLLECTIVES": "all"}
ROTATE = {"_MPITUNE_COLLECTIVES_MODE": "rotate"}
EVERY_ALGORITHM = {
    "MPI_Allreduce": {"by host", "by host in slices", "reduce-scatter"},
    "MPI_Reduce": {"by host", "reduce-scatter"},
    "MPI_Bcast": {"by host", "binomial tree"},
    "MPI_Allgather": {"by host", "pairwise"},
    "MPI_Alltoall": {"by host", "pairwise"},
    "MPI_Barrier": {"by host"},
}
THE_MPIS_OWN = {
    "MPI_Allreduce": {"recursive doubling", "reduce-scatter", "ring"},
    "MPI_Bcast": {"ring"},
    "MPI_Allgather": {"ring", "Bruck"},
    "MPI_Alltoall": {"Bruck", "scattered"},
}


def yielding(bed):
    """With these the ranks can share two cores, with mpitune or without."""
    env = {"OMPI_MCA_mpi_yield_when_idle": "1", "I_MPI_WAIT_MODE": "1"}
    if bed.mpi.name.startswith(("mpich", "mvapich")):
        env["LD_PRELOAD"] = bed.build("yield_when_idle.c", "yield.so", "-shared", "-fPIC")
    return env


def on_hosts(bed, hosts=2, rate=None):
    bed.cluster.add_hosts(hosts)
    bed.cluster.add_network("inner", 1, control=True)
    if rate:
        bed.cluster.limit_rate("inner", rate)
    bed.app = bed.build("tuned_collectives.c", "tuned_collectives", "-O1", "-pthread")


def run(bed, steps, env, ranks=4, *, bare=False):
    job = bed.launch(f"{steps} settle", yielding(bed) | env, ranks, bare=bare)
    assert job.completed, job
    return job


def algorithms(job):
    used = {}
    for choice in job.report["collectives"]:
        used.setdefault(choice["function"], set()).add(choice["algorithm"])
    return used


@pytest.mark.mpis(*DEBIAN, *EXTRA)
def test_every_algorithm_gives_the_mpis_own_result(bed):
    on_hosts(bed, 3)
    job = run(bed, "compare", EXACT | ROTATE | {"SEED": os.environ.get("TEST_SEED", "1")}, ranks=7)
    own = THE_MPIS_OWN if bed.mpi.name in ("mpich5", "mvapich") else {}
    expected = {
        function: names | {f"the MPI's {name}" for name in own.get(function, ())}
        for function, names in EVERY_ALGORITHM.items()
    }
    assert job.quiet and algorithms(job) == expected, job


@pytest.mark.mpis(*DEBIAN, "mpich5")
def test_threads_tune_their_own_communicators(bed):
    on_hosts(bed)
    job = run(bed, "threads", EXACT | ROTATE | {"THREAD_LEVEL": "multiple"})
    assert job.quiet and "by host" in algorithms(job)["MPI_Allreduce"], job
    assert "the MPI's" not in str(algorithms(job)), "their variables are shared by the threads"


def test_errors_reach_the_programs_handler_once(bed):
    on_hosts(bed)
    assert algorithms(run(bed, "errors", EXACT | ROTATE))


@one_mpi
@pytest.mark.parametrize(
    ("lack", "left"),
    [
        ("no-communicators", {}),
        pytest.param("no-memory", {"MPI_Reduce": {"reduce-scatter"}}, marks=pytest.mark.unsanitized),
    ],
)
def test_no_rank_uses_an_algorithm_for_which_one_lacks_something(bed, lack, left):
    on_hosts(bed)
    # Another thread's arena has address space to spare, and malloc would turn to it.
    job = run(bed, lack, EXACT | ROTATE | {"MALLOC_ARENA_MAX": "1"}, ranks=3)
    assert "lacks memory or communicators" in job.finding("feature-off")["message"] and algorithms(job) == left


@one_mpi
def test_another_tool_and_the_users_own_choice_keep_their_calls(bed):
    on_hosts(bed)
    tool = bed.build("counting_tool.c", "counting_tool.so", "-shared", "-fPIC")
    env = {"LD_PRELOAD": f"{tool} {yielding(bed)['LD_PRELOAD']}", "MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM": "ring"}
    job = run(bed, "float-sums allgathers", ALL | ROTATE | env | {"CALLS": "3"})
    assert job.stdout.count("the tool saw 3 reductions") == 4 and not algorithms(job), job


@one_mpi
def test_a_winner_is_found_and_the_next_run_starts_with_it(bed):
    on_hosts(bed, rate="300mbit")

    def bytes_a_call(env, calls, bare=False):
        before = bed.cluster.bytes_sent("inner")
        job = run(bed, "allgathers", env | {"CALLS": str(calls)}, bare=bare)
        return job, (bed.cluster.bytes_sent("inner") - before) / calls

    plain = bytes_a_call({}, 5, bare=True)[1]
    first = bytes_a_call(EXACT | {"MPITUNE_TRACE": "full", "MPITUNE_CHECK": "strict"}, 50)[0]
    (choice,) = first.report["collectives"]
    assert choice.pop("gain") > 1.15 and first.quiet, first
    expected = {"function": "MPI_Allgather", "ranks": 4, "up_to": 262144, "algorithm": "by host"}
    assert choice == expected | {"source": "measured"}
    assert first.calls("MPI_Allgather") == 4 * 50 and first.calls("MPI_Allreduce") == 0
    second, tuned = bytes_a_call(EXACT, 5)
    assert second.report["collectives"][0]["source"] == "cache" and tuned < 0.45 * plain
    assert "collectives of 4 ranks on 2 host(s): 1 of 1" in bed.tool("cache", "list").stdout
    assert not algorithms(run(bed, "allgathers", EXACT | {"CALLS": "5"}, ranks=3)), "another placement"


@pytest.mark.mpis("ompi4")
def test_floating_point_sums_are_tuned_only_on_request_and_then_repeat(bed):
    on_hosts(bed, rate="300mbit")

    def bits(env, calls, bare=False):
        job = run(bed, "float-sums", env | {"CALLS": str(calls)}, ranks=8, bare=bare)
        (same_on_all_ranks,) = set(re.findall(r"bits=(\d+)", job.stdout))
        return same_on_all_ranks

    plain = bits({}, 3, bare=True)
    bits(ALL, 50)
    assert bits(EXACT, 3) == plain
    assert plain != bits(ALL, 3) == bits(ALL, 3)


@pytest.mark.mpis("ompi4")
def test_tune_measures_them_without_a_program(bed):
    on_hosts(bed)
    command = ["tune", "--collectives", "--", *bed.launcher(), "-n", "3"]
    tuned = bed.tool(*command, env=UNTUNED | yielding(bed))
    assert tuned.status == 0, tuned
    for function in EVERY_ALGORITHM:
        assert re.search(rf"^{function} +\d+ +[\d.,]+ us +\w", tuned.stdout, re.MULTILINE), tuned
    assert "collectives of 3 ranks on 2 host(s)" in bed.tool("cache", "list").stdout


@pytest.mark.mpis("ompi4")
def test_lammps_computes_the_same_with_every_algorithm(bed):
    on_hosts(bed)
    bed.app = "lmp"
    arguments = "-in /usr/share/lammps/examples/melt/in.melt -log none"
    bare = bed.launch(arguments, yielding(bed), 4, bare=True)
    job = bed.launch(arguments, yielding(bed) | EXACT | ROTATE, 4)
    steps = [re.findall(r"^ +\d+ +[-\d. ]+$", one.stdout, re.MULTILINE) for one in (bare, job)]
    assert len(steps[0]) == 6 and steps[0] == steps[1]
    assert job.status == 0 and "by host" in algorithms(job)["MPI_Allreduce"], job
