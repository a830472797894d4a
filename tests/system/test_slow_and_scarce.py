"""The tuner on systems that work, but are slow or have little to spare."""

import os
import signal

import pytest

from conftest import one_mpi
from harness.bed import WORK
from harness.cluster import wait_until


def slow_host(bed, **settings):
    shim = bed.build("slow_host.c", "slow_host.so", "-shared", "-fPIC")
    return {"LD_PRELOAD": shim, "INIT_LOG": f"{bed.scratch}/inits", **settings}


def trial_inits(bed):
    log = bed.scratch / "inits"
    return [line for line in log.read_text().splitlines() if line.startswith("mpitune-trial")] if log.exists() else []


def source(job):
    assert job.completed and job.quiet, job
    return job.report["tuning"]["source"]


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_an_init_longer_than_the_trial_timeout(bed):
    env = slow_host(bed, SLOW_INIT="4")
    job = bed.launch("sum", env)
    inits = len(trial_inits(bed))
    assert source(job) == "trials" and job.trials["as configured"] == "ok" and 2 <= inits <= 3 * 2
    assert source(bed.launch("sum", env)) == "cache" and len(trial_inits(bed)) == inits


@one_mpi
@pytest.mark.waits
def test_an_init_that_outlasts_every_trial_is_waited_for_once(bed):
    env = slow_host(bed, SLOW_INIT="2", MPITUNE_TRIAL_TIMEOUT="0.25")
    job = bed.launch("sum", env)
    assert job.completed and job.printed == ["feature-off"] and job.report["tuning"]["source"] == "trials", job
    assert "no trial got through" in job.finding("feature-off")["message"]
    inits = len(trial_inits(bed))
    again = bed.launch("sum", env)
    assert again.completed and again.printed == ["feature-off"], again
    assert again.report["tuning"]["source"] == "cache" and len(trial_inits(bed)) == inits


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_link_on_which_4_mib_outlast_the_trial_timeout(bed):
    bed.two_hosts()
    for host in bed.cluster.hosts:
        bed.cluster.sh("tc qdisc add dev inner root tbf rate 5mbit burst 32k latency 400ms", host)
    job = bed.launch("sum")
    assert source(job) == "trials" and "hung" not in job.trials.values()
    assert job.report["tuning"]["trials"][0]["bandwidth_gbs"] < 0.002


@pytest.mark.mpis("impi", "ompi4")
@pytest.mark.waits
def test_one_slow_window_changes_nothing(bed):
    job = bed.launch("window", slow_host(bed, SLOW_WINDOW=f"{bed.scratch}/once"))
    assert source(job) == "trials" and (bed.scratch / "once").exists() and job.trials["as configured"] == "ok"
    assert not [name for name in job.report["tuning"]["settings"] if "osc" in name or "RMA" in name]


@one_mpi
@pytest.mark.waits
def test_of_many_cold_jobs_one_runs_the_trials(bed):
    env = slow_host(bed, SLOW_INIT="1", MPITUNE_TRIAL_TIMEOUT="20")
    waits = [bed.start([*bed.launcher(), "-n", "2", *bed.rank("sum", env)]) for _ in range(5)]
    assert sorted(source(finish()) for finish in waits) == ["cache"] * 4 + ["trials"]
    assert len(os.listdir(bed.scratch / "cache")) == 1


@one_mpi
@pytest.mark.waits
def test_a_job_that_is_suspended_in_its_trials_holds_up_no_other(bed):
    def start(seconds):
        env = slow_host(bed, SLOW_INIT=seconds, MPITUNE_TRIAL_TIMEOUT="60")
        return bed.start([*bed.launcher(), "-n", "2", *bed.rank("sum", env)])

    start("600")
    wait_until(lambda: len(trial_inits(bed)) == 2, "the first job's trial", 60)
    bed.send_signal(bed.cluster.processes(), signal.SIGSTOP)
    assert source(start("0")()) == "trials"
    bed.end_jobs()


@one_mpi
def test_a_trial_is_told_the_size_of_the_real_job(bed):
    assert source(bed.launch("sum", slow_host(bed), ranks=3)) == "trials"
    assert set((bed.scratch / "inits").read_text().splitlines()) == {"mpitune-trial 3", "app -"}


@pytest.mark.mpis("ompi4", "ompi5")
def test_trials_leave_a_narrow_port_range_free(bed):
    bed.two_hosts()
    ports = {"OMPI_MCA_btl_tcp_port_min_v4": "20100", "OMPI_MCA_btl_tcp_port_range_v4": "2"}
    job = bed.launch(WORK, ports, ranks=4)
    assert source(job) == "trials"
    assert all("transport" in trial for trial in job.report["tuning"]["trials"]), job


@one_mpi
def test_a_trial_that_fails_under_a_low_limit_is_not_held_against_the_transport(bed):
    env = slow_host(bed, TRIAL_TAKES_DESCRIPTORS="1")
    job = bed.launch("sum", env, wrap=["prlimit", "--nofile=100:100"])
    assert job.completed and job.report["tuning"]["source"] == "trials", job
    assert job.printed == ["feature-off"] and "100 open files" in job.finding("feature-off")["message"]
    assert list(job.trials) == ["as configured"] and not os.listdir(bed.scratch / "cache")


@pytest.mark.mpis("ompi4")
@pytest.mark.root
@pytest.mark.unsanitized
def test_a_spawn_onto_a_host_that_lacks_the_fast_network(bed):
    cluster = bed.cluster
    cluster.add_hosts(3)
    cluster.add_network("inner", 1)
    cluster.add_network("wan", 2, control=True)
    cluster.sh("ip link del inner", "node3")
    for host in cluster.hosts:
        cluster.sh("tc qdisc add dev wan root tbf rate 100mbit burst 32k latency 400ms", host)
    bed.app = bed.build("spawn_there.c", "spawn_there")
    assert "@received" in bed.launch("node3", bare=True, limit=12).stdout
    job = bed.launch("node3", limit=30)
    assert job.status == 0 and "@received" in job.stdout, job
    assert job.report["tuning"]["candidate"].startswith("tcp, preferring inner")
