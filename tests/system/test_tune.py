"""mpitune tune, and its verdicts in real module systems."""

import json
import re

import pytest

from conftest import MODULE_SYSTEMS, module_load, one_mpi
from harness.bed import BARE_LIMIT, SAMPLES, WORK
from harness.mpis import DEBIAN

LOADERS = {
    "sh": ". ./verdict",
    "mca": "unset OMPI_MCA_pml OMPI_MCA_mtl; export OMPI_MCA_mca_base_param_files=$PWD/verdict,$PWD/bad",
}
AWKWARD_VALUE = '[exit] $HOME `false` "x" \\ {; ]]'


def tune(bed, *options, env=None):
    return bed.tool("tune", *options, "--", *bed.launcher(), "-n", "2", env=env)


@pytest.mark.mpis(*DEBIAN, "mvapich", "impi")
def test_it_prints_a_table_and_fills_the_cache(bed):
    tuned = tune(bed)
    assert tuned.status == 0 and 'trial "as configured" passed' in tuned.stderr, tuned
    assert re.search(r"^as configured +ok(, chosen)? +ok\b", tuned.stdout, re.MULTILINE), tuned
    assert re.search(r"  ok, chosen +ok +[\d.,]+ us +[\d.]+ GB/s +\S+", tuned.stdout), tuned
    assert len(re.findall(r"^\S.*  (ok|failed|hung)  ", tuned.stdout, re.MULTILINE)) >= 3
    assert "\nChosen because " in tuned.stdout and not list(bed.scratch.glob("mpitune*"))
    assert bed.launch().report["tuning"]["source"] == "cache"


@pytest.mark.mpis("ompi4")
def test_its_table_keeps_messages_and_one_sided_calls_apart(bed):
    bed.firewalled_hosts("reject")
    tuned = tune(bed)
    assert re.search(r"^tcp on inner +ok, chosen +failed +[\d.,]+ us .*MPI_Win_create", tuned.stdout, re.MULTILINE), (
        tuned
    )
    assert re.search(r"^tcp on inner, osc pt2pt +ok +ok, chosen +- +- ", tuned.stdout, re.MULTILINE), tuned
    assert re.search(r"^as configured +(hung|failed) +- +- +- ", tuned.stdout, re.MULTILINE), tuned
    assert 'trial "tcp on inner" carried messages, but one-sided communication failed' in tuned.stderr, tuned


@pytest.mark.mpis("ompi4")
@pytest.mark.parametrize("form", [*LOADERS, *MODULE_SYSTEMS])
def test_its_output_mends_a_job_without_the_library(bed, form):
    fault = bed.absent_provider()
    name = "verdict.lua" if form == "lmod" else "verdict"
    load = LOADERS.get(form) or module_load(form, "$PWD", "verdict")
    rule = bed.config(f"[[rule]]\nset = {{ HCOLL_NOTE = '{AWKWARD_VALUE}' }}\n")
    (bed.scratch / "bad").write_text("pml = cm\nmtl = psm2\n")

    def bare_job(limit):
        script = f'{load}; printenv HCOLL_NOTE; exec "$@"'
        return bed.run(
            ["bash", "-c", script, "-", *bed.launcher(), "-n", "2", *bed.rank(bare=True)], fault, limit=limit
        )

    (bed.scratch / name).write_text("#%Module\n" if form == "tcl" else "")
    assert not bare_job(BARE_LIMIT).completed
    (bed.scratch / name).write_text(tune(bed, "--format", form, env=fault | rule).stdout)
    job = bare_job(60)
    assert job.completed and (form == "mca" or job.stdout.startswith(AWKWARD_VALUE + "\n")), job


@one_mpi
def test_json_for_a_program_s_mpi_and_thread_level(bed):
    fault = bed.absent_provider()
    tuned = tune(bed, "--format", "JSON", "--program", bed.app, "--thread-level", "multiple", env=fault)
    result = json.loads(tuned.stdout)
    sample = json.loads((SAMPLES / "tune-1.json").read_text())
    assert set(sample["verdict"]) <= set(result["verdict"]) and set(sample["trials"][0]) <= set(result["trials"][0])
    assert result["verdict"]["settings"] == {"UCX_TLS": ""} and result["trials"][0]["outcome"] == "failed"
    assert bed.launch(WORK, fault | {"APP_THREADS": "1"}).report["tuning"]["source"] == "cache"


@one_mpi
@pytest.mark.parametrize(
    ("words", "status", "says"),
    [
        (["tune", "--", "no-such-launcher"], 2, "no-such-launcher is not a program"),
        (["tune", "--format", "csv", "--", "true"], 2, "csv"),
        (["tune", "--program", "/bin/sh", "--", "true"], 2, "not linked to an MPI"),
        (["tune", "--", "false"], 1, "exit status 1"),
        (["tun"], 2, "did you mean tune?"),
        (["trace", "."], 1, "no folder of journals"),
    ],
)
def test_bad_commands_name_the_cause(bed, words, status, says):
    refused = bed.tool(*words)
    assert refused.status == status and says in refused.stderr, refused
