"""A job that is ended from outside, loses a rank or a host, or runs out of something gets one finding that says so."""

import signal
import time
from pathlib import Path

import pytest

from conftest import one_mpi
from harness.bed import AS_NOBODY, FULL, UNTUNED
from harness.endings import SOON, fails_under_run, line_of, start_under_run, text_of, use_endings
from harness.mpis import DEBIAN


def await_ranks(bed, seconds):
    bed.wait_for_output("@init 0/2")
    bed.wait_for_output("@init 1/2")
    time.sleep(seconds)


def processes_on(bed, host):
    network = Path(f"/proc/{bed.cluster.pids[host]}/ns/net").readlink()
    return [pid for pid in bed.cluster.processes() if Path(f"/proc/{pid}/ns/net").readlink() == network]


@pytest.mark.waits
@pytest.mark.parametrize(
    ("step", "name", "ranks"),
    [("deadlock", "deadlock", [0, 1]), ("straggle", "stall", [1]), ("loop", "job-interrupted", [])],
)
def test_a_cancelled_job_says_what_it_was_waiting_for(bed, step, name, ranks):
    bed.two_hosts()
    use_endings(bed)
    finish = start_under_run(bed, step)
    await_ranks(bed, 4)
    bed.cluster.started[-1].terminate()
    job = finish(30)
    assert job.printed == [name] and job.finding(name)["ranks"] == ranks, job
    assert "ended by SIG" in text_of(job, name) and "STALL_TIMEOUT" not in job.stderr


@one_mpi
@pytest.mark.waits
@pytest.mark.parametrize(
    ("step", "name", "env"),
    [("deadlock", "deadlock", UNTUNED), ("deadlock", "deadlock", FULL), ("mismatch", "collective-mismatch", UNTUNED)],
    ids=["deadlock", "deadlock in a full trace", "mismatch"],
)
def test_a_job_that_is_killed_whole_is_explained_from_its_journals(bed, step, name, env):
    bed.two_hosts()
    use_endings(bed)
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank(step, env)])
    await_ranks(bed, 6)
    bed.send_signal(bed.pids_of("mpitune-helper"), signal.SIGKILL)
    bed.end_jobs()
    job = finish(30)
    assert name in bed.tool("report", job.folder).stdout
    (found,) = (finding for finding in job.report["findings"] if finding["severity"] == "error")
    assert found["id"] == name and "endings.c" in str(found["evidence"]), found


@one_mpi
@pytest.mark.waits
def test_the_stacks_that_status_has_read_are_kept(bed):
    use_endings(bed)
    finish = start_under_run(bed, "straggle")
    run = bed.cluster.started[-1]
    await_ranks(bed, 3)
    assert "straggle" in bed.tool("status", bed.scratch / "job1").stdout
    run.terminate()
    assert line_of("sleep(1)") in text_of(finish(30), "stall")


@pytest.mark.unsanitized
@pytest.mark.mpis(*DEBIAN, "ompi5", "impi")
def test_a_crash_is_named_with_its_stack_and_the_mpi_s_backtrace_still_appears(bed):
    bed.two_hosts()
    use_endings(bed)
    bare = bed.launch("crash", bare=True)
    job = start_under_run(bed, "crash")(30)
    text = text_of(job, "rank-died")
    assert job.printed == ["rank-died"] and job.finding("rank-died")["ranks"] == [1], job
    # Open MPI 5 gives 14 if it first hears that the other rank has lost its connection, with or without mpitune.
    assert job.status == bare.status or (bed.mpi.name == "ompi5" and {job.status, bare.status} == {14, 139}), job
    assert "SIGSEGV" in text and line_of("*nowhere = 1") in text and line_of("MPI_Allreduce") in text
    for sign in ("Process received signal", "==== backtrace"):
        assert (sign in job.stderr) == (sign in bare.stderr)


@pytest.mark.unsanitized
@one_mpi
def test_a_fault_above_the_stack_is_no_stack_overflow(bed):
    use_endings(bed)
    job = fails_under_run(bed, "crash-below-null")
    assert job.printed == ["rank-died"] and line_of("nowhere[-64]") in text_of(job, "rank-died"), job


@pytest.mark.unsanitized
@one_mpi
def test_the_program_s_own_handler_stays(bed):
    use_endings(bed)
    job = fails_under_run(bed, "crash-with-handler")
    assert "the program's own handler" in job.stdout and job.finding("rank-died")["ranks"] == [1], job


@pytest.mark.parametrize(
    ("step", "name", "words"),
    [("exit", "rank-died", "exited with status 3"), ("abort", "job-aborted", line_of("MPI_Abort"))],
    ids=["exit", "abort"],
)
def test_a_rank_that_leaves_is_named(bed, step, name, words):
    use_endings(bed)
    job = fails_under_run(bed, step)
    assert job.printed == [name] and job.finding(name)["ranks"] == [1] and words in text_of(job, name), job


@pytest.mark.mpis("ompi4", "mpich5")
@pytest.mark.parametrize("mode", ["on", "observe"])
def test_an_abort_on_another_host_is_named(bed, mode):
    """MPICH 5 returns from MPI_Abort, and its launcher exits while the second host's journal is on its way."""
    bed.two_hosts()
    use_endings(bed)
    for _ in range(1 if bed.mpi.is_open_mpi else 5):
        job = start_under_run(bed, "abort", {"MPITUNE_MODE": mode})(30)
        assert job.printed == ["job-aborted"] and job.finding("job-aborted")["hosts"] == ["node2"], job


