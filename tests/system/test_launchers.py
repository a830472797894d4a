"""A real Slurm, and a stand-in that follows Flux's PMI-1 specification."""

import subprocess
import sys

import pytest

from conftest import one_mpi
from harness.bed import BARE_LIMIT, PROGRAMS, WORK, only
from harness.mpis import DEBIAN

FLUX = [sys.executable, str(PROGRAMS / "flux_standin.py")]


def srun(bed, flavour=None):
    bed.env |= bed.cluster.start_slurm()
    return ["srun", f"--mpi={flavour or ('pmix' if bed.mpi.is_open_mpi else 'pmi2')}", "-N", "2", "-n", "2"]


@pytest.mark.root
@pytest.mark.mpis(*DEBIAN, "ompi5", "mvapich", "impi")
def test_srun_falls_back(bed):
    bed.firewalled_hosts("reject")
    start = srun(bed)
    chosen = only("campus")
    assert not bed.run([*start, "--overlap", "-K", *bed.rank(WORK, chosen, bare=True)], limit=BARE_LIMIT).completed
    bed.cluster.sh(f"SLURM_CONF={bed.env['SLURM_CONF']} scancel 1")
    job = bed.run([*start, *bed.rank(WORK, chosen)])
    assert job.completed and job.finding("transport-fallback"), job
    assert job.report["transport"]["inter_node"].endswith("on inner")


@pytest.mark.root
def test_srun_with_a_rank_that_lacks_the_library(bed):
    bed.two_hosts()
    programs = bed.scratch / "programs.conf"
    programs.write_text(f"0 /usr/bin/{' '.join(bed.rank())}\n1 {bed.app} {WORK}\n")
    job = bed.run([*srun(bed), "--multi-prog", programs], {"MPITUNE_INIT_TIMEOUT": "2"})
    assert job.completed and job.finding("ranks-absent")["ranks"] == [1], job


@pytest.mark.root
@pytest.mark.mpis("ompi4")
def test_srun_with_neither_name_service_nor_shared_folder_gets_a_note(bed):
    bed.two_hosts()
    job = bed.run([*srun(bed), *bed.rank()], {"MPITUNE_INIT_TIMEOUT": "2", "MPITUNE_DIR": f"{bed.scratch}/tmp/out"})
    assert job.completed and job.printed == ["ranks-absent"] and "share MPITUNE_DIR" in job.stderr, job


@pytest.mark.root
@pytest.mark.mpis("mpich4", "ompi5")
def test_srun_without_pmi(bed):
    bed.two_hosts()
    job = bed.run([*srun(bed, "none"), *bed.rank("sum")])
    assert "srun --mpi=pmi" in job.finding("launcher-mismatch")["remedy"], job


@pytest.mark.mpis("mpich4", "mpich5")
def test_flux_s_protocol(bed):
    fault = bed.absent_provider()
    assert not bed.run([*FLUX, "2", *bed.rank(WORK, fault, bare=True)], limit=BARE_LIMIT).completed
    job = bed.run([*FLUX, "2", *bed.rank(WORK, fault)])
    assert job.completed and job.finding("transport-fallback"), job


@one_mpi
def test_a_launcher_that_cannot_carry_the_agreement_gets_a_note(bed):
    job = bed.run([*bed.launcher(), "-pmi-port", "-n", "2", *bed.rank()])
    assert job.completed and job.printed == ["feature-off"] and job.report["tuning"]["source"] == "skipped", job


def pmix_flags(*kinds):
    return subprocess.check_output(["pkg-config", *kinds, "pmix"], text=True).split()


@pytest.mark.unsanitized
@one_mpi
def test_an_mpich_that_was_built_for_another_pmi(bed):
    """Only the claim and the first requests are those of such a build."""
    flags = ["-shared", "-fPIC", "-Wl,--no-as-needed", *pmix_flags("--cflags", "--libs")]
    shim = {"LD_PRELOAD": bed.build("pmix/mpich_built_otherwise.c", "otherwise.so", *flags)}
    job = bed.run(bed.rank("sum", shim | {"CONFIGURED": "--with-pmix=/usr"}), ranks=1)
    assert job.completed and job.quiet and job.trials["as configured"] == "ok", job
    for ranks, start in ((1, []), (2, [*FLUX, "2"])):
        job = bed.run([*start, *bed.rank("sum", shim | {"CONFIGURED": "--with-pmi=pmi2"})], ranks=ranks)
        assert job.completed and job.printed == ["feature-off"] and not job.trials, job


@pytest.mark.unsanitized
@pytest.mark.mpis("ompi5")
def test_a_trial_s_ranks_are_told_the_binding_of_the_job_s(bed):
    told = bed.scratch / "localities"
    shim = bed.build("pmix/tell_locality.c", "locality.so", "-shared", "-fPIC", *pmix_flags("--cflags"))
    rank = bed.rank("sum", {"LD_PRELOAD": shim, "LOCALITY_FILE": told})
    job = bed.run([*bed.launcher(), "--map-by", "hwthread", "--bind-to", "hwthread:overload-allowed", "-n", "2", *rank])
    assert job.completed, job
    lines = [line.split(" ", 1) for line in told.read_text().splitlines()]
    of_job, of_trials = ({place for who, place in lines if who == name} for name in ("app", "mpitune-trial"))
    assert len(of_job) == 2 and "none" not in str(of_job) and of_trials == of_job, lines
