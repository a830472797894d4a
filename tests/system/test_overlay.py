"""The daemons' tree: what it spares the launcher and the file system, which faults it survives, and whom it lets in."""

import json
import re
import signal
import sys
import time
from pathlib import Path

import pytest

from conftest import one_mpi
from harness.bed import UNTUNED, WORK, only
from harness.cluster import wait_until

# Sends text, then a ZeroMQ greeting for no security, and then the head of a frame of 2^62 bytes.
STRANGER = """
import socket, sys
greeting = b"\\xff" + bytes(8) + b"\\x7f\\x03\\x01NULL" + bytes(48)
oversized = greeting.replace(b"NULL\\0", b"CURVE") + b"\\x06\\x40" + bytes(7)
for words in (b"GET / HTTP/1.0\\r\\n\\r\\n" * 9, greeting, oversized):
    caller = socket.create_connection((sys.argv[1], int(sys.argv[2])), timeout=15)
    caller.sendall(words)
    try:
        print("closed after", len(caller.makefile("rb").read()))
    except ConnectionResetError:
        print("closed after", 0)
"""


def hosts(bed, count):
    bed.cluster.add_hosts(count)
    bed.cluster.add_network("inner", 1, control=True)


def private_folders(bed):
    """Each host has its own file system there."""
    return {"MPITUNE_DIR": f"{bed.scratch}/tmp/out", "MPITUNE_CACHE": f"{bed.scratch}/tmp/cache"}


def first_hosts_report(bed):
    return json.loads(bed.cluster.sh(f"cat {bed.scratch}/tmp/out/report.json"))


def start_paused(bed, ranks, steps, env=None):
    finish = bed.start([*bed.launcher(), "-n", str(ranks), *bed.rank(f"pause {steps}")], env, ranks)
    for rank in range(ranks):
        bed.wait_for_output(f"@init {rank}/{ranks}")
    return finish


def go_on(bed):
    (bed.scratch / "go-on").touch()


def daemons_on(bed, host):
    network = Path(f"/proc/{bed.cluster.pids[host]}/ns/net").readlink()
    return [pid for pid in bed.pids_of("mpitune-helper") if Path(f"/proc/{pid}/ns/net").readlink() == network]


def ports_of_daemon(bed, host):
    return [int(port) for port in re.findall(r":(\d+) .*mpitune-helper", bed.cluster.sh("ss -Hltnp", host))]


def admit_only_ports(bed, ports):
    for host in bed.cluster.hosts:
        bed.cluster.sh(
            f"""nft 'add table inet p; add chain inet p in {{ type filter hook input priority 0; }};
            add rule inet p in iifname != lo tcp flags & (syn|ack) == syn tcp dport != {{ {ports} }} drop'""",
            host,
        )
    return {
        "MPIEXEC_PORT_RANGE": "20000:20099",
        "OMPI_MCA_oob_tcp_dynamic_ipv4_ports": "20000-20099",
        "OMPI_MCA_btl_tcp_port_min_v4": "20100",
        "OMPI_MCA_btl_tcp_port_range_v4": "100",
        "UCX_TCP_PORT_RANGE": "20100-20199",
    }


@pytest.mark.mpis("mpich5")
@pytest.mark.parametrize("count", [0, 3], ids=["one host", "three hosts"])
def test_the_launcher_is_asked_by_one_rank_a_host_and_not_at_all_on_one_host(bed, count):
    if count:
        hosts(bed, count)
    for source in ("trials", "cache"):
        job = bed.run([*bed.launcher(), "-verbose", "-n", "6", *bed.rank("sum")], ranks=6)
        assert job.completed and job.report["tuning"]["source"] == source, job
        requests = re.findall(r"^\[mpiexec.*cmd=(publish|lookup)_name ", job.stdout, re.MULTILINE)
        assert requests.count("publish") == (2 if count else 0)
        assert requests.count("lookup") <= 20 * count


@pytest.mark.waits
def test_a_deadlock_is_found_and_reported_whole_without_a_shared_folder(bed):
    bed.two_hosts()
    env = private_folders(bed) | {"MPITUNE_STALL_TIMEOUT": "2"}
    job = bed.run([*bed.launcher(), "-n", "2", *bed.rank("deadlock")], env)
    assert job.status == 87 and job.printed == ["deadlock", "job-ended"], job
    assert first_hosts_report(bed)["job"]["recorded_ranks"] == "0-1"


def test_one_report_covers_hosts_that_share_no_folder(bed):
    hosts(bed, 3)
    job = bed.run([*bed.launcher(), "-n", "3", *bed.rank(WORK)], private_folders(bed), 3)
    assert job.completed and job.quiet, job
    assert first_hosts_report(bed)["job"]["recorded_ranks"] == "0-2"


@pytest.mark.root
@pytest.mark.mpis("ompi4")
def test_mpitune_run_stands_in_for_the_name_service_that_srun_lacks(bed):
    bed.firewalled_hosts("reject")
    bed.env |= bed.cluster.start_slurm()
    env = private_folders(bed) | only("campus")
    job = bed.tool("run", "--", "srun", "--mpi=pmix", "-N", "2", "-n", "2", bed.app, *WORK.split(), env=env)
    assert job.completed and job.printed == ["transport-fallback"], job
    assert first_hosts_report(bed)["job"]["recorded_ranks"] == "0-1"


