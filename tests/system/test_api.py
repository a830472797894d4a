"""The whole API, from each language."""

import re
import subprocess
from collections import Counter

import pytest

from harness.bed import FULL, PROGRAMS
from harness.mpis import DEBIAN, EXTRA
from harness.sanitizers import LINK_FLAGS


def records(job):
    return Counter(re.findall(r"^([A-Z_]+) ", job.events, re.MULTILINE))


def call_counts(job):
    return {name: total["calls"] for name, total in job.report["functions"].items()}


@pytest.fixture
def traffic(bed):
    bed.app = bed.build("traffic.c", "traffic", "-pthread")
    return bed


@pytest.mark.mpis(*DEBIAN, *EXTRA)
def test_known_traffic_gets_exactly_its_counts_and_bytes(traffic):
    job = traffic.launch("messages communicators one-sided file callback", FULL | {"MPITUNE_CHECK": "strict"})
    assert job.completed and job.quiet, job
    assert [pair[:4] for pair in job.report["traffic"]["pairs"]] == [[0, 1, 10, 2908], [1, 0, 10, 2908]]
    expected = {"MPI_SEND": 3, "MPI_RECV": 3, "MPI_ISEND": 7, "MPI_ISEND_COMPLETE": 7, "MPI_IRECV_REQUEST": 8}
    expected |= {"MPI_IRECV": 7, "MPI_REQUEST_CANCELLED": 1}
    expected |= {"NON_BLOCKING_COLLECTIVE_COMPLETE": 2}  # MPI_Ibcast and MPI_Comm_idup
    expected |= {"COMM_CREATE": 5, "COMM_DESTROY": 5, "RMA_PUT": 1, "RMA_GET": 1, "RMA_ATOMIC": 2, "RMA_GROUP_SYNC": 4}
    assert {kind: records(job)[kind] / 2 for kind in expected} == expected
    received = re.findall(r"^MPI_I?RECV .*Length: (\d+)", job.events, re.MULTILINE)
    assert sum(map(int, received)) == 2 * 2908 and '"reversed"' in job.events
    assert job.report["functions"]["MPI_Neighbor_alltoall"]["bytes"] == 2 * 256
    assert (job.calls("MPI_File_write_at_all"), job.calls("MPI_Scan"), job.calls("MPI_Comm_size")) == (2, 2, 2)


def test_pcontrol_pauses_and_polls_are_counted_but_not_kept(traffic):
    job = traffic.launch("paused polls handed-over", {"THREAD_LEVEL": "multiple", "MPITUNE_TUNE": "off"})
    assert job.completed and job.quiet and job.calls("MPI_Exscan") == call_counts(job)["MPI_Exscan"] == 2, job
    assert call_counts(job)["MPI_Iprobe"] == 20000 and job.calls("MPI_Iprobe") == 2
    assert (records(job)["MEASUREMENT_ON_OFF"], records(job)["MPI_IRECV"]) == (4, 2)


@pytest.mark.mpis("mpich4", "mpich5", "ompi5")
def test_a_session_without_mpi_init(bed):
    bed.app = bed.build("session.c", "session")
    job = bed.launch("", FULL)
    assert job.completed and job.quiet and job.report["job"]["outcome"] == "completed", job
    assert (job.calls("MPI_Session_init"), records(job)["MPI_RECV"]) == (2, 2)


@pytest.mark.parametrize(("binding", "linked"), [("HEADER", False), ("MODULE", True), ("F08", False), ("F08", True)])
def test_each_fortran_call_is_seen_once_with_its_line(bed, binding, linked):
    bed.app, lib = f"{bed.scratch}/fortran", bed.library.parent
    command = [bed.mpi.tool("mpif90"), *LINK_FLAGS, "-g", "-w", f"-DUSE_{binding}", PROGRAMS / "app.F90", "-o", bed.app]
    subprocess.run(command + [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpitune"] * linked, check=True, timeout=60)
    job = bed.launch("", FULL | {"MPITUNE_CHECK": "strict"}, bare=linked)
    assert job.completed and job.quiet, job
    once = ("Init", "Comm_rank", "Comm_size", "Gatherv", "Irecv", "Isend", "Waitall", "Finalize")
    assert call_counts(job) == {"MPI_Allreduce": 10} | {f"MPI_{name}": 2 for name in once}
    places = {site["function"]: site["place"] for site in job.report["call_sites"]}
    assert places["MPI_Allreduce"] == "app.F90:22" and records(job)["MPI_IRECV"] == 2


@pytest.mark.mpis("ompi4")
def test_mpi4py(bed):
    bed.app = "/usr/bin/python3"
    script = "from mpi4py import MPI; c = MPI.COMM_WORLD; c.Barrier(); c.sendrecv([1], 1 - c.rank)"
    (bed.scratch / "job.py").write_text(script + "; print(f'@done {c.rank}/{c.size}')")
    job = bed.launch("job.py", FULL)
    assert job.completed and job.quiet and (job.calls("MPI_Barrier"), records(job)["MPI_IRECV"]) == (2, 2), job


def test_a_tool_behind_sees_the_program_s_calls_and_no_function_that_the_mpi_lacks(bed):
    tool = {"LD_PRELOAD": bed.build("counting_tool.c", "tool.so", "-shared", "-fPIC")}
    job = bed.launch("sum sum", tool | FULL | {"MPITUNE_CHECK": "strict"})
    said = f"the tool saw 2 reductions, and large counts are {'missing' if bed.mpi.is_open_mpi else 'there'}"
    assert job.completed and job.stdout.count(said) == 2 and job.calls("MPI_Allreduce") == 4, job
