"""The stall timer on blocking calls."""

import pytest

from harness.bed import WORK

QUICK = {"MPITUNE_STALL_TIMEOUT": "2"}
ABORT = QUICK | {"MPITUNE_ON_HANG": "abort"}


def test_a_straggler_is_named_and_not_ended(bed):
    job = bed.launch("straggle", QUICK)
    assert job.completed and job.finding("stall")["ranks"] == [1] and job.finding("stall-cleared"), job
    assert "straggle (app.c:" in job.stderr


def test_a_deadlock_is_ended_if_asked_and_not_blamed_on_the_transport(bed):
    bed.two_hosts()
    job = bed.launch("deadlock", ABORT)
    assert job.status == 87 and job.printed == ["stall", "job-ended"] and job.calls("MPI_Recv") == 2, job
    again = bed.launch()
    assert again.completed and again.quiet and again.report["tuning"]["source"] == "cache", again


@pytest.mark.mpis("ompi4")
def test_a_transport_that_stalls_in_the_job_is_avoided_next_time(bed):
    bed.two_hosts()
    bed.cluster.add_network("campus", 0)
    env = ABORT | {"OMPI_MCA_btl_tcp_if_include": "campus"}
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank(f"sum pause {WORK}", env)])
    bed.wait_for_output("@sum 0/2")
    bed.cluster.firewall(0)
    (bed.scratch / "go-on").touch()
    job = finish()
    assert job.status == 87 and job.finding("transport-stall")["hosts"] == ["node1", "node2"], job
    bed.cluster.lift_firewall()  # so that no trial and no probe can see the fault
    again = bed.launch(WORK, env)
    assert again.completed and "an earlier start stalled" in again.finding("transport-fallback")["message"], again
    assert again.report["transport"]["inter_node"] == "ob1/tcp on inner"
