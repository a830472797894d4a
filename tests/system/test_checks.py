"""Argument checks, through both ABIs."""

import re


def test_strict_ends_the_job_with_the_source_line(bed):
    job = bed.launch("bad-window", {"MPITUNE_CHECK": "strict"})
    finding = job.finding("invalid-argument")
    assert job.status == 86 and finding["severity"] == "error" and job.report["job"]["outcome"] == "aborted", job
    assert re.search(r"MPI_Win_create.*base is NULL.*bad_window \(app\.c:\d+\)", finding["message"])


def test_basic_warns_and_leaves_the_outcome_to_the_mpi(bed):
    job = bed.launch("bad-window")
    assert job.printed.count("invalid-argument") == 1 and job.status == bed.launch("bad-window", bare=True).status, job


def test_a_program_that_handles_errors_keeps_doing_so(bed):
    job = bed.launch("handled-error", {"MPITUNE_CHECK": "strict"})
    finding = job.finding("invalid-argument")
    assert job.completed and finding["ranks"] == [0, 1] and "root is 2" in finding["message"], job


def test_off_says_nothing(bed):
    job = bed.launch("handled-error", {"MPITUNE_CHECK": "off"})
    assert job.completed and not job.printed, job
