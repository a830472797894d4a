"""Rules, observe, forbid, and bad settings."""

import re

import pytest

from conftest import one_mpi
from harness.bed import WORK


@one_mpi
def test_a_rule_sets_a_default_where_it_matches(bed):
    rules = """
        [[rule]]
        mpi = "mpich"
        version = ">=4, <5"
        fabric = "ethernet"
        hosts = "he*"
        ranks = "<=2"
        set = { UCX_TLS = "self,posix" }

        [[rule]]
        mpi = "Open MPI"
        set = { UCX_TLS = "self,tcp" }
    """

    def used(env, ranks=2):
        return bed.launch(WORK, bed.config(rules) | env, ranks).report["transport"]["intra_node"]

    assert used({}) == used({"MPITUNE_TUNE": "off"}) == "ch4/ucx/posix"
    assert used({"UCX_TLS": "self,sysv"}) == "ch4/ucx/sysv"
    assert "cma" in used({}, ranks=3)


@one_mpi
def test_a_rule_adds_and_forbids_candidates(bed):
    added = '[[rule]]\n[[rule.candidate]]\nname = "ours"\nset = { UCX_TLS = "self,posix" }\n'
    assert bed.repaired(WORK, bed.absent_provider() | bed.config(added)).report["tuning"]["candidate"] == "ours"
    job = bed.launch(WORK, bed.absent_provider() | bed.config('[[rule]]\nforbid = ["ucx * any *"]\n'))
    assert job.completed and job.report["tuning"]["candidate"] == "ucx without RDMA", job


@pytest.mark.mpis("ompi4")
def test_the_user_s_settings_file_is_merged_not_replaced(bed):
    (bed.scratch / ".openmpi").mkdir()
    (bed.scratch / ".openmpi/mca-params.conf").write_text("mtl = ^psm,psm2  # ours\n")
    fault = {"FI_PROVIDER_PATH": bed.stuck_provider()["FI_PROVIDER_PATH"], "STUCK_CRASHES": "1"}
    assert bed.repaired(WORK, fault).report["tuning"]["trials"][1]["settings"]["OMPI_MCA_mtl"] == "^psm,psm2,ofi"


def test_observe_changes_and_writes_nothing(bed):
    observe = {"MPITUNE_MODE": "observe"}
    job = bed.launch(WORK, observe)
    assert job.completed and job.stderr == "" and not job.folder.exists() and not (bed.scratch / "cache").exists(), job
    assert not bed.launch(WORK, observe | bed.absent_provider()).completed


def test_observe_reports_and_never_ends_a_job(bed):
    bed.two_hosts()
    env = {"MPITUNE_MODE": "observe", "MPITUNE_STALL_TIMEOUT": "1", "MPITUNE_ON_HANG": "abort", "MPITUNE_FORBID": "udp"}
    job = bed.launch("straggle", env)
    assert job.completed and job.finding("stall")["ranks"] == [1], job


@one_mpi
def test_off_leaves_no_sign(bed):
    job = bed.launch(WORK, {"MPITUNE_MODE": "No", "MPITUNE_TYPO": "1"})
    assert job.completed and job.stderr == "" and not job.folder.exists(), job


@pytest.mark.parametrize("tune", ["auto", "off"])
def test_forbid_ends_a_job_between_hosts_and_no_other(bed, tune):
    env = {"MPITUNE_FORBID": "TCP", "MPITUNE_TUNE": tune}
    assert bed.launch(WORK, env).completed
    bed.two_hosts()
    job = bed.launch(WORK, env)
    assert job.status == 86 and "@init" not in job.stdout and job.finding("transport-forbidden"), job


def test_bad_settings_are_named_once_and_the_job_goes_on(bed):
    bed.two_hosts()
    env = bed.config('\ufefftune = "Yes"\r\ntrase = "full"\r\n') | {"MPITUNE_CHEK": "off", "MPITUNE_ON_HANG": "abrt"}
    job = bed.launch(WORK, env | {"MPITUNE_DIR": f"{bed.scratch}/tmp/unshared"})
    assert job.completed and job.printed == ["bad-setting"], job
    for hint in ("site.toml:2: trase is not a setting; did you mean trace?", "mean MPITUNE_CHECK?", "mean abort?"):
        assert job.stderr.count(hint) == 1
    for command in (["config"], ["cache", "list"], ["tune", "--", "true"]):
        refused = bed.tool(*command, env=env)
        assert refused.status == 2 and "site.toml:2" in refused.stderr, refused


@one_mpi
def test_config_shows_where_each_value_came_from(bed, own_prefix):
    (own_prefix / "etc").mkdir()
    (own_prefix / "etc/mpitune.toml").write_text('trace = "full"\ncheck = false\n[[rule]]\npin = "UCX_TLS"\n')
    (bed.scratch / ".config/mpitune").mkdir(parents=True)
    (bed.scratch / ".config/mpitune/config.toml").write_text('check = "strict"\ntune = "off"\n')
    shown = bed.tool("config", env=bed.config('\nstall_timeout = "2m"\n') | {"MPITUNE_TUNE": "force"})
    assert shown.status == 0
    for line in (
        r"MPITUNE_MODE +on +default",
        r"MPITUNE_TRACE +full +\S+etc/mpitune.toml:1",
        r"MPITUNE_CHECK +strict +\S+config.toml:1",
        r"MPITUNE_STALL_TIMEOUT +120 s +\S+site.toml:2",
        r"MPITUNE_TUNE +force +environment",
        r"  pin +UCX_TLS",
    ):
        assert re.search(f"^{line}$", shown.stdout, re.MULTILINE), shown
