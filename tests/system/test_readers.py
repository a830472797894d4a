"""The trace as other people's programs read it."""

import re
import subprocess
from collections import Counter

from conftest import one_mpi

pytestmark = one_mpi
STEPS = "sum exchange collectives window"
COUNT_EVENTS = """
import sys, otf2
with otf2.reader.open(sys.argv[1]) as trace:
    for _, event in trace.events:
        print(type(event).__name__)
"""


def test_python_otf2_reads_what_the_check_counts(bed):
    job = bed.launch(STEPS, {"MPITUNE_TRACE": "full"})
    assert job.completed, job
    read = subprocess.check_output(["/usr/bin/python3", "-c", COUNT_EVENTS, job.folder / "traces.otf2"], timeout=60)
    kinds = Counter(read.decode().split())
    counted = re.search(
        r"no defect in 2 locations, (\d+) events and (\d+) messages", bed.tool("trace", "--check", job.folder).stdout
    )
    assert kinds.total() == int(counted[1])
    assert kinds["MpiSend"] + kinds["MpiIsend"] == kinds["MpiRecv"] + kinds["MpiIrecv"] == int(counted[2]) > 0


def test_vite_draws_the_calls_and_the_messages(bed):
    job = bed.launch(STEPS, {"MPITUNE_TRACE": "full"})
    drawn = bed.run(["vite", "-f", job.folder / "traces.otf2", "-e", "drawn.svg"], {"QT_QPA_PLATFORM": "offscreen"})
    assert drawn.status == 0, drawn
    picture = (bed.scratch / "drawn.svg").read_text()
    assert "MPI Rank 0" in picture and "MPI Rank 1" in picture and picture.count("<rect") > 4
    assert (
        picture.count("<polygon") == job.events.count("\nMPI_SEND ") + job.events.count("\nMPI_ISEND ") > 0
    )  # arrowheads
