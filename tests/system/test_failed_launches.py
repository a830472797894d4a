"""A job that never gets going is repaired by `mpitune run`, or its true cause is named, also by the doctor."""

import json
import os

import pytest

from conftest import one_mpi
from harness.bed import BARE_LIMIT, PROGRAMS
from harness.endings import fails_under_run, start_under_run, text_of, use_endings
from harness.mpis import SSH, Mpi

QUICK = {"MPITUNE_INIT_TIMEOUT": "2"}


def over_ssh(bed):
    return [word.replace(SSH, SSH.replace("standin", "detached")) for word in bed.launcher()]


def doctors_findings(bed, *arguments, env=None):
    return [
        finding["id"] for finding in json.loads(bed.tool("doctor", "--json", *arguments, env=env).stdout)["findings"]
    ]


@pytest.mark.mpis("ompi4", "ompi5")
def test_an_unusable_tmpdir_is_replaced(bed):
    use_endings(bed)
    bed.cluster.sh("mkdir image; mount -t tmpfs -o ro tmpfs image")
    env = {"TMPDIR": f"{bed.scratch}/image/job.7"}
    job = fails_under_run(bed, "sum", env)
    assert job.completed and job.printed == ["tmpdir-unusable"], job
    assert "tmpdir-unusable" in doctors_findings(bed, "--", *bed.launcher(), "-n", "1", env=env)


@pytest.mark.mpis("ompi4")
def test_open_mpi_does_without_ssh(bed):
    use_endings(bed)
    bed.cluster.sh("for shell in /usr/bin/ssh /usr/bin/rsh; do [ ! -e $shell ] || mount --bind /dev/null $shell; done")
    job = fails_under_run(bed, "sum")
    assert job.completed and job.printed == ["ssh-missing"], job


@pytest.mark.mpis("ompi4")
def test_a_launcher_that_is_started_from_a_rank(bed):
    use_endings(bed)
    job = fails_under_run(bed, "sum", outside=[*bed.launcher(), "-n", "1", "--bind-to", "none"])
    assert job.completed and job.printed == ["inherited-job"], job


@pytest.mark.waits
@pytest.mark.mpis("mpich4", "mpich5")
def test_the_launcher_s_own_name_is_a_loopback_address(bed):
    bed.two_hosts()
    use_endings(bed)
    (bed.scratch / "hosts").write_text("127.0.0.1 localhost\n127.0.1.1 node1\n10.1.0.2 node2\n")
    job = fails_under_run(bed, "sum", QUICK, launcher=over_ssh(bed))
    assert job.status is not None and "ranks-absent" not in job.printed, job
    assert "/etc/hosts gives node1 the address 127.0.1.1" in job.stderr, job


@pytest.mark.waits
def test_a_firewall_keeps_the_launcher_s_daemon_from_calling_back(bed):
    bed.two_hosts()
    use_endings(bed)
    bed.cluster.firewall(1)
    job = fails_under_run(bed, "sum", QUICK, launcher=over_ssh(bed))
    text = text_of(job, "launcher-hang")
    assert job.status is not None and "ranks-absent" not in job.printed and "firewall" in text, job
    assert ("oob_tcp_dynamic_ipv4_ports" if bed.mpi.is_open_mpi else "MPIEXEC_PORT_RANGE") in text


def test_two_mpis_in_one_process(bed):
    other = Mpi("mpich4" if bed.mpi.is_open_mpi else "ompi4")
    other.compile(PROGRAMS / "other_mpis_library.c", "-shared", "-fPIC", "-o", bed.scratch / "libother.so")
    use_endings(bed, f"-L{bed.scratch}", f"-Wl,-rpath,{bed.scratch},--no-as-needed", "-lother", name="two-mpis")
    job = start_under_run(bed, "sum")()
    text = text_of(job, "two-mpis")
    assert "libother.so" in text and bed.app in text and "launcher-mismatch" not in job.printed, job
    assert "two-mpis" in doctors_findings(bed, "--program", bed.app)


@one_mpi
def test_another_release_on_one_host(bed):
    bed.two_hosts()
    use_endings(bed)
    newer = Mpi("mpich5")
    if not newer.installed and not os.environ.get("TEST_NO_SKIPS"):
        pytest.skip("mpich5 is not installed: see tests/install-mpis")
    newer.compile(PROGRAMS / "endings.c", "-pthread", "-o", bed.scratch / "newer")
    parts = ["-n", "1", bed.app, "sum", ":", "-n", "1", bed.scratch / "newer", "sum"]
    job = bed.run([bed.prefix / "bin/mpitune", "run", "--", *bed.launcher(), *parts], limit=4 * BARE_LIMIT)
    assert job.printed[0] == "hosts-differ" and "MPICH 5" in job.stderr and "rank 1 on node2" in job.stderr, job


@one_mpi
def test_the_doctor_names_a_low_limit(bed):
    assert "limit-reached" in doctors_findings(bed, "--", *bed.launcher(), "-n", "1", "prlimit", "--nofile=100")
