"""A host's helper holds a copy of a rank's stderr, for which launchers wait. The job ends whatever becomes of it."""

import os
import signal

import pytest

from conftest import one_mpi
from harness.cluster import wait_until

pytestmark = pytest.mark.waits


def start_paused(bed, steps, env=None):
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank(f"pause {steps}", env)])
    bed.wait_for_output("@init 0/2")
    bed.wait_for_output("@init 1/2")
    return finish


def stuck_at(bed, place):
    """The environment with which the host's helper gets stuck."""
    bed.preload_in_helper("daemon", bed.build("stuck_helper.c", "stuck_helper.so", "-shared", "-fPIC"))
    return {"STUCK_AT": place}


@one_mpi
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["gone", "stuck"])
def test_a_lost_helper_does_not_hold_up_a_full_trace(bed, fate):
    finish = start_paused(bed, "many", {"MPITUNE_TRACE": "full"})
    bed.send_signal(bed.pids_of("mpitune-helper"), fate)
    (bed.scratch / "go-on").touch()
    job = finish()
    assert job.completed and job.printed == ["feature-off"], job
    bed.assert_no_process_is_left()


@one_mpi
@pytest.mark.unsanitized
def test_a_helper_s_child_is_stopped_before_it_has_let_go_of_stderr(bed, own_prefix):
    finish = start_paused(bed, "many", stuck_at(bed, "child") | {"MPITUNE_TRACE": "full"})
    (bed.scratch / "go-on").touch()
    job = finish()
    assert job.completed and job.printed == ["feature-off"], job
    bed.assert_no_process_is_left()


@pytest.mark.mpis("ompi4", "ompi5", "mpich4")
def test_a_stopped_helper_still_writes_the_results_of_a_killed_job(bed):
    finish = start_paused(bed, "sum")
    bed.send_signal(bed.pids_of("mpitune-helper"), signal.SIGSTOP)
    os.kill(bed.pids_of("app")[0], signal.SIGKILL)
    job = finish()
    bed.assert_no_process_is_left()
    assert job.status not in (None, 0) and job.report["job"]["outcome"] == "killed", job


@one_mpi
@pytest.mark.unsanitized
@pytest.mark.parametrize("place", ["loading", "folder"])
def test_a_helper_that_blocks_at_its_start_costs_only_notes(bed, own_prefix, place):
    job = bed.launch("sum", stuck_at(bed, place))
    assert job.completed and set(job.printed) == {"feature-off"}, job
    if place != "loading":  # none of its own code has run there, so it ends only when the file system lets it
        bed.assert_no_process_is_left()


@one_mpi
@pytest.mark.unsanitized
def test_a_blocked_helper_does_not_hold_up_a_killed_job(bed, own_prefix):
    finish = start_paused(bed, "sum", stuck_at(bed, "work"))
    jam = bed.scratch / "jam"
    jam.touch()
    wait_until(lambda: not jam.exists(), "the helper to block")
    os.kill(bed.pids_of("app")[0], signal.SIGKILL)
    job = finish()
    assert job.status not in (None, 0) and job.printed == ["feature-off"] and "is stuck" in job.stderr, job
    bed.assert_no_process_is_left()
