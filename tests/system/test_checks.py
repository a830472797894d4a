"""Checks within and across ranks, through both ABIs."""

import re

import pytest

BASIC = {"MPITUNE_TUNE": "off", "OMPI_MCA_pml": "ob1"}
STRICT = BASIC | {"MPITUNE_CHECK": "strict"}
WRONG = {"WRONG": "1"}

REFUSED = [
    "count is -1",
    "root is 2",
    "comm is a null handle",
    "datatype is a null handle",
    "op is a null handle",
    "op is MPI_BAND",
    "recvbuf is MPI_IN_PLACE",
    "dest is 7",
    "sendtag is -5",
    "sendbuf is NULL",
    "size is NULL",
    "blocklength is -3",
    "datatype is not committed",
    "assertion is 1048576",
    "lock_type is 99",
]
# A step, its finding, what that says, and how many source lines it names.
STOPPED = [
    ("freed-type", "invalid-argument", "datatype is a handle that has been freed", 1),
    ("freed-comm", "invalid-argument", "comm is a handle that has been freed", 1),
    ("overlap", "invalid-argument", "sendbuf overlaps recvbuf", 1),
    ("own-blocks", "invalid-argument", "(2 × MPI_INT) does not match sendcount × sendtype (1 × MPI_INT)", 1),
    ("no-topology", "invalid-argument", "comm has no topology", 1),
    ("started-twice", "invalid-argument", "request is active already", 1),
    ("refused-by-mpi", "invalid-argument", "MPI_Dims_create on rank", 1),
    ("window-unit", "invalid-argument", "disp_unit is 0", 1),
    ("no-epoch", "invalid-argument", "no epoch is open", 1),
    ("outside-window", "invalid-argument", "reaches 4 bytes outside the target's window", 1),
    ("put-type", "invalid-argument", "type signature does not match", 1),
    ("second-thread", "invalid-argument", "MPI_THREAD_SINGLE", 1),
    ("open-request", "left-open", "1 request is still open, from MPI_Ibarrier", 1),
    ("function", "collective-mismatch", "differ in the function", 2),
    ("root", "collective-mismatch", "differ in the root", 2),
    ("operation", "collective-mismatch", "with MPI_MAX", 2),
    ("signature", "collective-mismatch", "2 x MPI_FLOAT", 2),
    ("left-out", "collective-mismatch", "MPI_Finalize", 2),
    ("counts-by-rank", "collective-mismatch", "rank 1 sends 4 bytes to rank 0, which expects 8", 1),
    ("unwaited", "collective-mismatch", "MPI_Iallreduce", 2),
    ("window-kind", "collective-mismatch", "MPI_Win_create_dynamic", 2),
    ("message-type", "message-mismatch", "1 x MPI_DOUBLE", 2),
    ("message-length", "message-mismatch", "is longer than its receive", 2),
]
WARNED = [
    ("shared-room", STRICT, "invalid-argument", "overlaps that of a pending receive"),
    ("unreceived", BASIC, "message-mismatch", "1 from rank 0 to rank 1, with tag 42"),
    ("operation", BASIC, "collective-mismatch", "differ in the operation"),
    ("signature", BASIC, "collective-mismatch", "differ in the type signature"),
    ("left-out", BASIC, "collective-mismatch", "left out is MPI_Bcast, at left_out (misuse.c:"),
    ("counts-by-rank", BASIC, "collective-mismatch", "a count for each rank"),
]


@pytest.fixture
def misuse(bed):
    bed.app = bed.build("misuse.c", "misuse", "-pthread")
    return bed


def test_the_legal_twin_of_every_mistake_passes_in_silence(misuse):
    for settings in (BASIC, STRICT):
        job = misuse.launch("all", settings | {"THREAD_LEVEL": "serialized"})
        assert job.completed and job.quiet, job


def test_what_the_mpi_refuses_reaches_the_program_with_the_same_class(misuse):
    classes = re.findall("line .*", misuse.launch("refused", BASIC | WRONG, bare=True).stdout)
    assert len(classes) == len(REFUSED) + 2
    for check, said in (("basic", REFUSED), ("strict", REFUSED), ("off", [])):
        job = misuse.launch("refused", BASIC | WRONG | {"MPITUNE_CHECK": check})
        assert job.completed and re.findall("line .*", job.stdout) == classes, job
        assert job.printed == ["invalid-argument"] * len(said), job
        for text, finding in zip(said, job.findings, strict=True):
            assert text in finding["message"] and re.search(r"refused \(misuse\.c:\d+\)", finding["message"])
            assert (finding["severity"], finding["ranks"]) == ("warning", [0, 1])


def test_strict_stops_at_each_mistake_and_names_its_lines(misuse):
    for step, name, text, lines in STOPPED:
        job = misuse.launch(step, STRICT | WRONG)
        assert job.status == 86 and job.printed == [name, "job-ended"] and text in job.stderr, (step, job)
        assert len(re.findall(r"(?:misuse\.c|finalize\.h):\d+", job.stderr)) >= lines, (step, job)
        assert job.report["job"]["outcome"] == "aborted"


def test_what_the_mpi_accepts_is_at_most_a_warning(misuse):
    for step, settings, name, text in WARNED:
        job = misuse.launch(step, settings | WRONG)
        assert job.completed and job.finding(name)["severity"] == "warning" and text in job.stderr, (step, job)


def test_calls_before_the_init_after_the_finalize_and_no_finalize(misuse):
    for when, text in (("early", "before MPI_Init"), ("late", "after MPI_Finalize")):
        job = misuse.launch("", BASIC | {"WRONG": when})
        assert job.status != 0 and job.printed.count("invalid-argument") == 1, job
        assert re.search(rf"{text}, at main \(misuse\.c:\d+\)", job.stderr), job
    assert misuse.launch("unfinalized", BASIC | WRONG).printed == ["left-open"]


def test_an_open_window_is_named_and_left_to_the_mpi(misuse):
    job = misuse.launch("open-window", STRICT | WRONG)
    # MPICH aborts in MPI_Finalize, with or without mpitune.
    assert job.printed == ["left-open", *([] if job.completed else ["rank-died"])], job
    assert "1 window is still open" in job.stderr, job
    assert job.completed == misuse.launch("open-window", BASIC | WRONG, bare=True).completed


def test_a_window_without_memory_is_named_before_the_mpi_acts(bed):
    job = bed.launch("bad-window", BASIC)
    assert re.search(r"MPI_Win_create.*base is NULL.*bad_window \(app\.c:\d+\)", job.stderr), job
    assert job.status == bed.launch("bad-window", BASIC, bare=True).status
