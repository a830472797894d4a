"""Another user of the machine cannot steer a job, and a job bothers no host but its own."""

import json
import re
import sys

import pytest

from conftest import one_mpi
from harness.bed import AS_NOBODY, WORK
from harness.cluster import wait_until

NOBODY = 65534

# Prints the first bytes from the abstract socket, which are none if it hangs up.
KNOCK = """
import socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect(("\\0" + sys.argv[1]).ljust(108, "\\0"))
print(client.makefile("rb").read(9))
"""


@one_mpi
@pytest.mark.root
def test_another_user_s_files_count_only_if_the_site_names_them(bed, own_prefix):
    env = bed.config('trace = "off"\n')
    assert not (bed.launch(WORK, env).folder / "traces.otf2").exists()
    bed.cluster.sh(f"chown -R {NOBODY} cache site.toml")
    job = bed.launch(WORK, env)
    assert job.completed and job.report["tuning"]["source"] == "trials", job
    assert job.finding("untrusted-file")["severity"] == job.finding("bad-setting")["severity"] == "warning"
    (own_prefix / "etc").mkdir()
    (own_prefix / "etc/mpitune.toml").write_text(f'trust = ["{bed.scratch}/cache", "{bed.scratch}/site.toml"]\n')
    job = bed.launch(WORK, env)
    assert job.quiet and job.report["tuning"]["source"] == "cache" and not (job.folder / "traces.otf2").exists(), job


@one_mpi
@pytest.mark.root
def test_the_helper_hangs_up_on_another_user(bed):
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("pause sum")])
    bed.wait_for_output("@init 0/2")
    name = re.search(r"@(mpitune-\w+)@", bed.cluster.sh("ss -xl"))[1]  # not the overlay's
    for user, answer in ((AS_NOBODY, "b''"), ([], "Ready'")):
        knock = bed.run([*user, sys.executable, "-I", "-c", KNOCK, name], limit=30)
        assert knock.status == 0 and knock.stdout.strip().endswith(answer), knock
    (bed.scratch / "go-on").touch()
    job = finish()
    assert job.completed and job.quiet and job.calls("MPI_Allreduce") == 2, job


@pytest.mark.mpis("ompi4")
def test_nothing_is_open_to_others_even_with_no_umask(bed):
    env = bed.stuck_provider() | {"STUCK_SECONDS": "1", "STUCK_ONLY_IN": "mpitune-trial"}
    rank = bed.rank("sum", env, wrap=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    finish = bed.start([*bed.launcher(), "-n", "2", *rank])
    modes = []

    def look():
        modes.extend(bed.cluster.sh(f"stat -c %a {bed.scratch}/tmp/mpitune.* 2>/dev/null || true").split())
        return modes

    wait_until(look, "a trial's folder")
    job = finish()
    assert job.completed and set(modes) == {"700"}, job
    # OTF2 follows the umask, and no job reads a trace.
    assert bed.cluster.sh(f"find cache {job.folder} -name 'traces*' -prune -o -perm /022 -print") == ""


@pytest.mark.mpis("ompi4")
def test_probes_reach_only_the_job_s_hosts(bed):
    bed.cluster.add_hosts(3)
    bed.cluster.add_network("campus", 0)
    bed.cluster.add_network("inner", 1, control=True)
    own = "{ 127.0.0.1, 10.0.0.1, 10.0.0.2, 10.1.0.1, 10.1.0.2 }"
    hosts = ["node1", "node2"]
    for host in hosts:
        bed.cluster.sh(
            f"""ip route add default via 10.0.0.3
            nft 'add table ip t; add chain ip t out {{ type filter hook output priority 0; }};
            add counter ip t own; add counter ip t other;
            add rule ip t out ip daddr {own} counter name own accept; add rule ip t out counter name other'""",
            host,
        )
    job = bed.run([*bed.mpi.launcher(hosts, bed.cluster.control), "-n", "2", *bed.rank()])
    assert job.completed and job.calls("probes"), job
    for host in hosts:
        listed = json.loads(bed.cluster.sh("nft -j list counters", host))["nftables"]
        packets = {item["counter"]["name"]: item["counter"]["packets"] for item in listed if "counter" in item}
        assert packets["own"] > 0 and packets["other"] == 0


@one_mpi
def test_the_doctor_does_not_hear_a_process_that_knows_only_its_command_line(bed):
    bed.two_hosts()
    outsider = 'env -i unshare -u sh -c \'hostname outsider; exec "$@"\' sh "$@" >outsider.out'
    rank = ["sh", "-c", f'[ "$PMI_RANK" = 1 ] && {outsider}; exec "$@"', "sh"]
    job = bed.tool("doctor", "--json", "--timeout", "2", "--program", bed.app, "--", *bed.launcher(), "-n", "2", *rank)
    assert [host["facts"]["name"] for host in json.loads(job.stdout)["hosts"]] == ["node1", "node2"], job
    assert "mpitune-doctor" in (bed.scratch / "outsider.out").read_text()
