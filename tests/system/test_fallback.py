"""Jobs that fail or crawl without mpitune, and must run well under it with no setting given."""

import re

import pytest

from harness.bed import BARE_LIMIT, WORK, only
from harness.mpis import DEBIAN, EXTRA


def fell_back(job, interface=""):
    finding = job.finding("transport-fallback")
    assert finding["severity"] == "warning"
    assert job.trials["as configured"] != "ok" and "ok" in job.trials.values()
    if interface:
        assert job.report["transport"]["inter_node"].endswith(f" on {interface}")
    return finding


def runs_bare_with_remedy(bed, finding, env=None, ranks=2, steps=WORK):
    ranks_command = bed.rank(steps, wrap=["sh", "-c", finding["remedy"] + '\nexec "$@"', "sh"], bare=True)
    return bed.run([*bed.launcher(), "-n", str(ranks), *ranks_command], env, ranks).completed


@pytest.mark.mpis(*DEBIAN, *EXTRA)
def test_a_firewalled_interface(bed):
    bed.firewalled_hosts()
    job = bed.repaired(WORK, only("campus"))
    finding = fell_back(job, "inner")
    assert "campus does not carry traffic between node1 and node2" in finding["message"]
    assert runs_bare_with_remedy(bed, finding, only("campus"))
    bed.assert_nothing_is_left()


@pytest.mark.mpis("ompi4")
def test_a_firewall_that_shows_only_at_the_first_large_message(bed):
    bed.firewalled_hosts("reject with icmpx type admin-prohibited")
    job = bed.repaired()
    fell_back(job, "inner")
    assert job.trials["tcp on campus"] == "failed"
    assert all(job.calls(region) for region in ("roll call", "probes", "trial: as configured", "trial: tcp on inner"))
    assert '"outcome"' in job.events and '"latency_us"' in job.events


def test_a_container_bridge(bed):
    bed.cluster.add_hosts(2)
    bed.cluster.add_container_bridge("br-dock")
    bed.cluster.add_network("inner", 1, control=True)
    env = {} if bed.mpi.is_open_mpi else only("br-dock")  # UCX's own pick depends on the kernel's order
    assert "172.17.0.1" in fell_back(bed.repaired(WORK, env), "inner")["message"]


def test_three_hosts_of_two_ranks_with_different_names_and_one_bad_port(bed):
    bed.cluster.add_hosts(3)
    bed.cluster.add_network(["eth0", "eth1", "enp3"], 0)
    bed.cluster.add_network(["eth1", "eth0", "enp4"], 1, control=True)
    bed.cluster.firewall(0, hosts=["node3"])
    # Bare MPICH 4 often hangs in MPI_Finalize over TCP with more than two ranks, so the steps before it are judged.
    command = [*bed.launcher(), "-n", "6"]
    chosen = {"UCX_NET_DEVICES": "eth0,eth1,enp3"}
    bare = bed.run([*command, *bed.rank(WORK, chosen, bare=True)], limit=BARE_LIMIT)
    assert bare.stdout.count("@exchange") < 6
    bed.end_jobs()
    ending = {"MPITUNE_STALL_TIMEOUT": "5", "MPITUNE_ON_HANG": "abort", "MPITUNE_TRIAL_TIMEOUT": "5"}
    job = bed.run([*command, *bed.rank(WORK, chosen | ending)], ranks=6)
    assert job.stdout.count("@exchange") == 6 and (job.completed or "in MPI_Finalize" in job.stderr), job
    assert "between node2 and node3" in fell_back(job)["message"] and "case $(hostname) in" in job.stderr
    tuning = job.report["tuning"]
    names = [set(tuning.get("settings_by_rank", {}).get(str(rank), tuning["settings"]).values()) for rank in range(3)]
    assert [used & {"eth0", "eth1", "enp3", "enp4"} for used in names] == [{"eth1"}, {"eth0"}, {"enp4"}]


@pytest.mark.root
def test_a_slow_network_is_left_for_a_fast_one(bed):
    bed.cluster.add_hosts(2)
    networks = [("inner", 1, {"control": True}), ("wan", 0, {"delay": 0.002})]
    for name, subnet, options in networks:
        bed.cluster.add_network(name, subnet, **options)
    if not bed.mpi.is_open_mpi:  # UCX believes a link's nominal speed and MTU
        for host in bed.cluster.hosts:
            bed.cluster.sh("ip link set inner mtu 576", host)
    assert "wan" in bed.launch(WORK, {"MPITUNE_TUNE": "off"}).report["transport"]["inter_node"]
    job = bed.launch()
    assert job.completed and job.report["transport"]["inter_node"].endswith(" on inner"), (job, job.report["tuning"])
    assert job.finding("transport-fallback")["severity"] == "note"


def test_hosts_that_share_no_folder(bed):
    bed.firewalled_hosts("reject")
    env = only("campus") | {"MPITUNE_DIR": f"{bed.scratch}/tmp/out", "MPITUNE_CACHE": f"{bed.scratch}/tmp/cache"}
    for job in (bed.repaired(WORK, env), bed.launch(WORK, env)):
        assert job.completed and job.printed == ["transport-fallback"], job


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_provider_that_hangs(bed):
    job = bed.repaired(WORK, bed.stuck_provider())
    assert "libfabric does not answer" in fell_back(job)["message"] and job.trials["as configured"] == "hung"
    assert job.report["tuning"]["trials"][1]["settings"] == {"OMPI_MCA_mtl": "^psm2,ofi"}
    assert "overrides" not in job.stderr
    bed.assert_nothing_is_left()


