"""The cache of verdicts, as jobs use it."""

import os

import pytest

from conftest import one_mpi
from harness.bed import WORK


def source(job):
    assert job.completed, job
    return job.report["tuning"]["source"]


def test_a_fallback_is_cached_warns_each_time_and_ends_with_its_fault(bed):
    bed.firewalled_hosts("reject")
    chosen = {"OMPI_MCA_btl_tcp_if_include": "campus", "UCX_NET_DEVICES": "campus"}
    assert source(bed.repaired(WORK, chosen)) == "trials"
    again = bed.launch(WORK, chosen)
    assert source(again) == "cache" and again.finding("transport-fallback")
    bed.cluster.lift_firewall()
    repaired = bed.launch(WORK, chosen)
    assert repaired.quiet and repaired.report["transport"]["inter_node"].endswith("campus"), repaired


@pytest.mark.mpis("ompi4")
def test_a_fallback_that_no_probe_explains_ends_with_its_fault_too(bed):
    env = bed.stuck_provider() | {"STUCK_CRASHES": "1"}
    assert source(bed.repaired(WORK, env)) == "trials" and source(bed.launch(WORK, env)) == "cache"
    repaired = bed.launch(WORK, env | {"STUCK_ONLY_IN": "nobody"})
    assert source(repaired) == "trials" and repaired.quiet


@pytest.mark.mpis("ompi4")
@pytest.mark.parametrize(("fault", "finding"), [({}, "init-hang"), ({"STUCK_CRASHES": "1"}, "init-failed")])
@pytest.mark.waits
def test_what_passes_its_trial_and_fails_the_job_is_avoided(bed, fault, finding):
    chosen = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "OMPI_MCA_mtl_ofi_provider_include": "tcp;ofi_rxm"}
    ending = {"STUCK_ONLY_IN": "app", "MPITUNE_INIT_TIMEOUT": "2", "MPITUNE_ON_HANG": "abort"}
    env = bed.stuck_provider() | chosen | ending | fault
    first = bed.launch(WORK, env)
    bed.assert_no_process_is_left()
    assert not first.completed and first.report["tuning"]["trials"][0]["outcome"] == "ok"
    assert finding in [found["id"] for found in first.report["findings"]]
    if finding == "init-failed":  # one death is only a suspicion
        second = bed.launch(WORK, env)
        bed.assert_no_process_is_left()
        assert not second.completed and second.report["tuning"]["source"] == "trials"
        assert second.report["tuning"]["settings"] == {}
    again = bed.launch(WORK, env)
    assert again.completed and "an earlier start" in again.finding("transport-fallback")["message"], again


@one_mpi
def test_force_other_settings_and_clear_each_bring_trials(bed):
    assert [source(bed.launch()) for _ in range(2)] == ["trials", "cache"]
    assert source(bed.launch(WORK, {"MPITUNE_TUNE": "force"})) == "trials"
    assert source(bed.launch(WORK, {"UCX_TLS": "self,sysv"})) == "trials"
    assert bed.tool("cache", "list").stdout.count("MPICH 4") == 2
    (bed.scratch / "cache/mine.json").write_text("{}")
    assert "removed 2 entries" in bed.tool("cache", "clear").stdout
    assert os.listdir(bed.scratch / "cache") == ["mine.json"] and source(bed.launch()) == "trials"


@one_mpi
def test_a_damaged_entry_is_replaced(bed):
    bed.launch()
    (entry,) = (bed.scratch / "cache").iterdir()
    entry.write_text(entry.read_text().replace("as configured", "as konfigured"))
    assert "unusable" in bed.tool("cache", "list").stdout
    job = bed.launch()
    assert source(job) == "trials" and job.printed == ["feature-off"] and source(bed.launch()) == "cache"


@one_mpi
def test_a_read_only_home_and_a_site_s_cache(bed, own_prefix):
    bed.cluster.sh("mkdir home; mount -t tmpfs -o ro tmpfs home")
    read_only = {"MPITUNE_CACHE": f"{bed.scratch}/home/cache"}
    job = bed.launch(WORK, read_only)
    assert source(job) == "trials" and "Read-only" in job.finding("feature-off")["message"]
    shipping = {"MPITUNE_CACHE": f"{own_prefix}/share/mpitune/cache"}
    assert bed.tool("tune", "--", *bed.launcher(), "-n", "2", env=shipping).status == 0
    job = bed.launch(WORK, read_only)
    assert source(job) == "cache" and not job.printed


@one_mpi
@pytest.mark.unsanitized
@pytest.mark.waits
def test_a_cache_on_a_file_system_that_hangs(bed, own_prefix):
    shim = bed.build("hung_folder.c", "hung_folder.so", "-shared", "-fPIC")
    bed.preload_in_helper("agent", shim)
    job = bed.launch(env={"LD_PRELOAD": shim, "HUNG_FOLDER": bed.env["MPITUNE_CACHE"]})
    assert job.completed and source(job) == "trials", job
    assert "does not answer" in job.finding("feature-off")["message"]
    bed.assert_nothing_is_left()


@one_mpi
def test_a_cache_that_others_can_write_is_ignored(bed):
    bed.launch()
    (bed.scratch / "cache").chmod(0o777)
    job = bed.launch()
    assert source(job) == "trials" and job.finding("untrusted-file")