@pytest.mark.waits
@pytest.mark.mpis()
@pytest.mark.parametrize(
    ("bed", "step"), [("ompi4", "outgrow"), ("mpich4", "outgrow"), ("ompi4", "killed")], indirect=["bed"]
)
def test_memory_is_blamed_for_a_kill_only_if_the_rank_was_growing(bed, step):
    bed.two_hosts()
    use_endings(bed)
    job = start_under_run(bed, step)(30)
    assert job.finding("rank-died")["ranks"] == [1], job
    assert ("memory ran out" in text_of(job, "rank-died")) == (step == "outgrow"), job


@one_mpi
@pytest.mark.waits
@pytest.mark.parametrize("lost", ["power", "daemon"])
def test_a_lost_host_is_told_from_one_whose_daemon_is_silent(bed, lost):
    bed.two_hosts()
    use_endings(bed)
    env = UNTUNED | {"MPITUNE_STALL_TIMEOUT": "3"}
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("loop", env)])
    await_ranks(bed, 0.5)
    if lost == "power":
        bed.cluster.sh("ip link set p1-2 nomaster", "head")
    bed.send_signal(processes_on(bed, "node2"), signal.SIGSTOP)
    errors = bed.scratch / "job1.err"
    for _ in range(400):
        if ("job-ended" if lost == "power" else "[stall]") in errors.read_text():
            break
        time.sleep(0.1)
    job = finish(0.1)
    assert job.printed == (["host-lost", "job-ended"] if lost == "power" else ["stall"]), job
    assert "node2" in job.stderr and (lost == "daemon" or "STALL_TIMEOUT" not in job.stderr)


@pytest.mark.mpis("mpich4", "mpich5")
@pytest.mark.parametrize(
    ("step", "site", "remedy"),
    [("leak-communicators", "/* leaked */", "MPI_Comm_free"), ("leak-windows", "MPI_Win_create", "MPI_Win_free")],
    ids=["communicators", "windows"],
)
def test_communicators_run_out(bed, step, site, remedy):
    use_endings(bed)
    job = start_under_run(bed, step)(30)
    text = text_of(job, "limit-reached")
    assert job.printed == ["limit-reached"] and line_of(site) in text and remedy in text, job


@pytest.mark.unsanitized
@one_mpi
@pytest.mark.parametrize(
    ("step", "limit", "remedy"),
    [
        ("leak-files", "--nofile=500:4096", "ulimit -n"),
        ("reserve-memory", "--as=4000000000", "ulimit -v"),
        ("overflow-stack", "--stack=8388608", "ulimit -s"),
    ],
)
def test_a_limit_is_reached(bed, step, limit, remedy):
    use_endings(bed)
    job = fails_under_run(bed, step, wrap=["prlimit", limit])
    assert job.printed == ["limit-reached"] and job.finding("limit-reached")["ranks"] == [1], job
    assert remedy in job.finding("limit-reached")["remedy"]


@pytest.mark.unsanitized
@pytest.mark.waits
@pytest.mark.mpis("ompi4")
def test_a_rank_that_cannot_accept_a_connection_gets_more_descriptors(bed):
    bed.two_hosts()
    use_endings(bed)
    quiet = ["prlimit", "--nofile=200:4096", "sh", "-c", 'exec "$@" 2>/dev/null', "sh"]  # Open MPI floods stderr
    job = fails_under_run(bed, "connect-without-descriptors", {"MPITUNE_STALL_TIMEOUT": "2"}, wrap=quiet)
    assert job.completed, job


@pytest.mark.unsanitized
@pytest.mark.root
@one_mpi
def test_processes_run_out(bed, own_prefix):
    use_endings(bed)
    bed.app = bed.cluster.sh(f"chmod 777 . tmp; cp {bed.app} .; realpath endings").strip()
    job = fails_under_run(bed, "start-threads", outside=[*AS_NOBODY, "prlimit", "--nproc=100:400"])
    assert "ulimit -u" in job.finding("limit-reached")["message"], job


@pytest.mark.waits
@pytest.mark.mpis("ompi4")
def test_a_hung_spawn_gets_a_remedy_of_its_own(bed):
    use_endings(bed)
    job = fails_under_run(bed, "spawn-no-mpi", SOON)
    assert "calls MPI_Init" in job.finding("stall")["remedy"], job


@pytest.mark.parametrize("failure", ["after MPI_Finalize", "no MPI program"])
@one_mpi
def test_the_last_resort_is_one_finding(bed, failure):
    use_endings(bed)
    script = '"$@"; exit 5' if failure == "after MPI_Finalize" else "exit 5"
    job = start_under_run(bed, "sum", wrap=["sh", "-c", script, "sh"])(30)
    assert job.status == 5 and job.printed == ["job-failed" if failure == "after MPI_Finalize" else "launcher-failed"]


@one_mpi
def test_in_observe_the_launcher_is_not_blamed_for_ranks_that_left_no_folder(bed):
    use_endings(bed)
    job = start_under_run(bed, "sum", {"MPITUNE_MODE": "observe"}, wrap=["sh", "-c", '"$@"; exit 5', "sh"])(30)
    assert job.status == 5 and job.printed == ["job-failed"] and "MPI_Init" not in job.stderr, job


@one_mpi
def test_in_observe_a_death_leaves_a_report(bed):
    use_endings(bed)
    job = bed.launch("exit", {"MPITUNE_MODE": "observe"})
    assert [finding["id"] for finding in job.findings] == ["rank-died"], job