@pytest.mark.mpis(*DEBIAN, *EXTRA)
def test_a_provider_that_is_absent(bed):
    finding = fell_back(bed.repaired(WORK, bed.absent_provider()))
    assert "overrides your settings" in finding["message"] and runs_bare_with_remedy(
        bed, finding, bed.absent_provider()
    )


@pytest.mark.mpis(*DEBIAN, "impi")
def test_settings_that_name_what_does_not_exist(bed):
    gone = {"OMPI_MCA_coll": "basic,gone", "UCX_TLS": "tcp,self", "I_MPI_OFI_PROVIDER": "gone"}
    fell_back(bed.repaired(WORK, only("gone0") | gone))


@pytest.mark.mpis("ompi4")
def test_two_faults_at_once(bed):
    bed.firewalled_hosts("reject")
    fell_back(bed.repaired(WORK, bed.absent_provider() | only("campus")), "inner")


@pytest.mark.mpis(*DEBIAN, "impi")
def test_a_refused_empty_window(bed):
    fault = {"LD_PRELOAD": bed.build("refuse_empty_window.c", "refuse.so", "-shared", "-fPIC")}
    assert bed.repaired("empty-window empty-window", fault, ranks=3).finding("empty-window")["ranks"] == [1, 2]
    assert bed.launch("window", fault).quiet


@pytest.mark.mpis("ompi4")
@pytest.mark.parametrize("env", [{}, {"APP_THREADS": "1"}], ids=["single", "multiple"])
def test_no_one_sided_component(bed, env):
    bed.two_hosts()
    job = bed.repaired("window", env)
    assert runs_bare_with_remedy(bed, fell_back(job), env, steps="window")
    assert set(job.report["tuning"]["settings"]) <= {"OMPI_MCA_osc", "OMPI_MCA_pml"}
    assert bed.launch(WORK, env).quiet


@pytest.mark.mpis(*DEBIAN, "ompi5", "impi")
def test_a_small_dev_shm(bed):
    bed.cluster.sh("mount -t tmpfs -o size=1m tmpfs /dev/shm")
    assert "/dev/shm has only" in fell_back(bed.repaired())["message"]
    bed.assert_nothing_is_left()


@pytest.mark.mpis(*DEBIAN, "mpich5")
def test_a_container_for_each_rank(bed):
    job = bed.repaired(wrap=["unshare", "-U", "-r"])
    fell_back(job)
    assert "tcp" not in job.report["transport"]["intra_node"]


@pytest.mark.mpis(*DEBIAN, "ompi5")
def test_ranks_whose_settings_clash(bed):
    def command(second, bare=False):
        first = bed.rank(WORK, {"OMPI_MCA_btl": "self,vader", "UCX_TLS": "self,sm"}, bare=bare)
        return [*bed.launcher(), "-n", "2", *first, ":", "-n", "1", *bed.rank(WORK, second, bare=bare)]

    clashing = {"OMPI_MCA_btl": "self,tcp", "UCX_TLS": "self,tcp"}
    assert not bed.run(command(clashing, bare=True), ranks=3, limit=BARE_LIMIT).completed
    job = bed.run(command(clashing), ranks=3)
    assert job.completed and job.finding("settings-differ")["ranks"] == [2], job
    assert bed.run(command({"OMPI_MCA_btl": "self,vader,tcp", "UCX_TLS": "self,sm,tcp"}), ranks=3).quiet


@pytest.mark.mpis(*DEBIAN, *EXTRA)
def test_ranks_yield_only_where_they_share_a_core(bed):
    counter = {"LD_PRELOAD": bed.build("count_yields.c", "yields.so", "-shared", "-fPIC")}

    def ping_pong(cpus, bare=False):
        one, other = (bed.rank("ping-pong", counter, wrap=["taskset", "-c", str(cpu)], bare=bare) for cpu in cpus)
        job = bed.run([*bed.launcher(), "-n", "1", *one, ":", "-n", "1", *other])
        assert job.completed, job
        return job, sum(map(int, re.findall(r"yields=(\d+)", job.stdout)))

    if bed.mpi.name not in ("impi", "mpich5"):  # which yield by themselves, after a long spin
        assert ping_pong((0, 0), bare=True)[1] == 0
        apart, yields = ping_pong((0, 1))
        assert yields == 0 and not apart.printed
    job, yields = ping_pong((0, 0))
    assert yields >= 100 and job.finding("ranks-share-cores")["ranks"] == [0, 1]


@pytest.mark.waits
def test_hwloc_hanging_on_a_port_that_is_not_x11(bed):
    bed.cluster.listen_on_an_x11_port()
    assert bed.run(bed.rank("sum", bare=True), ranks=1, limit=BARE_LIMIT).status is None
    job = bed.run(bed.rank("sum"), ranks=1)
    assert job.completed and "6006" in job.finding("hwloc-hang")["message"], job
