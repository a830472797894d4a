"""MPI 5's standard ABI, and MPIs of which mpitune knows nothing but the ABI."""

import re
import shutil

import pytest

from conftest import one_mpi
from harness.bed import FULL, UNTUNED, WORK, only
from harness.mpis import OLD, STANDARD_ABI

pytestmark = pytest.mark.unsanitized
STRICT = FULL | {"MPITUNE_CHECK": "strict"}
CRAY = "MPI VERSION    : CRAY MPICH version 8.1.28.2 (ANL base 3.4a2)\nMPI BUILD INFO : Wed Nov 15 21:59 2023\n"


@pytest.mark.mpis(*STANDARD_ABI)
def test_the_standard_abi_is_tuned_and_traced(bed):
    bed.firewalled_hosts()
    job = bed.repaired(f"{WORK} window", only("campus") | {"APP_THREADS": "1", "MPITUNE_TRACE": "full"})
    assert job.printed == ["transport-fallback"] and job.report["transport"]["inter_node"].endswith(" on inner"), job
    sent, received = (
        sorted(re.findall(rf"^MPI_I?{end} .*Length: (\d+)", job.events, re.M)) for end in ("SEND", "RECV")
    )
    assert job.calls("MPI_Allreduce") == 2 and sent and sent == received


@pytest.mark.mpis(*STANDARD_ABI, *OLD)
def test_wildcards_are_read_in_the_mpis_own_terms(bed):
    bed.app = bed.build("wildcards.c", "wildcards")
    job = bed.launch("any", STRICT)
    assert job.completed and job.quiet and re.search(r"^MPI_IRECV .*Tag: 5, Length: 12", job.events, re.M), job
    wrong = -1 if bed.mpi.name in STANDARD_ABI else -2
    job = bed.launch("other-abis-any-tag", UNTUNED)
    assert job.completed and f"tag is {wrong}" in job.finding("invalid-argument")["message"], job


@pytest.mark.mpis("mpich5-abi", *OLD)
@pytest.mark.waits
def test_a_deadlock_between_hosts_is_proven(bed):
    bed.two_hosts()
    job = bed.launch("deadlock", UNTUNED | {"MPITUNE_STALL_TIMEOUT": "1"}, limit=40)
    assert job.status == 87 and job.finding("deadlock")["ranks"] == [0, 1], job


@pytest.mark.mpis(*OLD)
def test_an_old_release_is_checked_and_not_tuned(bed):
    job = bed.launch(f"{WORK} collectives window", {"MPITUNE_CHECK": "strict", "MPITUNE_TRACE": "full"})
    assert job.completed and job.printed == ["feature-off"] and not job.trials, job
    assert job.report["job"]["mpi"] in job.finding("feature-off")["message"] and job.calls("MPI_Win_create") == 2


def passing_for(bed, text):
    return {
        "LD_PRELOAD": bed.build("other_vendor.c", "libother.so", "-shared", "-fPIC", "-Wl,--no-as-needed"),
        "VERSION_TEXT": text,
    }


@one_mpi
def test_another_vendors_mpich_is_watched_across_hosts_without_its_launcher(bed):
    bed.two_hosts()
    env = passing_for(bed, CRAY)
    # Its own calls of PMPI_ functions must not be taken for the program's.
    env["LD_PRELOAD"] += (
        f" {shutil.copy(next(bed.mpi.home.glob('lib/*/libmpich.so.12')), bed.scratch / 'libmpi_gnu_123.so.12')}"
    )
    bed.app = bed.build("misuse.c", "misuse", "-pthread")
    job = bed.launch("root", env | {"MPITUNE_CHECK": "strict", "WRONG": "1"}, limit=30)
    assert job.status == 86 and "differ in the root" in job.finding("collective-mismatch")["message"], job
    assert job.report["job"]["mpi"] == "Cray MPICH 8.1.28.2" and not job.trials


@pytest.mark.mpis("ompi5")
def test_a_release_that_is_yet_to_come(bed):
    job = bed.launch(WORK, passing_for(bed, "Open MPI v6.0.0, package: Open MPI") | FULL)
    assert job.completed and job.quiet and job.calls("MPI_Allreduce") == 2, job


@pytest.mark.mpis("mpich4", "ompi5")
def test_an_mpi_that_fails_the_verification_is_passed_through(bed):
    env = passing_for(bed, "Another MPI 1.0") | {"OTHER_STATUS": "1", "MPITUNE_CHECK": "strict"}
    job = bed.launch(f"{WORK} handled-error", env)
    assert job.completed and job.printed == ["feature-off"] and "its MPI_Status differs" in job.stderr, job
    bed.assert_nothing_is_left()
    assert not job.folder.exists()
