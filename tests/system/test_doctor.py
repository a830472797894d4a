"""`mpitune doctor` on real faults, and `mpitune explain`."""

import json

import pytest

from conftest import one_mpi
from harness.mpis import Mpi


def doctor(bed, *launcher, env=None, options=()):
    """The exit status, the findings by id, and all the JSON."""
    words = ["doctor", "--json", "--program", bed.app, *options, *(["--", *launcher] if launcher else [])]
    job = bed.tool(*words, env=env)
    assert job.status in (0, 86), job
    checkup = json.loads(job.stdout)
    assert checkup["format"] == 1 and checkup["healthy"] == (job.status == 0)
    return job.status, {finding["id"]: finding for finding in checkup["findings"]}, checkup


@pytest.mark.mpis("ompi4", "impi")
def test_healthy_hosts(bed):
    bed.two_hosts()
    status, found, checkup = doctor(bed, *bed.launcher(), "-n", "2", options=["--fail-on", "note"])
    assert (status, found) == (0, {})
    assert [host["facts"]["name"] for host in checkup["hosts"]] == ["node1", "node2"]
    (network,) = checkup["networks"]
    assert network["label"] == "inner" and network["round_trip_us"] > 0
    bed.assert_nothing_is_left()


@pytest.mark.mpis("ompi4")
def test_one_host_with_many_faults(bed):
    healthy = bed.tool("doctor", "--program", bed.app, env={"PATH": own_launcher_first(bed, bed.mpi)})
    assert healthy.status == 0 and "Open MPI 4" in healthy.stdout and "No fault found" in healthy.stdout, healthy
    bed.cluster.listen_on_an_x11_port()
    bed.cluster.sh("mount -t tmpfs -o size=64m tmpfs /dev/shm; hostname stranger")
    bed.cluster.hide_srun()
    env = bed.stuck_provider() | {
        "PATH": own_launcher_first(bed, Mpi("mpich4")),
        "LD_PRELOAD": bed.build("deny_cma.c", "deny_cma.so", "-shared", "-fPIC"),
        "OMPI_MCA_btl_tcp_if_include": "gone0",
        "SLURM_JOB_ID": "4",
        "SLURM_NODELIST": "far[1-2]",
        "MPITUNE_TUNNE": "off",
    }
    status, found, _ = doctor(bed, env=env, options=["--timeout", "2"])
    assert status == 86 and all(finding["remedy"] for finding in found.values())
    assert set(found) == {
        *("hwloc-hang", "shm-small", "name-lookup", "check-failed", "launcher-mismatch"),
        *("cma-denied", "provider-absent", "slurm-without-srun", "bad-setting"),
    }
    assert "libfabric hangs" in found["check-failed"]["message"]
    bed.assert_nothing_is_left()


def own_launcher_first(bed, mpi):
    folder = bed.scratch / mpi.name
    folder.mkdir()
    (folder / "mpiexec").symlink_to(mpi.tool("mpiexec"))
    return f"{folder}:{bed.env['PATH']}"


@one_mpi
def test_faults_between_hosts(bed):
    bed.firewalled_hosts()
    bed.cluster.add_container_bridge("br-dock")
    # A file system of its own stands in for the sysfs of an InfiniBand card.
    bed.cluster.sh(
        """mount -t tmpfs tmpfs /sys/class; port=/sys/class/infiniband/mlx5_0/ports/1
        mkdir -p $port; echo '4: ACTIVE' > $port/state""",
        "node2",
    )
    wrap = 'ulimit -l 64; [ "$(hostname)" = node1 ] || export UCX_TLS=rc; exec taskset -c 0 unshare -U -r "$@"'
    status, found, checkup = doctor(bed, *bed.launcher(), "-n", "4", "sh", "-c", wrap, "sh", options=["--timeout", "3"])
    messages = [finding["message"] for finding in checkup["findings"]]
    assert status == 86 and "campus does not carry traffic between node1, node2" in messages
    assert "br-dock does not carry traffic between node1, node2" in messages
    assert "UCX_NET_DEVICES=inner" in found["network-unreachable"]["remedy"]
    assert "the hosts differ in their active fabrics" in messages
    for name in ("provider-absent", "locked-memory-low", "settings-differ", "tcp-beside-rdma"):
        assert found[name]["hosts"] == ["node2"]
    assert found["ranks-share-cores"]["ranks"] == [0, 1, 2, 3] and found["container-namespaces"]["ranks"] == [2, 3]


@one_mpi
def test_hosts_that_cannot_call_back_answer_through_the_launcher(bed):
    bed.two_hosts()
    cut_off = '[ "$(hostname)" = node1 ] && exec "$@"; exec unshare -n "$@"'
    _, found, checkup = doctor(bed, *bed.launcher(), "-prepend-rank", "-n", "2", "sh", "-c", cut_off, "sh")
    assert len(checkup["hosts"]) == 2 and found["check-failed"]["hosts"] == ["node2"]


