"""The stall watchdog, and `mpitune status`."""

import re

import pytest

from conftest import one_mpi
from harness.bed import WORK
from harness.cluster import wait_until

QUICK = {"MPITUNE_STALL_TIMEOUT": "2"}
ABORT = QUICK | {"MPITUNE_ON_HANG": "abort"}
# The daemons may be using a network that fails, and move to another after 20 s.
ABORT_LATE = ABORT | {"MPITUNE_STALL_TIMEOUT": "28"}


UNTUNED = {"MPITUNE_STALL_TIMEOUT": "1", "MPITUNE_TUNE": "off", "OMPI_MCA_pml": "ob1"}


@pytest.fixture
def waits(bed):
    bed.app = bed.build("waits.c", "waits", "-pthread")
    return bed


def test_a_cycle_is_named_apart_from_those_behind_it(waits):
    job = waits.launch("cycle", UNTUNED, ranks=3)
    assert job.status == 87 and job.finding("deadlock")["ranks"] == [0, 1], job
    assert "with tag 8 or a message from rank 0 with tag 9" in job.stderr and "cycle (waits.c:" in job.stderr


@one_mpi
def test_threads_make_no_false_deadlock(waits):
    job = waits.launch("rescued", UNTUNED | {"THREAD_LEVEL": "multiple"})
    assert job.completed and job.printed == ["stall", "stall-cleared"], job


@one_mpi
@pytest.mark.unsanitized  # MPICH spins on a mutex, and TSan's frames inside the call look like a callback
def test_threads_hide_no_true_deadlock(waits):
    assert waits.launch("joined", UNTUNED | {"THREAD_LEVEL": "multiple"}).finding("deadlock")["ranks"] == [0, 1]


@pytest.mark.mpis("ompi4")
def test_a_polling_loop_that_gets_nowhere(waits):
    job = waits.launch("polling", UNTUNED)
    assert job.completed and job.finding("stall")["ranks"] == [1] and "polling in MPI_Test" in job.stderr, job


@one_mpi
def test_local_calls_are_no_stall(waits):
    job = waits.launch("packing", UNTUNED, ranks=1)
    assert job.completed and not job.printed, job


def test_collectives_that_differ_or_are_left_out(waits):
    job = waits.launch("mismatch", UNTUNED)
    assert job.status == 87 and "function" in job.finding("collective-mismatch")["message"], job
    assert len(set(re.findall(r"at mismatch \(waits\.c:(\d+)", job.stderr))) == 2
    job = waits.launch("lone-window", UNTUNED)
    assert job.finding("collective-mismatch")["ranks"] == [1] and job.finding("job-ended"), job
    # Open MPI 4's launcher at times crashes when it ends a job with a rank inside MPI_Finalize.
    assert job.status == 87 or "/usr/bin/mpiexec.openmpi(" in job.stderr, job


@pytest.mark.mpis("ompi4")
def test_matching_requests_on_a_dead_network_are_no_deadlock(waits):
    waits.firewalled_hosts()
    job = waits.launch("exchange", UNTUNED | {"MPITUNE_ON_HANG": "abort"})
    assert job.printed == ["transport-stall", "job-ended"] and "node1, node2" in job.stderr, job


@one_mpi
def test_status_shows_a_running_job_and_leaves_it_alone(waits):
    waits.two_hosts()
    folder = waits.scratch / "results"
    finish = waits.start([*waits.launcher(), "-n", "2", *waits.rank("held")], {"MPITUNE_DIR": str(folder)})
    waits.wait_for_output("@init 0/2")
    wait_until(lambda: "others wait for rank 1" in waits.tool("status", folder).stdout, "the status to show it")
    shown = waits.tool("status", folder).stdout
    assert re.search(r"rank 0 on node1, in MPI_Barrier", shown) and "held_by_test (waits.c:" in shown, shown
    (waits.scratch / "go-on").touch()
    job = finish()
    assert job.completed and job.quiet, job
    after = waits.tool("status", folder)
    assert after.status == 1 and "the job has ended" in after.stderr, after


def test_a_straggler_is_named_and_not_ended(bed):
    job = bed.launch("straggle", QUICK)
    assert job.completed and job.finding("stall")["ranks"] == [1] and job.finding("stall-cleared"), job
    assert "straggle (app.c:" in job.stderr


def test_a_deadlock_is_ended_and_not_blamed_on_the_transport(bed):
    bed.two_hosts()
    job = bed.launch("deadlock", QUICK)
    assert job.status == 87 and job.printed == ["deadlock", "job-ended"] and job.calls("MPI_Recv") == 2, job
    again = bed.launch()
    assert again.completed and again.quiet and again.report["tuning"]["source"] == "cache", again


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_stall_is_explained_although_the_daemons_used_the_network_that_has_failed(bed):
    bed.two_hosts()
    bed.cluster.add_network("campus", 0)
    bed.cluster.firewall(1, "th dport 20200-20209 drop")
    env = UNTUNED | ABORT_LATE | {"OMPI_MCA_btl_tcp_if_include": "campus", "MPITUNE_PORTS": "20200-20209"}
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank(f"sum pause {WORK}", env)])
    bed.wait_for_output("@sum 0/2")
    assert "10.0.0.1:2020" in bed.cluster.sh("ss -Htn state established", "node2")
    bed.cluster.lift_firewall()
    bed.cluster.firewall(0)
    (bed.scratch / "go-on").touch()
    job = finish()
    assert job.status == 87 and job.finding("transport-stall")["hosts"] == ["node1", "node2"], job


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_transport_that_stalls_in_two_jobs_is_avoided_next_time(bed):
    bed.two_hosts()
    bed.cluster.add_network("campus", 0)
    env = ABORT_LATE | {"OMPI_MCA_btl_tcp_if_include": "campus"}
    for _ in range(2):
        finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank(f"sum pause {WORK}", env)])
        bed.wait_for_output("@sum 0/2")
        bed.cluster.firewall(0)
        (bed.scratch / "go-on").touch()
        job = finish()
        assert job.status == 87 and job.finding("transport-stall")["hosts"] == ["node1", "node2"], job
        assert "transport-fallback" not in job.printed, job
        (bed.scratch / "go-on").unlink()
        bed.cluster.lift_firewall()  # so that no trial and no probe can see the fault
    again = bed.launch(WORK, env)
    assert again.completed and "an earlier start stalled" in again.finding("transport-fallback")["message"], again
    assert again.report["transport"]["inter_node"] == "ob1/tcp on inner"
