"""Start-ups that cannot succeed must be explained once, and leave a trace."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness.bed import BARE_LIMIT, UNTUNED
from harness.cluster import wait_until
from harness.mpis import DEBIAN, EXTRA, Mpi

QUICK_END = {"MPITUNE_INIT_TIMEOUT": "2", "MPITUNE_ON_HANG": "abort"}


def has_loaded(pid, library):
    try:
        return library in Path(f"/proc/{pid}/maps").read_text()
    except OSError:  # a rank's short-lived child has its name
        return False


@pytest.mark.mpis(*DEBIAN, *EXTRA)
@pytest.mark.waits
def test_a_rank_that_never_arrives(bed):
    job = bed.run([*bed.launcher(), "-n", "3", *bed.rank("sum", QUICK_END), ":", "-n", "1", "sleep", "600"], ranks=4)
    assert job.status == 87 and job.finding("ranks-absent")["ranks"] == [3], job
    assert job.finding("job-ended") and job.report["job"]["outcome"] == "hung" and job.calls("MPI_Init") == 3


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_hang_on_one_host_is_explained_once_for_the_job(bed):
    bed.two_hosts()
    sound = bed.stuck_provider() | UNTUNED | QUICK_END | {"STUCK_ONLY_IN": "nobody"}
    stuck = sound | {"STUCK_ONLY_IN": "app"}

    def command(bare):
        ranks = [["-n", "1", *bed.rank("sum", env, bare=bare), ":"] for env in (sound, stuck, sound)]
        return [*bed.launcher(), *(word for rank in ranks for word in rank)][:-1]

    assert bed.run(command(bare=True), limit=BARE_LIMIT).status is None
    job = bed.run(command(bare=False), ranks=3)
    finding = job.finding("init-hang")
    assert job.status == 87 and finding["ranks"] == [1] and "libfabric" in finding["message"], job
    assert re.search(r"stuck_getinfo \(stuck_provider\.c:\d+\)", job.stderr) and "ranks 0,2 on" in job.stderr
    assert job.calls("MPI_Init") == 3 and job.events.count('"unfinished"') >= 3
    bed.assert_nothing_is_left()


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_auto_ends_a_start_up_hang_after_five_timeouts(bed):
    job = bed.launch("sum", bed.stuck_provider() | UNTUNED | {"MPITUNE_INIT_TIMEOUT": "1"})
    assert job.status == 87 and job.printed == ["init-hang", "job-ended"], job


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_starts_that_are_cancelled_say_nothing_against_the_transport(bed):
    chosen = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "OMPI_MCA_mtl_ofi_provider_include": "tcp;ofi_rxm"}
    env = bed.stuck_provider() | chosen
    first = bed.launch("sum", env | {"STUCK_ONLY_IN": "nobody"})
    for number in (signal.SIGINT, signal.SIGKILL):
        finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("sum", env | {"STUCK_ONLY_IN": "app"})])
        wait_until(lambda: any(has_loaded(pid, "libstuck") for pid in bed.pids_of("app")), "init")
        bed.send_signal(bed.pids_of("app"), number)
        assert not finish().completed
        bed.assert_no_process_is_left()
    again = bed.launch("sum", env | {"STUCK_ONLY_IN": "nobody"})
    assert again.completed and again.quiet and again.report["tuning"]["source"] == "cache", again
    assert again.report["transport"] == first.report["transport"]


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_slow_init_is_reported_and_cleared(bed):
    job = bed.launch("sum", bed.stuck_provider() | UNTUNED | {"MPITUNE_INIT_TIMEOUT": "2", "STUCK_SECONDS": "5"})
    assert job.completed and job.printed == ["init-hang", "stall-cleared"], job
    assert job.report["job"]["outcome"] == "completed"


@pytest.mark.mpis("ompi4")
@pytest.mark.parametrize("held_by", ["signal", "debugger"])
@pytest.mark.waits
def test_a_held_rank_is_no_hang(bed, held_by):
    env = bed.stuck_provider() | UNTUNED | QUICK_END | {"STUCK_SECONDS": "2", "MPITUNE_INIT_TIMEOUT": "4"}
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("sum", env)])
    wait_until(lambda: len(bed.pids_of("app")) == 2 and bed.pids_of("mpitune-helper"), "the ranks")
    time.sleep(0.5)
    pid = bed.pids_of("app")[1]
    if held_by == "signal":
        os.kill(pid, signal.SIGSTOP)
        time.sleep(6)
        os.kill(pid, signal.SIGCONT)
    else:
        bed.cluster.sh(f"gdb -nx -readnever -batch -p {pid} -ex 'shell sleep 6' 2>&1")
    job = finish()
    assert job.completed and not job.printed, job


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_rank_that_is_suspended_during_a_trial_causes_no_fallback(bed):
    bed.two_hosts()
    env = bed.stuck_provider() | {"STUCK_SECONDS": "2", "STUCK_ONLY_IN": "mpitune-trial", "MPITUNE_TRIAL_TIMEOUT": "4"}
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("sum", env)])
    wait_until(lambda: len(bed.pids_of("mpitune-trial")) == 2, "the trial")
    pid = bed.pids_of("app")[1]
    os.kill(pid, signal.SIGSTOP)
    time.sleep(6)
    os.kill(pid, signal.SIGCONT)
    job = finish()
    assert job.completed and job.quiet and job.trials["as configured"] != "hung", job


@pytest.mark.mpis(*DEBIAN, "ompi5")
def test_the_wrong_launcher(bed):
    other = Mpi("mpich4" if bed.mpi.is_open_mpi else "ompi4")
    assert bed.run([*other.launcher(), "-n", "3", *bed.rank("sum", bare=True)]).stdout.count("@done 0/1") != 1
    job = bed.run([*other.launcher(), "-n", "3", *bed.rank("sum")])
    assert bed.mpi.tool("mpiexec") in job.finding("launcher-mismatch")["remedy"], job
    if job.status == 0:
        assert job.stdout.count("@done 0/1") == 3 and job.calls("MPI_Init") == 1


def test_when_nothing_works_each_failure_is_listed(bed):
    bed.two_hosts()
    bed.cluster.add_network("campus", 0)
    bed.cluster.firewall(0, "reject")
    pins = '[[rule]]\nname = "ours"\npin = ["OMPI_MCA_btl_tcp_if_include", "UCX_NET_DEVICES"]\n'
    env = bed.config(pins) | {"OMPI_MCA_btl_tcp_if_include": "campus", "UCX_NET_DEVICES": "campus"}
    job = bed.launch("sum", env | {"MPITUNE_STALL_TIMEOUT": "2", "MPITUNE_ON_HANG": "abort"})
    evidence = "\n".join(job.finding("no-working-transport")["evidence"])
    assert not job.completed and job.status is not None, job
    assert "ok" not in job.trials.values() and all(f'"{name}"' in evidence for name in job.trials)
    assert '"ours" does not let' in evidence and job.report["tuning"]["settings"] == {}