@one_mpi
@pytest.mark.parametrize("wrap", ['exec env -u _MPITUNE_DOCTOR_PASSWORD "$@"', 'exec "$@" >/dev/null'])
def test_ranks_without_the_environment_or_without_output_still_call_back(bed, wrap):
    bed.two_hosts()
    status, _, checkup = doctor(bed, *bed.launcher(), "-n", "2", "sh", "-c", wrap, "sh")
    assert status == 0 and len(checkup["hosts"]) == 2 and checkup["networks"][0]["round_trip_us"] > 0


def admit_only(bed, ports):
    for host in bed.cluster.hosts:
        bed.cluster.sh(
            f"""nft 'add table inet t; add chain inet t in {{ type filter hook input priority 0; }};
            add rule inet t in iifname != lo tcp flags & (syn|ack) == syn tcp dport != {{ {ports} }} drop'""",
            host,
        )


@one_mpi
@pytest.mark.waits
def test_a_firewall_that_admits_the_job_s_ports_is_no_fault(bed):
    bed.two_hosts()
    admit_only(bed, "20000-20103, 20200-20201")
    wide = {"MPIEXEC_PORT_RANGE": "20000:20099", "UCX_TCP_PORT_RANGE": "20100-20103"}
    narrow = wide | {"MPIEXEC_PORT_RANGE": "20000:20001"}
    assert bed.run([*bed.launcher(), "-n", "2", *bed.rank("sum", bare=True)], narrow).completed

    def check(env):
        return doctor(bed, *bed.launcher(), "-n", "2", env=env, options=["--timeout", "4"])

    for env in (wide, narrow | {"MPITUNE_PORTS": "20200-20201"}):
        status, found, checkup = check(env)
        assert (status, found) == (0, {}) and checkup["networks"][0]["round_trip_us"] > 0
    # With no port to spare it does not take the ranks', and says what it could not check.
    for env in (narrow, narrow | {"MPITUNE_PORTS": "20100-20103"}):
        status, found, _ = check(env)
        assert status == 0 and list(found) == ["check-failed"] and "MPITUNE_PORTS" in found["check-failed"]["remedy"]
    # Ranks that are given no range do need the closed ports.
    assert check({"MPIEXEC_PORT_RANGE": "20000:20099"})[1]["network-unreachable"]["severity"] == "error"


@one_mpi
def test_launchers_that_are_wrong_fail_or_spin(bed):
    assert "launcher-mismatch" in doctor(bed, *Mpi("ompi4").launcher(), "-n", "1")[1]
    assert "exit status 1" in doctor(bed, "false")[1]["check-failed"]["message"]
    second_dies = ["-n", "2", "sh", "-c", '[ "$PMI_RANK" = 1 ] || exec "$@"', "sh"]
    quick = {"MPITUNE_INIT_TIMEOUT": "0.5"}
    assert doctor(bed, *bed.launcher(), *second_dies, env=quick)[1]["ranks-absent"]["ranks"] == [1]
    spinner = bed.build("spinning_launcher.c", "old/mpiexec.hydra")
    assert "count_the_cpus" in str(doctor(bed, spinner, "-n", "2", env=quick)[1]["launcher-hang"]["evidence"])
    bed.assert_no_process_is_left()


@pytest.mark.root
@one_mpi
def test_srun_s_pmi_flavours(bed):
    bed.two_hosts()
    bed.env |= bed.cluster.start_slurm()
    status, found, checkup = doctor(bed, "srun", "--mpi=pmi2", "-N", "2")
    assert (status, found) == (0, {}) and "pmi2" in checkup["launcher"]["srun_flavours"]
    assert "srun --mpi=pmi2" in doctor(bed, "srun", "--mpi=none", "-N", "2")[1]["launcher-mismatch"]["remedy"]


@one_mpi
def test_explain_and_bad_arguments(bed):
    assert "launcher-hang" in bed.tool("explain").stdout
    assert "What to do:" in bed.tool("explain", "deadlock").stdout
    for words, says in (
        (["explain", "dedlock"], "did you mean deadlock?"),
        (["doctor", "--program", "/bin/true"], "not linked to an MPI"),
        (["doctor", "--timeout", "soon"], "--timeout"),
        (["doctor", "--", "mpirnu"], "mpirnu is not a program"),
    ):
        refused = bed.tool(*words)
        assert refused.status == 2 and says in refused.stderr, refused
    hollow = bed.tool("doctor", "--library", bed.build("deny_cma.c", "deny_cma.so", "-shared", "-fPIC"))
    assert hollow.status == 86 and "is not an MPI" in hollow.stdout, hollow
