"""Faults that users have reported in public, each reproduced with a program of ours. The ids are GitHub issues."""

import os

import pytest

from conftest import one_mpi
from harness.bed import BARE_LIMIT
from harness.endings import SOON, fails_under_run, line_of, text_of, use_endings

open_mpi = pytest.mark.mpis("ompi4")


@pytest.mark.unsanitized
@pytest.mark.waits
@one_mpi
@pytest.mark.parametrize(
    ("step", "name", "words"),
    [
        pytest.param("send-both", "deadlock", "MPI_Send waits for rank", id="open-mpi/ompi 1669"),
        pytest.param("skip-write", "stall", "this call is collective", id="h5py/h5py 965"),
        pytest.param("illegal-instruction", "rank-died", "this host's processor", id="QMCPACK/qmcpack 2096"),
        pytest.param("large-tag", "invalid-argument", "MPI_TAG_UB", id="cb-geo/mpm 620"),
        pytest.param("count-overflow", "invalid-argument", line_of("(int)bytes"), id="merthidayetoglu/CommBench 2"),
    ],
)
def test_the_program_is_at_fault(bed, step, name, words):
    use_endings(bed)
    job = fails_under_run(bed, step, SOON)
    assert words in text_of(job, name), job


@one_mpi
def test_a_library_has_finalized_already(bed):
    """eth-cscs/COSMA 46"""
    use_endings(bed)
    job = fails_under_run(bed, "finalize-early")
    assert job.printed == ["invalid-argument"] and "called after MPI_Finalize" in job.stderr, job


@pytest.mark.unsanitized
@one_mpi
def test_shared_memory_is_full_in_a_container(bed):
    """GlobalArrays/ga 254"""
    use_endings(bed)
    bed.cluster.sh("mount -o remount,size=64m /dev/shm")
    assert "--shm-size" in text_of(fails_under_run(bed, "fill-shm"), "limit-reached")


@pytest.mark.waits
@one_mpi
def test_a_rank_waits_for_input(bed):
    """Amber-MD/cpptraj 709"""
    use_endings(bed)
    os.mkfifo(bed.scratch / "terminal")
    job = fails_under_run(bed, "read-input", SOON, outside=["sh", "-c", 'exec "$@" <>terminal', "sh"])
    assert "waits for input" in text_of(job, "stall"), job


@pytest.mark.unsanitized
@pytest.mark.waits
@open_mpi
def test_one_python_rank_raises_an_exception(bed):
    """mphowardlab/relentless 221"""
    script = bed.scratch / "fails.py"
    script.write_text("from mpi4py import MPI\nassert MPI.COMM_WORLD.rank != 0\nMPI.COMM_WORLD.Barrier()\n")
    bed.app = "/usr/bin/python3"
    job = fails_under_run(bed, str(script), SOON)
    assert "python -m mpi4py" in job.finding(job.printed[0])["remedy"], job


@open_mpi
def test_there_are_not_enough_slots(bed):
    """open-mpi/ompi 8955"""
    use_endings(bed)
    job = fails_under_run(bed, "sum", launcher=[bed.mpi.tool("mpiexec"), "-H", "localhost:1"])
    assert "--oversubscribe" in job.finding("launcher-failed")["remedy"], job


@open_mpi
def test_the_launcher_refuses_root(bed):
    """parthenon-hpc-lab/parthenon 128"""
    use_endings(bed)
    del bed.env["OMPI_ALLOW_RUN_AS_ROOT"]
    assert "OMPI_ALLOW_RUN_AS_ROOT=1" in fails_under_run(bed, "sum").finding("launcher-failed")["remedy"]


@one_mpi
def test_a_library_is_not_found(bed):
    """aws/aws-parallelcluster 1418"""
    library = bed.build("other_mpis_library.c", "libunfound.so", "-shared", "-fPIC")
    use_endings(bed, f"-L{os.path.dirname(library)}", "-Wl,--no-as-needed", "-lunfound", name="lacks-a-library")
    text = text_of(fails_under_run(bed, "sum"), "launcher-failed")
    assert "libunfound.so" in text and "LD_LIBRARY_PATH" in text


@open_mpi
def test_another_host_does_not_find_the_launcher_s_daemon(bed):
    """open-mpi/ompi 599"""
    bed.two_hosts()
    use_endings(bed)
    assert bed.launch("sum", bare=True, limit=8 * BARE_LIMIT).completed
    job = fails_under_run(bed, "sum", launcher=[*bed.launcher(), "--mca", "orte_launch_agent", "/elsewhere/orted"])
    assert "same path on all hosts" in job.finding("launcher-failed")["remedy"], job