@pytest.mark.waits
def test_a_job_whose_daemons_cannot_connect_is_tuned_and_told_why(bed):
    bed.firewalled_hosts("reject")
    env = admit_only_ports(bed, "20000-20209") | only("campus")
    job = bed.run([*bed.launcher(), "-n", "2", *bed.rank()], env)
    assert job.completed and job.finding("transport-fallback"), job
    assert "MPITUNE_PORTS" in job.finding("feature-off")["remedy"] and job.report["job"]["recorded_ranks"] == "0-1"

    finish = start_paused(bed, 2, WORK, env | {"MPITUNE_PORTS": "20190-20209"})
    (port,) = ports_of_daemon(bed, "node1")
    go_on(bed)
    job = finish()
    assert 20200 <= port <= 20209 and job.completed and job.printed == ["transport-fallback"], job


@one_mpi
@pytest.mark.parametrize("host", ["node1", "node2"], ids=["root", "leaf"])
def test_a_daemon_that_is_killed_costs_only_its_own_host(bed, host):
    hosts(bed, 3)
    finish = start_paused(bed, 3, "sum")
    bed.send_signal(daemons_on(bed, host), signal.SIGKILL)
    go_on(bed)
    job = finish()
    bed.assert_no_process_is_left()
    assert job.completed and "ranks-absent" not in job.printed, job
    if host == "node1":  # it is the root that converts
        assert bed.tool("trace", job.folder).status == 0
    assert job.report["job"]["recorded_ranks"] in {"node1": ("1-2", "0-2"), "node2": ("0,2", "0-2")}[host]


@one_mpi
@pytest.mark.waits
def test_a_late_host_is_waited_for(bed):
    hosts(bed, 3)
    for late in (0, 2):
        wrap = ["sh", "-c", f'[ "$PMI_RANK" != {late} ] || sleep 4; exec "$@"', "sh"]
        job = bed.launch("sum", ranks=3, wrap=wrap)
        assert job.completed and job.quiet and job.report["tuning"]["source"] in ("trials", "cache"), job


@pytest.mark.mpis("ompi4")
def test_ranks_with_a_temporary_folder_and_a_host_name_of_their_own_still_act_together(bed):
    container = 'mount -t tmpfs tmpfs /var/tmp; hostname box$OMPI_COMM_WORLD_RANK; exec "$@"'
    job = bed.launch("sum", ranks=3, wrap=["unshare", "-m", "-u", "sh", "-c", container, "sh"])
    assert job.completed and job.quiet and job.report["tuning"]["source"] == "trials", job
    assert job.report["job"]["recorded_ranks"] == "0-2"


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_trials_in_groups_cover_every_host_and_name_the_one_that_fails(bed):
    bed.cluster.add_hosts(10)
    bed.cluster.add_network("campus", 0)
    bed.cluster.add_network("inner", 1, control=True)
    bed.cluster.firewall(0, "reject", ["node9"])
    job = bed.launch("sum", only("campus") | {"MPITUNE_TRIAL_TIMEOUT": "8", "OMPI_MCA_mpi_yield_when_idle": "1"}, 10)
    assert job.completed and "node9" in job.finding("transport-fallback")["message"], job
    failed = job.report["tuning"]["trials"][0]
    assert failed["outcome"] != "ok" and set(failed["hosts"]) <= {f"node{number}" for number in range(6, 11)}


@one_mpi
@pytest.mark.waits
def test_a_running_job_is_saved_by_the_root_alone_and_outlives_being_killed_whole(bed):
    hosts(bed, 3)
    finish = start_paused(bed, 3, "sum", UNTUNED)
    folder = bed.scratch / "job1"
    wait_until((folder / "journals/checkpoint").exists, "a checkpoint")
    time.sleep(4)
    assert [path.name for path in folder.glob("journals/*.journal")] == ["node1.0.journal"]

    status = json.loads(bed.tool("status", "--json", folder).stdout)
    assert status["ranks"] == 3 and status["silent_hosts"] == [] and status["finding"] is None
    assert sorted(host for group in status["groups"] for host in group["hosts"]) == bed.cluster.hosts

    bed.send_signal(bed.pids_of("mpitune-helper"), signal.SIGSTOP)
    bed.send_signal(bed.pids_of("mpitune-helper"), signal.SIGKILL)
    bed.end_jobs()
    job = finish()
    assert bed.tool("trace", folder).status == 0
    assert job.report["job"]["recorded_ranks"] == "0-2" and job.calls("MPI_Init") == 3


@one_mpi
def test_a_stranger_is_turned_away_and_the_job_does_not_notice(bed):
    bed.two_hosts()
    finish = start_paused(bed, 2, WORK)
    (port,) = ports_of_daemon(bed, "node1")
    stranger = bed.run([sys.executable, "-I", "-c", STRANGER, "10.1.0.1", port])
    go_on(bed)
    job = finish()
    heard = [int(count) for count in re.findall(r"closed after (\d+)", stranger.stdout)]
    assert len(heard) == 3 and max(heard) <= 64, stranger  # ZeroMQ's greeting
    assert job.completed and job.quiet and job.report["job"]["recorded_ranks"] == "0-1", job


@one_mpi
def test_in_observe_no_daemon_listens(bed):
    bed.two_hosts()
    finish = start_paused(bed, 2, "sum", {"MPITUNE_MODE": "observe"})
    assert len(bed.pids_of("mpitune-helper")) == 2
    assert ports_of_daemon(bed, "node1") == ports_of_daemon(bed, "node2") == []
    go_on(bed)
    assert finish().completed
