"""Jobs that are spawned, and programs that start with a session or with the tool interface."""

import json

import pytest

from harness.bed import BARE_LIMIT, only
from harness.cluster import wait_until


@pytest.fixture
def starts(bed):
    bed.app = bed.build("starts.c", "starts")
    return bed


@pytest.fixture
def spawner(bed):
    bed.app = bed.build("spawn_and_merge.c", "spawn_and_merge")
    return bed


def launch_each(bed, first, second, env=None):
    return bed.run(
        [*bed.launcher(), "-n", "1", *bed.rank(first, env), ":", "-n", "1", *bed.rank(second, env)], limit=40
    )


def under_run(bed, ranks, *arguments):
    """The children get the library too, except from Open MPI 5."""
    return [bed.prefix / "bin/mpitune", "run", *bed.launcher(), "-n", str(ranks), bed.app, *arguments]


@pytest.mark.mpis("ompi5", "mpich5")
def test_a_session_and_the_tool_interface_come_after_the_verdict(starts):
    fault = starts.absent_provider()
    assert starts.repaired("session", fault).report["tuning"]["source"] == "trials"
    for steps in ("tool world", "session session"):
        job = starts.launch(steps, fault)
        assert job.completed and job.printed == ["transport-fallback"], job
        assert job.report["tuning"]["source"] == "cache" and job.calls("MPI_Allreduce") >= 2


def test_a_program_that_uses_only_the_tool_interface(starts):
    job = starts.launch("tool")
    assert job.completed and not job.stderr and not job.folder.exists(), job
    starts.assert_nothing_is_left()


@pytest.mark.mpis("mpich4")
@pytest.mark.waits
def test_a_rank_that_is_slow_between_the_tool_interface_and_the_init_is_waited_for(starts):
    job = launch_each(starts, "tool world", "tool sleep world", {"MPITUNE_INIT_TIMEOUT": "1"})
    assert job.completed and job.finding("ranks-absent")["ranks"] == [1] and "init-hang" not in job.printed, job


@pytest.mark.mpis("ompi5")
@pytest.mark.waits
def test_a_session_does_not_wait_long_for_a_rank_that_starts_its_own_later(starts):
    """Open MPI's own session then waits for that rank, with or without mpitune."""
    signal = starts.scratch / "start-now"
    late = starts.rank("await-signal own-session", {"SIGNAL_FILE": str(signal)})
    finish = starts.start([*starts.launcher(), "-n", "1", *starts.rank("own-session"), ":", "-n", "1", *late])
    wait_until(lambda: "within 3 s" in (starts.scratch / "job1.err").read_text(), "the roll call to end", 30)
    signal.touch()
    job = finish(40)
    assert job.completed and job.quiet and job.printed == ["ranks-absent"], job


@pytest.mark.mpis("ompi5")
def test_ranks_compare_their_calls_whichever_way_each_has_started(starts):
    job = launch_each(starts, "session-and-world", "world", {"MPITUNE_CHECK": "strict", "MPITUNE_TUNE": "off"})
    assert job.completed and job.quiet, job


@pytest.mark.mpis("ompi4", "mpich5", "impi")
@pytest.mark.unsanitized
def test_a_spawned_job_inherits_the_verdict(spawner):
    spawner.firewalled_hosts()
    fault = only("campus") | {"SPAWN_HOST": "node2"}
    job = spawner.run(under_run(spawner, 2), fault, limit=40)
    assert job.completed and job.printed == ["transport-fallback"], job
    spawner.assert_no_process_is_left()
    (report,) = job.folder.glob("spawned-*/report.json")
    tuning = json.loads(report.read_text())["tuning"]
    assert (tuning["source"], tuning["candidate"]) == ("parent", job.report["tuning"]["candidate"])


@pytest.mark.mpis("ompi4")
def test_a_window_that_spans_two_jobs(spawner):
    """Here a job of one rank has no windows as configured. The child lacks the library."""
    spawner.cluster.add_hosts(1)
    spawner.cluster.add_network("inner", 1, control=True)
    assert spawner.launch("allocate", ranks=1, bare=True).completed
    for job in (spawner.launch("allocate", ranks=1), spawner.repaired("create", ranks=1)):
        assert job.completed and job.quiet, job


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
@pytest.mark.unsanitized
def test_a_spawn_across_a_firewalled_network_is_explained(spawner):
    spawner.firewalled_hosts()
    env = {"SPAWN_HOST": "node2", "MPITUNE_STALL_TIMEOUT": "4"}
    assert not spawner.launch("", env, ranks=1, bare=True, limit=BARE_LIMIT).completed
    spawner.end_jobs()
    job = spawner.launch("", env | {"MPITUNE_ON_HANG": "abort"}, ranks=1, limit=40)
    finding = job.finding("transport-stall")
    assert "over campus gets no answer" in finding["message"] and "stall" not in job.printed, job
    command = ["sh", "-c", finding["remedy"] + '\nexec "$@"', "sh", *under_run(spawner, 1)]
    assert spawner.run(command, {"SPAWN_HOST": "node2"}, ranks=1).completed
