"""Faults that a run survives, and what a project's CI does about findings."""

import json
import re

import pytest

from conftest import one_mpi
from harness.bed import PROGRAMS, UNTUNED

STRICT = UNTUNED | {"MPITUNE_CHECK": "strict", "MPITUNE_STALL_TIMEOUT": "2", "OMPI_MCA_pml": "ob1"}
WRONG = {"WRONG": "1"}
# A step, its finding, what that says, and the function in which its first place lies.
FAULTS = [
    ("both-send-first", "warning[latent-deadlock]", "rank 0 would wait for rank 1 in MPI_Send", "both_send_first"),
    ("wait-before-receive", "warning[latent-deadlock]", "in MPI_Wait", "wait_before_receive"),
    ("broadcast-before-send", "warning[latent-deadlock]", "rank 1 in MPI_Bcast", "broadcast_before_send"),
    ("changed-send-buffer", "warning[data-race]", "send buffer was changed", "changed_send_buffer"),
    ("send-from-pending-receive", "warning[data-race]", "a pending MPI_Irecv", "send_from_pending_receive"),
    ("puts-of-two-ranks", "warning[data-race]", "byte 0 of rank 0's window", "put_between_fences"),
    ("puts-of-one-rank", "warning[data-race]", "a pending MPI_Put", "put_between_fences"),
    ("no-put", "warning[data-race]", "asserted MPI_MODE_NOPUT", "put_between_fences"),
    ("no-precede", "warning[data-race]", "asserts MPI_MODE_NOPRECEDE", "put_between_fences"),
    ("short-buffer", "warning[invalid-argument]", '"cells") is 4 bytes too small for 7 x MPI_INT', "sum_of"),
    ("short-global", "warning[invalid-argument]", '"table") is 8 bytes too small', "sum_of"),
    ("wrong-type", "warning[invalid-argument]", "of type float, which does not match MPI_INT", "sum_of"),
    ("many-types", "warning[left-open]", "200 datatypes were never freed", "many_types"),
    ("one-group", "note[left-open]", "1 group was never freed", "one_group"),
    ("shift", "warning[invalid-argument]", "direction is 1", "shift"),
    ("unreceived", "warning[message-mismatch]", "with tag 5", "unreceived"),
]


@pytest.fixture
def latent(bed):
    bed.app = bed.build("latent.c", "latent")
    return bed


def run(bed, steps, env, *options):
    command = [bed.prefix / "bin/mpitune", "run", *options, "--", *bed.launcher(), "-n", "2", bed.app, *steps.split()]
    return bed.run(command, env)


def test_each_fault_is_named_and_the_job_completes(latent):
    for step, finding, text, function in FAULTS:
        if step == "no-precede" and not latent.mpi.is_open_mpi:
            continue  # MPICH believes the assertion, and fails
        job = latent.launch(step, STRICT | WRONG)
        assert job.completed and re.findall(r"mpitune: (\S+):", job.stderr) == [finding] and text in job.stderr, (
            step,
            job,
        )
        (reported,) = (one for one in job.report["findings"] if f"[{one['id']}]" in finding)
        place = reported["places"][0]
        assert (place["file"], place["function"], place["module"]) == (str(PROGRAMS / "latent.c"), function, latent.app)


def test_the_right_versions_and_the_defaults_draw_nothing(latent):
    steps = [*(fault[0] for fault in FAULTS), "variables-in-doubt", "reuse-after-status", "send-during-idup"]
    job = latent.launch(" ".join(steps), STRICT | {"MPITUNE_ON_HANG": "report"})
    assert job.completed and not job.printed, job
    job = latent.launch("both-send-first changed-send-buffer puts-of-two-ranks wrong-type many-types", UNTUNED | WRONG)
    assert job.completed and not job.printed, job


@pytest.mark.mpis("ompi4")
def test_the_checks_do_not_upset_pending_duplicates(latent):
    steps = " ".join(["dup-during-idups"] * 10)
    assert latent.launch(steps, ranks=4, bare=True).completed
    job = latent.launch(steps, STRICT, ranks=4, limit=20)
    assert job.completed and job.quiet, job


@one_mpi
def test_optimised_frames_are_left_alone(bed):
    bed.app = bed.build("latent.c", "latent-optimised", "-O2")
    job = bed.launch("short-buffer wrong-type short-global", STRICT | WRONG)
    assert job.printed == ["invalid-argument"] and '"table"' in job.stderr, job


@one_mpi
def test_a_finding_fails_the_run_unless_it_is_suppressed(latent):
    steps, env = "unreceived one-group", STRICT | WRONG
    job = run(latent, steps, env, "--fail-on", "warning")
    assert job.status == 86 and "1 finding of severity warning or above: message-mismatch" in job.stderr, job
    for severity, status in (("note", 86), ("warning", 86), ("error", 0)):
        assert latent.tool("report", job.folder, "--fail-on", severity).status == status
    sarif = json.loads(latent.tool("report", job.folder, "--format", "sarif").stdout)["runs"][0]
    (result,) = (result for result in sarif["results"] if result["ruleId"] == "message-mismatch")
    location = result["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == (PROGRAMS / "latent.c").as_uri() and result["level"] == "warning"
    assert "MPI_INT, 1, 5," in (PROGRAMS / "latent.c").read_text().splitlines()[location["region"]["startLine"] - 1]
    assert {rule["id"] for rule in sarif["tool"]["driver"]["rules"]} >= {"message-mismatch", "left-open"}

    quiet = latent.config(
        '[[suppress]]\nid = "message-*"\nplace = "latent.c:*"\n[[suppress]]\nid = "*"\nfunction = "one_group"'
    )
    job = run(latent, f"mismatched-message {steps}", env | quiet, "--fail-on", "note")
    assert job.completed and not job.printed and job.report["suppressed"] == {"left-open": 1, "message-mismatch": 2}, (
        job
    )
    assert "3 suppressed" in latent.tool("report", job.folder).stdout
    job = run(latent, "mismatched-message", env)
    assert job.status == 86 and latent.tool("report", job.folder, "--fail-on", "error").status == 86


@one_mpi
def test_only_findings_are_kept(latent):
    keep = STRICT | {"MPITUNE_KEEP": "findings"}
    for job in (latent.launch("one-group", keep | WRONG), run(latent, "shift", keep)):
        assert job.completed and not job.folder.exists(), job
    assert latent.launch("unreceived", keep | WRONG).finding("message-mismatch")
    died = run(latent, "no-such-step", keep)
    assert (
        died.report["job"]["outcome"] == "aborted"
        and latent.tool("report", died.folder, "--fail-on", "error").status == 86
    )
    (latent.scratch / "mine").mkdir()
    (latent.scratch / "mine/input").touch()
    assert latent.launch("shift", keep | {"MPITUNE_DIR": latent.scratch / "mine"}).completed
    assert "journals" not in [path.name for path in (latent.scratch / "mine").iterdir()]
    assert (latent.scratch / "mine/input").exists()
